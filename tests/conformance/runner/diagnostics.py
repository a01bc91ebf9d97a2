"""Extracts the errors from a command's output."""

from __future__ import annotations

import re

from testbed.process import CommandResult

from .annotations import Error
from .exact_json import MALFORMED_OUTPUT_ERRORS, JsonObject, parse_json, parse_json_lines
from .results import strip_decoration

TEXT_ERROR = re.compile(r"^ *Error: (.*)((?:\n(?! *(?:Error|Warning): ).*)*)", re.MULTILINE)


def parse_json_errors(stdout: str) -> list[JsonObject]:
    """Returns the error diagnostics of a `-json` stream or of `validate -json`, and none for other output."""
    try:
        try:
            diagnostics = [event["diagnostic"] for event in parse_json_lines(stdout) if event["type"] == "diagnostic"]
        except MALFORMED_OUTPUT_ERRORS:
            diagnostics = parse_json(stdout)["diagnostics"]
        return [diagnostic for diagnostic in diagnostics if diagnostic["severity"] == "error"]
    except MALFORMED_OUTPUT_ERRORS:
        return []


def convert_json_error(diagnostic: JsonObject) -> Error:
    return Error(diagnostic.get("summary", ""), diagnostic.get("detail", ""))


def parse_errors(result: CommandResult) -> list[Error]:
    text = strip_decoration(f"{result.stdout}\n{result.stderr}")
    errors = [Error(summary.strip(), detail) for summary, detail in TEXT_ERROR.findall(text)]
    return errors + [convert_json_error(diagnostic) for diagnostic in parse_json_errors(result.stdout)]
