"""Parses the `.case` format."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass, field

from .annotations import PREFIX, Annotations

FILE_HEADER = re.compile(r"-- (\S+) --")


@dataclass
class File:
    name: str
    text: str = ""


@dataclass(frozen=True)
class Step:
    line: str
    args: list[str]
    modifiers: set[str]  # of "!", "ref", "ordered" and "relevant"
    env: dict[str, str]
    stdin: str
    line_number: int | None  # None for the implicit `init`
    annotations: Annotations = field(default_factory=Annotations)

    @staticmethod
    def parse(line: str, line_number: int | None = None) -> Step:
        args, modifiers, env, stdin = shlex.split(line), set(), {}, ""
        while args[0] in ("!", "ref", "ordered", "relevant") or re.match(r"[A-Z]\w*=", args[0]):
            token, is_variable, value = args.pop(0).partition("=")
            if is_variable:
                env[token] = value
            else:
                modifiers.add(token)
        if "<<<" in args:
            stdin_index = args.index("<<<")
            args, stdin = args[:stdin_index], "".join(text + "\n" for text in args[stdin_index + 1 :])
        return Step(line, args, modifiers, env, stdin, line_number)

    @property
    def command(self) -> str:
        return next((arg for arg in self.args if not arg.startswith("-")), "")


def requires_aws(text: str) -> bool:
    return bool(re.search(r"^# server: aws$", text, re.MULTILINE))


def parse_scenario(text: str) -> list[File | Step]:
    items: list[File | Step] = []
    is_initialized = False
    for line_number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
        if header := FILE_HEADER.fullmatch(line):
            items.append(File(header[1]))
        elif line.startswith("$ "):
            step = Step.parse(line[2:], line_number)
            if not is_initialized and step.command not in ("sh", "edit", "fmt"):
                is_initialized = True
                if step.command != "init":
                    items.append(Step.parse("ref init" if "ref" in step.modifiers else "init"))
            items.append(step)
        elif items and isinstance(items[-1], File):
            items[-1].text += line + "\n"
        elif line.startswith(PREFIX):
            if not items or not isinstance(items[-1], Step) or items[-1].command in ("sh", "edit"):
                raise ValueError(f"line {line_number}: an annotation must follow a step that runs the tool")
            items[-1].annotations.add_line(line)
    return items
