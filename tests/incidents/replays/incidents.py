"""The incidents. Each test asserts on the objects in the AWS emulator, and on firma's output."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from .fixture import ReplayFixture

NEW_IMAGE = "ami-785db401"


def test_swapped_identity(fixture: ReplayFixture) -> None:
    """AWS assigns a new id to a failed HSM. The next apply must not create another HSM."""
    fixture.run_initial_apply()
    failed_hsm_id = fixture.call_control_api("hsms")[0].split()[0]
    (successor,) = fixture.call_control_api(f"hsms/{failed_hsm_id}/swap", "POST")
    hsms = fixture.call_control_api("hsms")

    def assert_successor_is_tracked() -> None:
        assert successor in (fixture.directory / "terraform.tfstate").read_text()
        fixture.run_tool("plan -detailed-exitcode").assert_exit_code(0)

    refusal = fixture.run_apply().assert_exit_code(1).assert_contains("aws_cloudhsm_v2_hsm.signing", "recreate")
    with fixture.restore_files_afterwards():
        fixture.run_apply(refusal.get_remediation("To apply the rest")).assert_exit_code(0)
        fixture.run_apply().assert_exit_code(1)
    with fixture.restore_files_afterwards():
        fixture.run_apply(
            refusal.get_remediation("If it lives on under another id").replace("=ID", f"={successor}")
        ).assert_exit_code(0)
        assert_successor_is_tracked()
    with fixture.restore_files_afterwards():
        program = f"import urllib.request as r; print(r.urlopen('{fixture.aws.url}/_control/hsms').read().decode())"
        rule = f'command = {json.dumps([sys.executable, "-c", program])}\nmatch = ["cluster_id", "hsm_eni_id"]'
        (fixture.directory / "firma.hcl").write_text(f'rediscover "aws_cloudhsm_v2_hsm" {{\n{rule}\n}}\n')
        fixture.run_apply().assert_exit_code(0)
        assert_successor_is_tracked()
    assert fixture.call_control_api("hsms") == hsms and not fixture.call_control_api("calls")

    fixture.run_apply(refusal.get_remediation("To allow it")).assert_exit_code(0)
    assert len(fixture.call_control_api("hsms")) == 3


def test_ignored_change_spill(fixture: ReplayFixture) -> None:
    """Ignored arguments change together with the security groups. The instance gets exactly those groups."""
    fixture.run_initial_apply()
    (instance,) = fixture.call_control_api("instances")
    fixture.set_variable("image", json.dumps(NEW_IMAGE))
    fixture.set_variable("boot_script", '"echo second"')
    for groups in (["admin", "backup", "metrics", "web"], ["admin", "backup", "web"]):
        fixture.set_variable("attached_groups", json.dumps(groups))
        fixture.run_apply().assert_exit_code(0)
        assert fixture.call_control_api("instances") == [instance]
        assert fixture.call_control_api(f"instances/{instance.split()[0]}/groups") == groups
    assert not any("StopInstances" in call for call in fixture.call_control_api("calls"))


def assert_phantom_is_suppressed(fixture: ReplayFixture, route: str, argument_name: str) -> None:
    """The provider plans a replacement on each apply, although the configuration is unchanged."""
    initial_output = fixture.run_initial_apply()
    objects = fixture.call_control_api(route)
    if fixture.is_inherited:
        refusal = fixture.run_apply().assert_exit_code(1).assert_contains("unproven", argument_name)
        with fixture.restore_files_afterwards():
            (fixture.directory / "firma.hcl").write_text(
                refusal.get_remediation("To allow it for good, in firma.hcl") + "\n"
            )
            assert "consent" not in fixture.run_tool("plan -detailed-exitcode").assert_exit_code(2).text
        fixture.run_apply(refusal.get_remediation("To keep the object")).assert_exit_code(0)
    else:
        initial_output.assert_contains(argument_name)
    for _ in range(2):
        fixture.run_apply().assert_exit_code(0).assert_contains("No changes", argument_name)
    assert len(objects) == 1 and fixture.call_control_api(route) == objects and not fixture.call_control_api("calls")


def test_phantom_replace_security_groups(fixture: ReplayFixture) -> None:
    assert_phantom_is_suppressed(fixture, "instances", "vpc_security_group_ids")


def test_phantom_replace_server_default(fixture: ReplayFixture) -> None:
    assert_phantom_is_suppressed(fixture, "kafka-clusters", "client_broker")


def test_unknown_forces_replace(fixture: ReplayFixture) -> None:
    """An edit leaves a cluster's key unknown until the apply, where its value is unchanged."""
    fixture.run_initial_apply()
    (cluster,) = fixture.call_control_api("kafka-clusters")
    fixture.set_variable("owner", '"data"')
    fixture.run_apply().assert_exit_code(0).assert_contains("may be replaced")
    assert fixture.call_control_api("kafka-clusters") == [cluster]
    assert '"platform"' not in (fixture.directory / "terraform.tfstate").read_text()


def test_forced_create_before_destroy(fixture: ReplayFixture, conflict_messages: list[str] | None) -> None:
    """An instance sets create_before_destroy = false, and one of its dependents sets it to true."""
    fixture.run_initial_apply()
    (old_instance,) = fixture.call_control_api("instances")
    fixture.set_variable("image", json.dumps(NEW_IMAGE))
    output = fixture.run_apply()
    if conflict_messages:
        output.assert_exit_code(1).assert_contains(
            "module.server.aws_instance.this cannot be destroyed", *conflict_messages
        )
        assert fixture.call_control_api("instances") == [old_instance] and not fixture.call_control_api("calls")
        return
    output.assert_exit_code(0)
    (target,) = fixture.call_control_api("targets")
    assert fixture.call_control_api("instances") == [f"{target} {NEW_IMAGE} {old_instance.split()[2]}"]


@dataclass(frozen=True)
class Replay:
    incident: str  # a directory in configs/
    variant: str
    test: Callable[[ReplayFixture], None]
    provider_version: str  # the newest packaged AWS provider that reproduces the incident

    @property
    def name(self) -> str:
        return f"{self.incident} {self.variant}".strip()


ORDERABLE_VARIANTS = ["control", "direct-updated", "direct-untouched", "module-updated", "module-untouched"]
CONFLICT_MESSAGES = {
    "direct-replaced": ["aws_ssm_parameter.server", "reads module.server.output.id"],
    "module-replaced": ["module.audit.aws_ssm_parameter.note", "has depends_on module.server"],
}
REPLAYS = [
    Replay("swapped-identity", "", test_swapped_identity, "3.35.0"),
    Replay("ignored-change-spill", "", test_ignored_change_spill, "3.35.0"),
    Replay("phantom-replace-security-groups", "", test_phantom_replace_security_groups, "6.46.0"),
    Replay("phantom-replace-server-default", "", test_phantom_replace_server_default, "2.70.0"),
    *[
        Replay("unknown-forces-replace", variant, test_unknown_forces_replace, "6.46.0")
        for variant in ("depends-on", "upstream-update", "computed-output")
    ],
    *[
        Replay(
            "forced-create-before-destroy",
            variant,
            partial(test_forced_create_before_destroy, conflict_messages=CONFLICT_MESSAGES.get(variant)),
            "6.46.0",
        )
        for variant in [*ORDERABLE_VARIANTS, *CONFLICT_MESSAGES]
    ],
]
