"""Runs a tool in an empty directory with a clean environment."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from testbed.process import CommandResult, run_command


@dataclass(frozen=True)
class Sandbox:
    root: Path
    timeout_s: float
    env: dict[str, str] = field(default_factory=dict)  # set for every command

    @property
    def working_directory(self) -> Path:
        return self.root / "work"

    def write_file(self, name: str, text: str) -> None:
        path = self.working_directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def run_command(self, argv: list[str], env: dict[str, str] | None = None, stdin: str = "") -> CommandResult:
        inherited_env = {
            key: value
            for key, value in os.environ.items()
            if key == "TF_CLI_CONFIG_FILE" or not key.startswith(("TF_", "TOFU_", "XDG_"))
        }
        fixed_env = {"HOME": str(self.root), "PWD": str(self.working_directory), "TZ": "UTC", "TF_INPUT": "0"}
        return run_command(
            argv,
            cwd=self.working_directory,
            env=inherited_env | fixed_env | self.env | (env or {}),
            input_text=stdin,
            timeout_s=self.timeout_s,
        )


@contextmanager
def create_sandbox(timeout_s: float) -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory(prefix="case-", ignore_cleanup_errors=True) as root:
        sandbox = Sandbox(Path(root).resolve(), timeout_s)
        sandbox.working_directory.mkdir()
        yield sandbox


def format_exit_status(result: CommandResult) -> int | str:
    return "timeout" if result.exit_code is None else result.exit_code
