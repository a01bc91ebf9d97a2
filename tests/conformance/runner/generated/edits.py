"""Generates a scenario: a random configuration, and a series of edits with a plan and an apply for each."""

from __future__ import annotations

import shlex
from itertools import count
from random import Random

from .configuration import Block, Module, Reference, Repetition, Value, format_block

CONSTANTS = ['"a"', '"b"', "1", "null", "@", '["a", @]', '{ k = "v" }', 'sensitive("a")', '{ k = sensitive("v") }']
REFERENCE_TEMPLATES = ["?", "?", "[?, @]", "{ k = ? }", "sensitive(?)"]
REPETITIONS: list[Repetition] = [None, None, None, True, False, 0, 1, 2, 3, [], ["a"], ["a", "b"], ["b", "c"]]
CREATE_BEFORE_DESTROY = "create_before_destroy = true"
IGNORABLE = {"terraform_data": ["[input]", "[triggers_replace]", "all"], "null_resource": ["[triggers]"]}
PROVIDERS = format_block("terraform", "required_providers {", "  null = {}", "  random = {}", "}")


class ScenarioGenerator:
    def __init__(self, seed: int) -> None:
        self.random = Random(f"configuration {seed}")
        self.names = (f"n{number}" for number in count())
        # Starting providers takes most of the time, so half of the scenarios use none.
        self.types = ["terraform_data"] * 3 + self.random.choice([[], ["null_resource", "random_id"]])
        self.root, self.child = Module(is_root=True), Module(is_root=False)
        self.flags: list[str] = []
        self.installed_modules: set[str] = set()
        for module, size in ((self.child, 2), (self.root, 4)):
            for _ in range(size):
                self.add_block(module)
            self.change_outputs(module)

    def generate_value(self, earlier_blocks: list[Block], forces_replacement: bool) -> Value:
        if not earlier_blocks or self.random.random() < 0.4:
            return Value(self.random.choice([*CONSTANTS, *["var.hard" if forces_replacement else "var.soft"] * 4]))
        block = self.random.choice(earlier_blocks)
        attributes = {"module": ["hard", "soft"], "terraform_data": ["id", "output", "input"]}.get(block.kind, ["id"])
        attribute = attributes[0] if forces_replacement else self.random.choice(attributes)
        return Value(self.random.choice(REFERENCE_TEMPLATES), Reference(block, attribute, self.random.random() < 0.6))

    def choose_block(self, module: Module) -> tuple[Block, list[Block]]:
        """Returns a random block, and the blocks that precede it."""
        index = self.random.randrange(len(module.blocks))
        return module.blocks[index], module.blocks[:index]

    def add_block(self, module: Module) -> None:
        kind = self.random.choice(self.types + ["module", "module"] * module.is_root)
        block = Block(kind, next(self.names), self.random.choice(REPETITIONS))
        block.updatable, block.forcing = (
            self.generate_value(module.blocks, False),
            self.generate_value(module.blocks, True),
        )
        for _ in range(self.random.randrange(3)):
            self.toggle_option(block, module.blocks)
        module.blocks.append(block)

    def toggle_option(self, block: Block, earlier_blocks: list[Block]) -> None:
        resources = [other for other in earlier_blocks if other.kind != "module"]
        match "depends_on" if block.kind == "module" else self.random.choice(["depends_on", "trigger", "ignore", ""]):
            case "depends_on":
                block.depends_on = self.random.choice([None, *earlier_blocks])
            case "trigger":
                block.triggered_by = self.random.choice([None, *resources])
            case "ignore":
                ignored = self.random.choice(IGNORABLE.get(block.kind, ["[keepers]"]))
                block.lifecycle = block.lifecycle & {CREATE_BEFORE_DESTROY} | (
                    {f"ignore_changes = {ignored}"} - block.lifecycle
                )
            case _:
                block.lifecycle ^= {CREATE_BEFORE_DESTROY}

    def change_option(self, module: Module) -> None:
        self.toggle_option(*self.choose_block(module))

    def change_updatable_argument(self, module: Module) -> None:
        block, earlier_blocks = self.choose_block(module)
        block.updatable = self.generate_value(earlier_blocks, False)

    def change_forcing_argument(self, module: Module) -> None:
        block, earlier_blocks = self.choose_block(module)
        block.forcing = self.generate_value(earlier_blocks, True)

    def change_outputs(self, module: Module) -> None:
        module.updatable, module.forcing = (
            self.generate_value(module.blocks, False),
            self.generate_value(module.blocks, True),
        )

    def toggle_sensitivity(self, module: Module) -> None:
        module.sensitive ^= {self.random.choice(["var.soft", "var.hard", "output.soft", "output.hard"])}

    def change_repetition(self, module: Module) -> None:
        block, _ = self.choose_block(module)
        before, block.repetition = block.list_instance_keys(), self.random.choice(REPETITIONS)
        removed_keys, added_keys = (
            [key for key in before if key not in block.list_instance_keys()],
            [key for key in block.list_instance_keys() if key not in before],
        )
        if removed_keys and added_keys and self.random.random() < 0.5:
            self.add_moved_block(module, block.address + removed_keys[0], block.address + added_keys[0])

    def add_moved_block(self, module: Module, source: str, target: str) -> None:
        module.refactorings.append(format_block("moved", f"from = {source}", f"to = {target}"))

    def rename_block(self, module: Module) -> None:
        block, _ = self.choose_block(module)
        before, block.name = block.address, next(self.names)
        if self.random.random() < 0.75:
            self.add_moved_block(module, before, block.address)

    def detach_block(self, module: Module) -> Block | None:
        if len(module.blocks) < 2:
            return None
        block, _ = self.choose_block(module)
        module.blocks.remove(block)
        for value in [
            module.updatable,
            module.forcing,
            *(argument for other in module.blocks for argument in (other.updatable, other.forcing)),
        ]:
            value.reference = None if value.reference and value.reference.block is block else value.reference
        for other in module.blocks:
            other.depends_on = None if other.depends_on is block else other.depends_on
            other.triggered_by = None if other.triggered_by is block else other.triggered_by
        return block

    def remove_block(self, module: Module) -> None:
        if (block := self.detach_block(module)) and self.random.random() < 0.3:
            lines = [f"from = {block.address}", "lifecycle {", "  destroy = false", "}"]
            module.refactorings.append(format_block("removed", *lines))

    def move_into_child(self, _: Module) -> None:
        block = self.detach_block(self.root)
        calls = [
            call.address + key
            for call in self.root.blocks
            if call.kind == "module"
            for key in call.list_instance_keys()
        ]
        if block and block.kind != "module" and calls:
            self.child.blocks.append(Block(block.kind, block.name, block.repetition, lifecycle=block.lifecycle))
            self.add_moved_block(self.root, block.address, f"{calls[0]}.{block.address}")

    def set_variable(self, _: Module) -> None:
        self.flags.append(f"-var={self.random.choice(['soft', 'hard'])}={self.random.choice('xy')}")

    def request_replacement(self, _: Module) -> None:
        block = self.choose_block(self.root)[0]
        if block.kind != "module" and block.list_instance_keys():
            self.flags.append(f"-replace={block.address}{self.random.choice(block.list_instance_keys())}")

    def add_targeting_flag(self, _: Module) -> None:
        if not any(flag.startswith(("-target", "-exclude")) for flag in self.flags):
            flag, block = self.random.choice(["-target", "-exclude"]), self.choose_block(self.root)[0]
            self.flags.append(f"{flag}={block.address}")

    def apply_random_edit(self) -> None:
        common_edits = [
            self.change_updatable_argument,
            self.change_forcing_argument,
            self.change_repetition,
            self.change_option,
            self.rename_block,
        ]
        rare_edits = [
            self.add_block,
            self.remove_block,
            self.move_into_child,
            self.change_outputs,
            self.toggle_sensitivity,
        ]
        flags = [self.set_variable, self.request_replacement, self.add_targeting_flag]
        self.random.choice(common_edits * 2 + rare_edits + flags)(
            self.random.choice([self.root, self.root, self.child])
        )

    def emit_step(self) -> str:
        flags = "".join(f" {shlex.quote(flag)}" for flag in self.flags)
        files = f"-- main.tf --\n{self.root.format_hcl()}-- child/main.tf --\n{self.child.format_hcl()}"
        calls = {block.name for block in self.root.blocks if block.kind == "module"}
        init_step = "" if calls <= self.installed_modules else "$ init\n"
        self.flags, self.root.refactorings, self.child.refactorings, self.installed_modules = [], [], [], calls
        return f"{files}{init_step}$ plan -out=next.plan{flags}\n$ apply next.plan\n"


def generate_scenario(seed: int, edit_round_count: int) -> str:
    """Returns the text of a `.case` file."""
    generator = ScenarioGenerator(seed)
    text = f"-- providers.tf --\n{PROVIDERS}" if "random_id" in generator.types else ""
    text += generator.emit_step()
    for _ in range(edit_round_count):
        for _ in range(generator.random.randint(1, 3)):
            generator.apply_random_edit()
        text += generator.emit_step()
    return text + "$ destroy\n"
