"""The parts of each machine-readable format that are compared."""

from __future__ import annotations

from collections.abc import Iterable

from .exact_json import (
    Json,
    JsonObject,
    drop_empty_fields,
    format_json,
    parse_json,
    parse_json_lines,
    select_keys,
    sort_unique,
)
from .masking import UUID


def find_true_paths(tree: Json, path: tuple[str | int, ...] = ()) -> list[Json]:
    """Converts a mask such as after_unknown into the list of paths at which it is true."""
    if isinstance(tree, dict):
        return [true_path for key in sorted(tree) for true_path in find_true_paths(tree[key], (*path, key))]
    if isinstance(tree, list):
        return [true_path for index, item in enumerate(tree) for true_path in find_true_paths(item, (*path, index))]
    return [list(path)] if tree is True else []


def project_change(change: JsonObject) -> JsonObject:
    projection = {"actions": change["actions"]}
    for side in ["after"] if change["actions"] == ["no-op"] else ["before", "after"]:
        if change.get(side) is not None:
            projection[side] = change[side]
    return projection | drop_empty_fields(
        after_unknown=find_true_paths(change.get("after_unknown")),
        before_sensitive=find_true_paths(change.get("before_sensitive")),
        after_sensitive=find_true_paths(change.get("after_sensitive")),
        replace_paths=sort_unique(change.get("replace_paths")),
        importing=select_keys(change.get("importing") or {}, "id"),
    )


def create_sorted_object(pairs: Iterable[tuple[str, Json]]) -> JsonObject:
    """Sorts `pairs` into an object. A duplicate key, as for several deposed objects, gets "+" suffixes."""
    result: JsonObject = {}
    for key, value in sorted(pairs, key=lambda pair: (pair[0], UUID.sub("", format_json(pair[1])))):
        while key in result:
            key += "+"
        result[key] = value
    return result


def project_resource_changes(changes: list[JsonObject] | None) -> JsonObject:
    return create_sorted_object(
        (
            entry["address"] + (" (deposed)" if entry.get("deposed") else ""),
            project_change(entry["change"]) | select_keys(entry, "action_reason", "previous_address"),
        )
        for entry in changes or []
        if entry.get("mode") != "ephemeral"
    )


def project_plan(plan: JsonObject) -> JsonObject:
    if "format_version" not in plan:
        raise ValueError("no format_version")
    return drop_empty_fields(
        resources=project_resource_changes(plan.get("resource_changes")),
        drift=project_resource_changes(plan.get("resource_drift")),
        outputs=create_sorted_object(
            (name, project_change(change)) for name, change in (plan.get("output_changes") or {}).items()
        ),
        checks=create_sorted_object(
            (item["address"]["to_display"], item["status"])
            for check in plan.get("checks") or []
            for item in check.get("instances") or [check]
        ),
    )


def project_state(state: JsonObject) -> JsonObject:
    if state["version"] != 4:
        raise ValueError("not a version 4 state")
    entries = [
        (f"output.{name}", select_keys(output, "value", "type") | drop_empty_fields(sensitive=output.get("sensitive")))
        for name, output in (state.get("outputs") or {}).items()
    ]
    for resource in state.get("resources") or []:
        mode = None if resource["mode"] == "managed" else resource["mode"]
        resource_address = ".".join(filter(None, [resource.get("module"), mode, resource["type"], resource["name"]]))
        for item in resource["instances"]:
            address = resource_address + (f"[{format_json(item['index_key'])}]" if "index_key" in item else "")
            provider = item.get("provider") or resource["provider"]
            entries.append(
                (
                    address + (" (deposed)" if item.get("deposed") else ""),
                    drop_empty_fields(
                        provider=None if provider == 'provider["terraform.io/builtin/terraform"]' else provider,
                        status=item.get("status"),
                        schema_version=item.get("schema_version"),
                        attributes=item.get("attributes"),
                        sensitive=sort_unique(
                            [step["value"] for step in path] for path in item.get("sensitive_attributes") or []
                        ),
                        dependencies=sort_unique(item.get("dependencies")),
                        create_before_destroy=item.get("create_before_destroy"),
                    ),
                )
            )
    return create_sorted_object(entries)


