"""Compares expressions with their recordings, or records them."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from .annotations import PREFIX, Annotations, Error, replace_annotations
from .case_format import FILE_HEADER, File
from .diagnostics import convert_json_error, parse_errors, parse_json_errors
from .exact_json import (
    MALFORMED_OUTPUT_ERRORS,
    JsonObject,
    are_equal,
    describe_differences,
    drop_empty_fields,
    format_json,
    parse_json,
    parse_json_lines,
)
from .projections import find_true_paths
from .results import Result, format_excerpt
from .sandbox import Sandbox, create_sandbox, format_exit_status
from .settings import Settings, get_recording_tool


@dataclass(frozen=True)
class ExpressionEntry:
    line_number: int
    last_line_number: int
    annotations: Annotations = field(default_factory=Annotations)


@dataclass
class ExpressionFile:
    expressions: dict[str, ExpressionEntry]  # by source text
    fixtures: list[File]
    compares_marks: bool  # also compare the unknown and sensitive paths

    @staticmethod
    def parse(text: str) -> ExpressionFile:
        parsed = ExpressionFile({}, [], bool(re.search(r"^# compare: marks$", text, re.M)))
        lines = enumerate(text.removesuffix("\n").split("\n"), 1)
        entry = None
        for number, line in lines:
            if header := FILE_HEADER.fullmatch(line):
                parsed.fixtures.append(File(header[1]))
            elif parsed.fixtures:
                parsed.fixtures[-1].text += line + "\n"
            elif line == "{{{":
                body = list(iter(lambda: next(lines)[1], "}}}"))
                entry = parsed.expressions["\n".join(body)] = ExpressionEntry(number, number + len(body) + 1)
            elif line.startswith(PREFIX) and entry:
                entry.annotations.add_line(line)
            elif line.strip() and not line.startswith("#"):
                entry = parsed.expressions[line] = ExpressionEntry(number, number)
        return parsed


class Evaluator:
    """Plans many expressions at once, each in a file of its own.

    When a plan fails, the expressions that its diagnostics refer to are errors, and the rest are
    planned again. If the diagnostics refer to no expression, the batch is bisected.
    """

    def __init__(self, source: ExpressionFile, settings: Settings) -> None:
        self.source, self.settings = source, settings
        self.outcomes: dict[str, JsonObject] = {}
        self.errors: dict[str, list[Error]] = {}
        self.flags: list[str] = []

    def evaluate_all(self, expressions: list[str]) -> None:
        control_expression = '"control"'  # A tool that rejects every input must not pass the error cases.
        for flags in (["-json"], []):  # Without -json only bisection is possible, which is slower.
            self.flags = flags
            self.evaluate_batch([control_expression])
            if self.outcomes[control_expression].get("value") == "control":
                self.evaluate_batch(expressions)
                return
        self.outcomes = dict.fromkeys(expressions, {"broken": "cannot plan a constant output"})
        self.errors = dict.fromkeys(expressions, self.errors.get(control_expression, []))

    def evaluate_batch(self, batch: list[str]) -> None:
        if not batch:
            return
        with create_sandbox(self.settings.timeout_s) as sandbox:
            self.write_batch(sandbox, batch)
            result = sandbox.run_command([self.settings.tool, "plan", *self.flags, "-out=batch.plan"])
            failure: JsonObject = (
                {"error": True} if result.exit_code == 1 else {"broken": f"exit {format_exit_status(result)}"}
            )
            if result.exit_code == 0:
                result = sandbox.run_command([self.settings.tool, "show", "-json", "batch.plan"])
                try:
                    plan = parse_json(result.stdout.replace(str(sandbox.root), "<root>"))
                    self.outcomes |= {text: self.read_outcome(plan, f"e{index}") for index, text in enumerate(batch)}
                    return
                except MALFORMED_OUTPUT_ERRORS as error:
                    failure = {"broken": f"unreadable plan: {error!r}"}
        errors_by_expression = self.group_errors_by_expression(result.stdout, batch) if result.exit_code == 1 else {}
        if len(batch) == 1 and not errors_by_expression:
            errors_by_expression = {batch[0]: parse_errors(result) or [Error("", result.stderr)]}
        if errors_by_expression:
            self.outcomes |= dict.fromkeys(errors_by_expression, failure)
            self.errors |= errors_by_expression
            self.evaluate_batch([text for text in batch if text not in errors_by_expression])
        else:
            self.evaluate_batch(batch[: len(batch) // 2])
            self.evaluate_batch(batch[len(batch) // 2 :])

    def describe_errors(self, expression: str, line_limit: int) -> list[str]:
        errors = self.errors.get(expression, [])
        return format_excerpt("\n".join(f"{error.summary}: {error.detail}" for error in errors), line_limit)

    def write_batch(self, sandbox: Sandbox, batch: list[str]) -> None:
        for fixture in self.source.fixtures:
            sandbox.write_file(fixture.name, fixture.text)
        for index, text in enumerate(batch):
            # The tuple keeps a null result, and its type, from being dropped.
            config = f"locals {{\n  e{index} = {text}\n}}\n"
            config += f'output "e{index}" {{\n  value = [local.e{index}]\n  sensitive = true\n}}\n'
            if self.source.compares_marks:
                config += f'resource "terraform_data" "e{index}" {{\n  triggers_replace = local.e{index}\n}}\n'
            sandbox.write_file(f"e{index}.tf", config)

    def read_outcome(self, plan: JsonObject, name: str) -> JsonObject:
        output = plan["planned_values"]["outputs"][name]
        outcome = {"value": output["value"][0], "type": output["type"][1][0]} if "value" in output else {}
        if not self.source.compares_marks:
            return outcome or {"unknown": [[]]}
        change = next(entry["change"] for entry in plan["resource_changes"] if entry["name"] == name)
        return (outcome or {"value": change["after"].get("triggers_replace")}) | drop_empty_fields(
            unknown=find_true_paths(change["after_unknown"].get("triggers_replace")),
            sensitive=find_true_paths(change["after_sensitive"].get("triggers_replace")),
        )

    @staticmethod
    def group_errors_by_expression(stream: str, batch: list[str]) -> dict[str, list[Error]]:
        files = {f"e{index}.tf": text for index, text in enumerate(batch)}
        errors: dict[str, list[Error]] = {}
        for diagnostic in parse_json_errors(stream):
            if (name := (diagnostic.get("range") or {}).get("filename")) in files:
                errors.setdefault(files[name], []).append(convert_json_error(diagnostic))
        return errors


def run_expressions(path: Path, settings: Settings, matches_filters: Callable[[str], bool]) -> list[Result]:
    text = path.read_text(encoding="utf-8")
    source, recording_path, area = ExpressionFile.parse(text), path.with_suffix(".jsonl"), f"expressions/{path.stem}"
    rows = parse_json_lines(recording_path.read_text(encoding="utf-8")) if recording_path.exists() else []
    recorded = {row["expr"]: row for row in rows}
    names = {
        expr: f"{area}:{entry.line_number}"
        for expr, entry in source.expressions.items()
        if matches_filters(f"{area}:{entry.line_number}") and settings.is_selected(recorded.get(expr))
    }
    if not names:
        return []
    evaluator = Evaluator(source, settings)
    evaluator.evaluate_all(list(names))

    results = []
    updates: dict[int, Annotations] = {}
    for expr, name in names.items():
        actual, row, error_lines = evaluator.outcomes[expr], recorded.get(expr), evaluator.describe_errors(expr, 3)
        if settings.recording_tool == get_recording_tool(text) and "broken" not in actual:
            if row is None or not are_equal(row["want"], actual):
                row = recorded[expr] = {"expr": expr, "want": actual, "follows": settings.recording_tool}
        elif settings.recording_tool and row:
            row["follows"] = "both" if are_equal(row["want"], actual) else get_recording_tool(text)
        problems = list(describe_differences(row["want"], actual)) if row else ["not recorded"]
        if settings.uses_annotations and row:
            entry, errors = source.expressions[expr], evaluator.errors.get(expr)
            annotations = entry.annotations
            if settings.updates_annotations:
                annotations = updates[entry.last_line_number] = annotations.create_updated(problems, errors)
            problems = annotations.find_mismatches(problems, errors)
        if problems:
            results.append(Result(area, name, [*expr.split("\n"), *problems, *error_lines]))
        else:
            results.append(
                Result(area, name, [], [f"{expr} => {error_lines[0] if error_lines else format_json(actual)}"])
            )
    if (annotated := replace_annotations(text, updates)) != text:
        path.write_text(annotated, encoding="utf-8")
    if settings.recording_tool:
        lines = [format_json(recorded[expr]) + "\n" for expr in source.expressions if expr in recorded]
        recording_path.write_text("".join(lines), encoding="utf-8")
    return results
