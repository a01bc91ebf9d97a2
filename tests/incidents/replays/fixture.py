"""The working directory and the AWS emulator of one replay."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from testbed.process import run_command
from testbed.server import Server, start_server

CONFIGS = Path(__file__).resolve().parent.parent / "configs"
COMMAND_TIMEOUT_S = 600


@dataclass(frozen=True)
class ToolOutput:
    exit_code: int
    text: str

    def assert_exit_code(self, expected: int) -> ToolOutput:
        assert self.exit_code == expected, f"expected exit code {expected}, actual {self.exit_code}:\n{self.text}"
        return self

    def assert_contains(self, *substrings: str) -> ToolOutput:
        normalized_text = " ".join(self.text.split())
        for substring in substrings:
            assert substring in normalized_text, f"expected {substring!r} in:\n{self.text}"
        return self

    def get_remediation(self, purpose: str) -> str:
        """Returns the text that a refusal prints after `purpose` and its risk."""
        match = re.search(rf"{purpose}(?: \([^)]*\))?: (.*)", self.text)
        assert match, f"expected {purpose!r} in:\n{self.text}"
        return match[1]


@dataclass(frozen=True)
class ReplayFixture:
    tool: str
    initial_tool: str  # runs the first apply
    directory: Path
    aws: Server

    @property
    def is_inherited(self) -> bool:
        """Whether another tool wrote the state, which therefore has no record."""
        return self.initial_tool != self.tool

    def run_tool(self, arguments: str, tool: str | None = None) -> ToolOutput:
        """Splits `arguments` as a shell does, so that the flags of a remediation are used as printed."""
        subcommand, *options = shlex.split(arguments)
        result = run_command(
            [tool or self.tool, subcommand, "-input=false", "-no-color", *options],
            cwd=self.directory,
            env=os.environ | {"AWS_ENDPOINT_URL": self.aws.url},
            merge_stderr=True,
            timeout_s=COMMAND_TIMEOUT_S,
        )
        assert result.exit_code is not None, f"{arguments}: {result.stderr}"
        return ToolOutput(result.exit_code, result.stdout)

    def run_initial_apply(self) -> ToolOutput:
        self.run_tool("init", self.initial_tool).assert_exit_code(0)
        output = self.run_tool("apply -auto-approve", self.initial_tool).assert_exit_code(0)
        if self.is_inherited:
            self.run_tool("init").assert_exit_code(0)
        self.call_control_api("calls", "DELETE")
        return output

    def run_apply(self, flags: str = "") -> ToolOutput:
        return self.run_tool(f"apply -auto-approve {flags}")

    def set_variable(self, name: str, value: str) -> None:
        (self.directory / f"{name}.auto.tfvars").write_text(f"{name} = {value}\n")

    def call_control_api(self, route: str, method: str = "GET") -> list[str]:
        """Returns the response lines of a control route of the emulator."""
        return self.aws.send_request(method, f"/_control/{route}").splitlines()

    @contextlib.contextmanager
    def restore_files_afterwards(self) -> Iterator[None]:
        """Restores the state and firma.hcl after the block, so that another remediation can be tested."""
        paths = [self.directory / name for name in ("terraform.tfstate", "firma.hcl")]
        saved_contents = {path: path.read_bytes() for path in paths if path.exists()}
        yield
        for path in paths:
            path.unlink(missing_ok=True)
        for path, content in saved_contents.items():
            path.write_bytes(content)


@contextlib.contextmanager
def create_fixture(
    incident: str, variant: str, provider_version: str, tool: str, initial_tool: str
) -> Iterator[ReplayFixture]:
    with tempfile.TemporaryDirectory(prefix="incident-") as root, start_server("aws", "--extended") as aws:
        directory = Path(root, "config")
        shutil.copytree(CONFIGS / incident, directory, ignore=shutil.ignore_patterns("variants"))
        shutil.copy(CONFIGS / "common/network.tf", directory)
        provider_config = (CONFIGS / "common/provider.tf").read_text()
        provider_config = provider_config.replace("@VERSION@", provider_version).replace("@ENDPOINT@", aws.url)
        (directory / "provider.tf").write_text(provider_config)
        if variant:
            shutil.copy(CONFIGS / incident / "variants" / f"{variant}.tf", directory / "variant.tf")
        yield ReplayFixture(tool, initial_tool, directory, aws)
