"""The result of one case."""

from __future__ import annotations

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Result:
    area: str
    name: str
    problems: list[str]
    notes: list[str] = field(default_factory=list)


def strip_decoration(text: str) -> str:
    """Removes colours, and the frames around diagnostics."""
    return re.sub(r"\x1b\[[0-9;]*m|[│╷╵]", "", text)


def format_excerpt(text: str, max_line_count: int = 12) -> list[str]:
    return [f"| {line.strip()}" for line in strip_decoration(text).splitlines() if line.strip()][:max_line_count]
