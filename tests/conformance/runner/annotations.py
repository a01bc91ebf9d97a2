"""The `> ` lines after a step or an expression: firma's errors, and its intended differences from the recording."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

PREFIX = "> "
WILDCARD = " ... "


@dataclass(frozen=True)
class Error:
    summary: str
    detail: str

    def matches(self, pattern: str) -> bool:
        """`pattern` is the whole summary, optionally followed by ` ... ` and a part of the detail."""
        summary, _, detail = pattern.partition(WILDCARD)
        return summary == self.summary and detail in " ".join(self.detail.split())


@dataclass
class Annotations:
    errors: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)

    def get_lists(self) -> dict[str, list[str]]:
        return {"reason": self.reasons, "differs": self.differences, "error": self.errors}

    def add_line(self, line: str) -> None:
        match = re.fullmatch(rf"{PREFIX}(reason|differs|error): (\S.*)", line)
        if match is None:
            raise ValueError(f'expected "error: ", "differs: " or "reason: " and a value in {line!r}')
        self.get_lists()[match[1]].append(match[2])

    def format_lines(self) -> list[str]:
        return [f"{PREFIX}{key}: {value}" for key, values in self.get_lists().items() for value in values]

    def find_mismatches(self, differences: list[str], errors: list[Error] | None) -> list[str]:
        """Describes each mismatch between the result and these annotations. `errors` is None on success."""
        mismatches = [line for line in differences if line not in self.differences]
        mismatches += [
            f"this difference no longer occurs: {entry}" for entry in self.differences if entry not in differences
        ]
        if bool(self.differences) != bool(self.reasons):
            mismatches.append('"> differs:" and "> reason:" require each other')
        if errors == []:
            mismatches.append("failed without an error message")
        mismatches += [f"unexpected error: {summary}" for summary in self.find_unexpected(errors or [])]
        mismatches += [
            f"missing error: {entry}" for entry in self.errors if entry not in self.find_matched(errors or [])
        ]
        return mismatches

    def create_updated(self, differences: list[str], errors: list[Error] | None) -> Annotations:
        """Returns the annotations that describe this result. Reasons are preserved, and never generated."""
        patterns = self.find_matched(errors or []) + self.find_unexpected(errors or [])
        return Annotations(patterns, self.reasons if differences else [], differences)

    def find_matched(self, errors: list[Error]) -> list[str]:
        return [pattern for pattern in self.errors if any(error.matches(pattern) for error in errors)]

    def find_unexpected(self, errors: list[Error]) -> list[str]:
        return sorted({error.summary for error in errors if not any(map(error.matches, self.errors))})


def replace_annotations(text: str, by_line_number: dict[int, Annotations]) -> str:
    """Replaces the annotations that follow each line of `text` whose 1-based number is in `by_line_number`."""
    lines: list[str] = []
    is_replacing = False
    for number, line in enumerate(text.split("\n"), 1):
        if is_replacing and line.startswith(PREFIX):
            continue
        lines.append(line)
        is_replacing = number in by_line_number
        if is_replacing:
            lines += by_line_number[number].format_lines()
    return "\n".join(lines)
