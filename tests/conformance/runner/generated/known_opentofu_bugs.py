"""Detects known OpenTofu bugs, after which its result is not a valid reference."""

from __future__ import annotations

import re
from pathlib import Path

from testbed.process import CommandResult

from ..exact_json import JsonObject, sort_unique

# A cycle among OpenTofu's own operations, and a replace_triggered_by that names a resource with no instances.
SPURIOUS_ERRORS = ("Cycle", "no change found for")
PLAN_SUMMARY = re.compile(r"Plan: (\d+) to add, (\d+) to change, (\d+) to destroy")
APPLY_SUMMARY = re.compile(r"Resources: (\d+) added, (\d+) changed, (\d+) destroyed")


def rejects_valid_configuration(result: CommandResult) -> bool:
    return any(message in result.stderr for message in SPURIOUS_ERRORS)


def applies_partial_targeted_plan(step: str, plan: CommandResult, apply: CommandResult) -> bool:
    """`step` is the command that created the plan."""
    planned, applied = (re.sub(r"\x1b\[[0-9;]*m", "", result.stdout) for result in (plan, apply))
    return "-target=" in step and PLAN_SUMMARY.findall(planned) not in ([], APPLY_SUMMARY.findall(applied))


def omits_triggered_replacement(firma_plan: CommandResult) -> bool:
    """OpenTofu omits the replacement if a partial apply changed the trigger and excluded the dependent."""
    return "which an earlier apply changed" in firma_plan.stdout


def destroys_movable_module(expected: JsonObject, actual: JsonObject, directory: Path) -> bool:
    """OpenTofu destroys a module that contains a `moved` block if its call gains or loses `count`."""
    destroyed = [
        address
        for address, change in get_resource_changes(expected).items()
        if change.get("action_reason") == "delete_because_no_module"
    ]
    is_preserved = any(address not in get_resource_changes(actual) for address in destroyed)
    return is_preserved and "moved {" in (directory / "child/main.tf").read_text()


def normalize_ignored_sensitive_paths(expected: JsonObject, actual: JsonObject, directory: Path) -> None:
    """OpenTofu plans a replacement with the configured values, but omits the sensitive marks of ignored ones."""
    config_text = "".join(path.read_text() for path in directory.glob("**/main.tf"))
    for address, change in get_resource_changes(expected).items():
        name = re.findall(r"\.(n\d+)", address)[-1]
        ignored = re.search(
            rf'^resource "\w+" "{name}" {{\n(?:  .*\n)*?    ignore_changes = (.*)', config_text, re.MULTILINE
        )
        if not ignored or len(change["actions"]) < 2:
            continue
        expected_paths = change.get("after_sensitive", [])
        actual_paths = get_resource_changes(actual).get(address, {}).get("after_sensitive", [])
        extra_paths = [path for path in actual_paths if path not in expected_paths]
        if extra_paths and all(ignored[1] in ("all", f"[{path[0]}]") for path in extra_paths):
            change["after_sensitive"] = sort_unique(expected_paths + extra_paths)


def get_resource_changes(observation: JsonObject) -> dict[str, JsonObject]:
    return dict(observation.get("plan", {}).get("resources", {}))
