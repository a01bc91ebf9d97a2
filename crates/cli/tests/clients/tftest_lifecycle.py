"""Runs the executable in argv[1] through tftest, on the module in the working directory."""

import sys

import tftest

module = tftest.TerraformTest(".", basedir=".", binary=sys.argv[1])
module.setup(workspace_name="trial", cleanup_on_exit=False)
variables = {"names": ["a", "b"]}

plan = module.plan(output=True, tf_vars=variables)
assert plan.variables["names"] == ["a", "b"]
assert plan.outputs["prefixes"] == ["a", "b"]
assert plan.modules['module.pet["b"]'].resources["random_pet.this"]["values"]["prefix"] == "b"
assert plan.resource_changes['module.pet["a"].random_pet.this']["change"]["actions"] == ["create"]

module.apply(tf_vars=variables)
module.refresh(tf_vars=variables)
assert module.output()["prefixes"] == ["a", "b"]
resource_count = len(module.state_pull().resources)

module.destroy(tf_vars=variables)
assert not module.state_pull().resources
print("destroyed", resource_count)