def project_document(value: Json) -> Json:
    """Removes versions and messages from a document, and sorts its lists of objects by `address`."""
    if isinstance(value, dict):
        ignored_keys = ("terraform_version", "timestamp", "relevant_attributes", "problems", "description_kind")
        return {key: project_document(item) for key, item in sorted(value.items()) if key not in ignored_keys}
    if isinstance(value, list):
        items = [project_document(item) for item in value]
        if all(isinstance(item, dict) and "address" in item for item in items):
            items.sort(key=lambda item: format_json(item["address"]))
        return items
    return value


def project_validation(report: JsonObject) -> JsonObject:
    def format_location(diagnostic: JsonObject) -> str:
        span = diagnostic.get("range")
        return f"{diagnostic['severity']}" + (f" {span['filename']}:{span['start']['line']}" if span else "")

    return {"valid": report["valid"], "diagnostics": sort_unique(map(format_location, report["diagnostics"]))}


def project_stream(events: list[JsonObject], ordered: bool) -> JsonObject:
    """Projects the -json stream of plan, apply and test. Event order is per resource, or global if `ordered`."""
    resources: dict[str, list[str]] = {}
    order: list[str] = []
    projection: JsonObject = {"first": events[0]["type"]}
    for event in events:
        match event["type"]:
            case "planned_change" | "resource_drift" as kind:
                change = event["change"]
                words = [kind, change["action"], change.get("reason"), change.get("previous_resource", {}).get("addr")]
                resource_events = resources.setdefault(change["resource"]["addr"], [])
                resource_events.append(" ".join(filter(None, words)))
            case (
                "apply_start"
                | "apply_complete"
                | "apply_errored"
                | "refresh_start"
                | "refresh_complete"
                | "provision_start"
                | "provision_complete"
                | "provision_errored"
            ) as kind:
                address, action = event["hook"]["resource"]["addr"], event["hook"].get("action", "")
                resources.setdefault(address, []).append(f"{kind} {action}".strip())
                if kind == "apply_complete":
                    order.append(f"{action} {address}")
            case "change_summary":
                counts = select_keys(event["changes"], "operation", "add", "change", "remove", "import")
                projection.setdefault("summaries", []).append(drop_empty_fields(**counts))
            case "outputs":
                projection["outputs"] = create_sorted_object(
                    (name, select_keys(output, "sensitive", "type", "value", "action"))
                    for name, output in event["outputs"].items()
                )
            case "diagnostic":
                projection["diagnostics"] = sort_unique(
                    [*projection.get("diagnostics", []), event["diagnostic"]["severity"]]
                )
            case "test_run" if event["test_run"].get("progress", "complete") == "complete":
                run = event["test_run"]
                projection.setdefault("runs", {}).setdefault(run["path"], []).append(f"{run['run']} {run['status']}")
            case "test_summary":
                projection["tests"] = select_keys(
                    event["test_summary"], "status", "passed", "failed", "errored", "skipped"
                )
    if ordered:  # Other cases cover the stream's remaining fields.
        return {"order": order}
    return projection | drop_empty_fields(resources=create_sorted_object(resources.items()))


def project_stdout(args: list[str], stdout: str, ordered: bool) -> JsonObject:
    """Returns the compared part of `stdout`, which is empty for human-readable output."""
    words = [arg for arg in args if not arg.startswith("-")]
    if "-json" in args:
        match words[0]:
            case "plan" | "apply" | "destroy" | "refresh" | "test":
                return {"stream": project_stream(parse_json_lines(stdout), ordered)}
            case "validate":
                return {"validation": project_validation(parse_json(stdout))}
            case "output":
                return {"json": parse_json(stdout)}
        return {"document": project_document(parse_json(stdout))}
    match words:
        case ["state", "pull"]:
            return {"state": project_state(parse_json(stdout))}
        case ["state", "list", *_] | ["workspace", "list" | "show"] | ["console", *_] | ["fmt", *_]:
            return {"lines": stdout.rstrip().split("\n")}
        case ["output", *_] if "-raw" in args:
            return {"text": stdout}
    return {}
