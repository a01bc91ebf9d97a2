"""Compares a scenario with its recording, or records it."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path

from testbed.server import start_server

from .annotations import Annotations, replace_annotations
from .case_format import Step, parse_scenario, requires_aws
from .diagnostics import parse_errors
from .exact_json import JsonObject, are_equal, describe_differences, format_json, parse_json, select_keys
from .results import Result, format_excerpt
from .sandbox import create_sandbox
from .scenario_runner import ScenarioRunner
from .settings import Settings, get_recording_tool


def validate_recorded_step(step: Step, observation: JsonObject) -> list[str]:
    """Returns a problem if the exit code contradicts the step's `!` modifier, or if its output is malformed."""
    expected_exit_codes = (1, 2, 3) if "!" in step.modifiers else (0,)
    if observation["exit"] in expected_exit_codes and "unreadable" not in observation:
        return []
    return [f"unexpected result: {format_json(select_keys(observation, 'exit', 'unreadable'))}"]


def write_recording(path: Path, follows: str, steps: list[JsonObject]) -> None:
    path.write_text(format_json({"follows": follows, "steps": steps}, 5) + "\n", encoding="utf-8")


def run_scenario(path: Path, settings: Settings) -> list[Result]:
    text = path.read_text(encoding="utf-8")
    recording_path = path.with_suffix(".json")
    recording = parse_json(recording_path.read_text(encoding="utf-8")) if recording_path.exists() else None
    if not settings.is_selected(recording):
        return []
    area = f"scenarios/{path.parent.name}"
    result = Result(area, f"{area}/{path.stem}", [])
    is_recording = settings.recording_tool == get_recording_tool(text)
    if recording is None and not is_recording:
        return [Result(area, result.name, ["not recorded"])]

    steps: list[JsonObject] = []
    expected_steps = [] if recording is None else recording["steps"]
    updates: dict[int, Annotations] = {}
    try:
        with create_sandbox(settings.timeout_s) as sandbox, ExitStack() as servers:
            if requires_aws(text):
                sandbox.env["AWS_ENDPOINT_URL"] = servers.enter_context(start_server("aws")).url
            runner = ScenarioRunner(sandbox, settings.tool)
            for step, observation, command_result in runner.run_steps(parse_scenario(text)):
                if is_recording:
                    problems = validate_recorded_step(step, observation)
                else:
                    expected = expected_steps[len(steps)] if len(steps) < len(expected_steps) else {}
                    problems = list(describe_differences(expected, observation))
                if settings.uses_annotations:
                    # Exit codes 2 and 3 are results of `plan -detailed-exitcode` and `fmt -check`.
                    errors = parse_errors(command_result) if command_result.exit_code == 1 else None
                    annotations = step.annotations
                    if settings.updates_annotations and step.line_number and len(steps) < len(expected_steps):
                        annotations = updates[step.line_number] = annotations.create_updated(problems, errors)
                    problems = annotations.find_mismatches(problems, errors)
                steps.append(observation)
                if problems:
                    result.problems.extend(
                        [f"step {len(steps)}: $ {step.line}", *problems[:12], *format_excerpt(command_result.stderr)]
                    )
                    if not settings.updates_annotations:
                        break
                if command_result.exit_code == 1:
                    result.notes.append(" ".join([f"$ {step.line}", *format_excerpt(command_result.stderr, 1)]))
    except (RuntimeError, OSError, ValueError) as error:
        result.problems.append(str(error))
    if not is_recording and not result.problems and len(steps) != len(expected_steps):
        result.problems.append("the recording is out of date")

    if (annotated := replace_annotations(text, updates)) != text:
        path.write_text(annotated, encoding="utf-8")
    if is_recording and not result.problems:
        if recording is None or not are_equal(expected_steps, steps):
            write_recording(recording_path, get_recording_tool(text), steps)
    elif settings.recording_tool and not is_recording:
        write_recording(recording_path, get_recording_tool(text) if result.problems else "both", expected_steps)
    return [result]
