"""A small configuration that can be edited, and its text.

Arguments that force a replacement reference only constants, variables and ids. Unknown values that may
resolve to the prior value are excluded, because firma then intentionally keeps the object.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, field

# For each type: its argument that is updated in place, and the one that forces a replacement.
ARGUMENTS = {
    "terraform_data": ("input = {}", "triggers_replace = {}"),
    "null_resource": (None, "triggers = {{ k = jsonencode({}) }}"),
    "random_id": (None, "keepers = {{ k = jsonencode({}) }}"),
    "module": ("soft = {}", "hard = {}"),
}

# One instance, `enabled`, `count`, or the keys of `for_each`.
Repetition = None | bool | int | list[str]


@dataclass(eq=False)
class Reference:
    """An attribute of all the instances of an earlier block, or of its first one."""

    block: Block
    attribute: str
    is_first_instance: bool

    def __str__(self) -> str:
        block, keys = self.block, self.block.list_instance_keys()
        if self.is_first_instance and keys:
            return f"{block.address}{keys[0]}.{self.attribute}"
        if isinstance(block.repetition, list):
            return f"{{ for k, v in {block.address} : k => v.{self.attribute} }}"
        return f"{block.address}[*].{self.attribute}"


@dataclass
class Value:
    """An expression template, in which `@` is the instance's key and `?` is `reference`."""

    template: str = '"a"'
    reference: Reference | None = None

    def format_hcl(self, key: str = '"k"') -> str:
        return self.template.replace("@", key).replace("?", str(self.reference) if self.reference else "null")


@dataclass(eq=False)
class Block:
    """A resource, or a call of the child module."""

    kind: str
    name: str
    repetition: Repetition = None
    updatable: Value = field(default_factory=Value)
    forcing: Value = field(default_factory=Value)
    depends_on: Block | None = None
    triggered_by: Block | None = None
    lifecycle: set[str] = field(default_factory=set)

    @property
    def address(self) -> str:
        return f"{self.kind}.{self.name}"

    def list_instance_keys(self) -> list[str]:
        match self.repetition:
            case None | True:
                return [""]
            case list(keys):
                return [f'["{key}"]' for key in keys]
            case count:
                return [f"[{index}]" for index in range(count)]

    def format_hcl(self) -> str:
        lines, lifecycle, key = [], sorted(self.lifecycle), '"k"'
        match self.repetition:
            case bool(enabled):
                lifecycle.append(f"enabled = {json.dumps(enabled)}")
            case int(count):
                lines, key = [f"count = {count}"], "count.index"
            case list(keys):
                lines, key = [f"for_each = toset({json.dumps(keys)})"], "each.key"
        lines += {"module": ['source = "./child"'], "random_id": ["byte_length = 8"]}.get(self.kind, [])
        for argument, value in zip(ARGUMENTS[self.kind], (self.updatable, self.forcing), strict=True):
            lines += [argument.format(value.format_hcl(key))] if argument else []
        if self.depends_on:
            lines.append(f"depends_on = [{self.depends_on.address}]")
        if self.triggered_by:
            lifecycle.append(f"replace_triggered_by = [{self.triggered_by.address}]")
        if lifecycle:
            lines += ["lifecycle {", *(f"  {line}" for line in lifecycle), "}"]
        header = "module" if self.kind == "module" else f'resource "{self.kind}"'
        return format_block(f'{header} "{self.name}"', *lines)


@dataclass
class Module:
    """Every module has the variables and outputs `soft`, which is updated in place, and `hard`, which forces."""

    is_root: bool
    blocks: list[Block] = field(default_factory=list)
    updatable: Value = field(default_factory=Value)
    forcing: Value = field(default_factory=Value)
    sensitive: set[str] = field(default_factory=set)
    refactorings: list[str] = field(default_factory=list)  # cleared after each step

    def format_hcl(self) -> str:
        parts = [block.format_hcl() for block in self.blocks] + self.refactorings
        for name, value in (("soft", self.updatable), ("hard", self.forcing)):
            is_sensitive = f"var.{name}" in self.sensitive
            parts.append(format_block(f'variable "{name}"', 'default = "d"', f"sensitive = {json.dumps(is_sensitive)}"))
            is_sensitive = self.is_root or f"output.{name}" in self.sensitive
            parts.append(
                format_block(
                    f'output "{name}"', f"value = {value.format_hcl()}", f"sensitive = {json.dumps(is_sensitive)}"
                )
            )
        return "".join(parts)


def format_block(header: str, *lines: str) -> str:
    return "".join([f"{header} {{\n", *(f"  {line}\n" for line in lines), "}\n"])
