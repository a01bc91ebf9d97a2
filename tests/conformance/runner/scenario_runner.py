"""Runs a scenario, and captures the observable result of each step."""

from __future__ import annotations

import hashlib
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from testbed.process import CommandResult

from .case_format import File, Step
from .exact_json import MALFORMED_OUTPUT_ERRORS, JsonObject, are_equal, drop_empty_fields, parse_json, sort_unique
from .masking import Masker
from .projections import project_plan, project_state, project_stdout
from .sandbox import Sandbox, format_exit_status

IGNORED_FILE = re.compile(r"(^|/)\.|\.(backup|plan)$|\.tfstate\.[^/]*$")


class ScenarioRunner:
    def __init__(self, sandbox: Sandbox, tool: str) -> None:
        self.sandbox, self.tool, self.masker = sandbox, tool, Masker(sandbox.root)

    def run_steps(self, items: list[File | Step]) -> Iterator[tuple[Step, JsonObject, CommandResult]]:
        for item in items:
            if isinstance(item, File):
                self.sandbox.write_file(item.name, item.text)
            elif item.command == "edit":
                self.edit_file(*item.args[1:])
            elif item.command == "sh":
                result = self.sandbox.run_command(["sh", "-ec", item.args[1]])
                if result.exit_code != 0:
                    raise RuntimeError(f"$ {item.line}: {result.stderr.strip() or 'failed'}")
            else:
                yield item, *self.run_tool_step(item)

    def edit_file(self, name: str, *replacements: str) -> None:
        text = (self.sandbox.working_directory / name).read_text(encoding="utf-8")
        for old, new in zip(replacements[::2], replacements[1::2], strict=True):
            if old not in text:
                raise RuntimeError(f"edit: {old!r} does not occur in {name}")
            text = text.replace(old, new.replace("\\n", "\n"))
        self.sandbox.write_file(name, text)

    def run_tool_step(self, step: Step) -> tuple[JsonObject, CommandResult]:
        tool = "tofu" if "ref" in step.modifiers else self.tool
        args = list(step.args)
        command_index = args.index(step.command)
        plan_path = next((arg.removeprefix("-out=") for arg in args if arg.startswith("-out=")), None)
        if step.command == "plan" and plan_path is None:
            plan_path = str(self.sandbox.root / "step.plan")
            Path(plan_path).unlink(missing_ok=True)
            args.insert(command_index + 1, f"-out={plan_path}")
        if step.command in ("apply", "destroy") and not step.stdin:
            args.insert(command_index + 1, "-auto-approve")

        before = self.take_snapshot()
        result = self.sandbox.run_command([tool, *args], step.env, step.stdin)
        after = self.take_snapshot()
        observation: JsonObject = {"exit": format_exit_status(result)}
        try:
            streams_on_failure = step.command == "fmt" or "-json" in args and step.command not in ("output", "show")
            if result.exit_code in (0, 2) or streams_on_failure:
                observation |= project_stdout(args, result.stdout, "ordered" in step.modifiers)
            if plan_path and result.exit_code in (0, 2):
                show_result = self.sandbox.run_command(
                    [tool, *args[:command_index], "show", "-json", plan_path], step.env
                )
                plan = parse_json(show_result.stdout)
                observation["plan"] = project_plan(plan)
                if "relevant" in step.modifiers:
                    attributes = plan.get("relevant_attributes") or []
                    observation["relevant"] = sort_unique(
                        [attribute["resource"], *attribute["attribute"]] for attribute in attributes
                    )
        except MALFORMED_OUTPUT_ERRORS as error:
            observation["unreadable"] = repr(error)
        observation |= drop_empty_fields(
            changed={key: after.get(key) for key in before | after if not are_equal(before.get(key), after.get(key))},
            printed_secrets=sort_unique(re.findall(r"SECRET_[a-z]+", result.stdout + result.stderr)),
            stored_ephemerals=self.find_stored_ephemerals() if "FLEETING_" in step.line else None,
        )
        return {"step": step.line} | self.masker.mask_value(observation), result

    def take_snapshot(self) -> JsonObject:
        """Lists the files of the working directory, with each state file split into its entries."""
        entries: JsonObject = {}
        for path in sorted(self.sandbox.working_directory.rglob("*")):
            name = str(path.relative_to(self.sandbox.working_directory))
            if IGNORED_FILE.search(name) or not path.is_file():
                continue
            data = path.read_bytes()
            try:
                if path.suffix == ".tfstate":
                    state = project_state(parse_json(data.decode())) if data.strip() else {}
                    self.masker.register_random_values(state)
                    prefix = "state" if name == "terraform.tfstate" else name
                    entries |= {f"{prefix}: {address}": entry for address, entry in state.items()}
                elif path.suffix == ".set":
                    entries[f"file: {name}"] = sorted(data.decode().splitlines())
                elif path.stem == "generated":
                    entries[f"file: {name}"] = "present"
                else:
                    entries[f"file: {name}"] = data.decode()
            except MALFORMED_OUTPUT_ERRORS:
                entries[f"file: {name}"] = "sha256 " + hashlib.sha256(data).hexdigest()
        return entries

    def find_stored_ephemerals(self) -> list[str]:
        contents = []
        for path in self.sandbox.root.rglob("*"):
            if path.is_file() and path.stat().st_size < 1 << 20:
                contents.append(path.read_bytes())
                if zipfile.is_zipfile(path):
                    with zipfile.ZipFile(path) as archive:
                        contents += map(archive.read, archive.namelist())
        return sort_unique(marker.decode() for marker in re.findall(rb"FLEETING_[a-z]+", b"\n".join(contents)))
