"""Runs a workload's phases with each tool, and verifies the result of each command."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from testbed.measurement import Measurement, measure_command
from testbed.server import Server

from .api import start_api
from .workloads import LIFECYCLE, NEW_REVISION, WORKLOADS, Workload

STATE_FILE = "terraform.tfstate"
PLAN = ("plan", "-input=false", "-no-color")
APPLY = ("apply", "-auto-approve", "-input=false", "-no-color")
DESTROY = ("destroy", "-auto-approve", "-input=false", "-no-color")

COMMANDS = {
    "init": ("init", "-input=false", "-no-color"),
    "validate": ("validate", "-no-color"),
    "apply": APPLY,
    "plan": (*PLAN, "-detailed-exitcode"),
    "show": ("show", "-no-color"),
    "output": ("output", "-no-color"),
    "change": (*APPLY, f"-var=revision={NEW_REVISION}"),
    "destroy": DESTROY,
}


@dataclass(frozen=True)
class Tool:
    name: str
    executable: str


@contextlib.contextmanager
def create_project(files: dict[str, str]) -> Iterator[Path]:
    """Creates a temporary directory that contains `files`."""
    with tempfile.TemporaryDirectory(prefix="bench-") as name:
        for path, text in files.items():
            file = Path(name, path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        yield Path(name)


def parse_managed_objects(state_text: str) -> dict[str, dict[str, Any]]:
    """Returns the attributes of each managed object in a version 4 state, by address."""
    objects = {}
    for resource in json.loads(state_text).get("resources", []) if state_text.strip() else []:
        if resource["mode"] == "managed":
            for instance in resource["instances"]:
                address = (resource.get("module"), resource["type"], resource["name"])
                key = (instance.get("index_key"), instance.get("deposed"))
                objects[repr(address + key)] = instance["attributes"]
    return objects


Objects = dict[str, dict[str, Any]]
Status = Literal["ok", "timeout", "wrong", "skipped"]


@dataclass(frozen=True)
class Sample:
    status: Status
    measurement: Measurement | None = None
    api_calls: int | None = None
    note: str = ""


def read_managed_objects(directory: Path) -> Objects:
    state = directory / STATE_FILE
    return parse_managed_objects(state.read_text()) if state.exists() else {}


def find_error_line(stderr: str) -> str:
    """Returns the first line of `stderr` that contains "error", or else its first line."""
    lines = [line.strip("│╷╵ ") for line in stderr.splitlines() if line.strip("│╷╵ ")]
    errors = [line for line in lines if "error" in line.lower()]
    return (errors or lines or ["no message"])[0][:110]


def find_phase_error(
    workload: Workload, phase: str, measurement: Measurement, before: Objects, after: Objects, request_count: int
) -> str:
    """Describes how the result differs from what `phase` must produce. Returns "" if it is correct."""
    if measurement.exit_code != 0:
        return f"exit code {measurement.exit_code}: {find_error_line(measurement.stderr)}"
    expected = 0 if phase in ("init", "validate", "destroy") else workload.object_count
    if len(after) != expected:
        return f"{len(after)} objects in the state, expected {expected}"
    if workload.api == "aws" and phase in LIFECYCLE[1:] and request_count < workload.object_count:
        return f"only {request_count} API calls for {workload.object_count} objects"
    if phase in ("show", "output") and ":role/app-0" not in measurement.stdout:
        return "the role's ARN was not printed"
    if phase == "change":
        revised = {key for key, value in after.items() if NEW_REVISION in json.dumps(value)}
        replaced = {key for key in after if after[key]["id"] != before.get(key, {}).get("id")}
        if len(revised) != 1 or len(replaced - revised) != workload.replacement_count:
            return f"{len(revised)} objects revised and {len(replaced - revised)} others replaced"
    return ""


def run_phases(
    tool: Tool, workload: Workload, phases: list[str], server: Server | None, options: argparse.Namespace
) -> Iterator[tuple[str, Sample]]:
    """Runs `phases` with `tool`, in a new directory and against an empty AWS account."""
    moto = server if workload.api == "aws" else None
    if moto:
        moto.send_request("POST", "/moto-api/reset")
        os.environ["AWS_ENDPOINT_URL"] = moto.url
    elif server:
        os.environ["REST_API_URI"] = server.url
    with create_project(workload.files) as directory:
        can_continue = True
        for phase in phases:
            if not can_continue:
                yield phase, Sample("skipped")
                continue
            before, initial_request_count = read_managed_objects(directory), moto.count_requests() if moto else 0
            if options.cold:
                os.environ["XDG_CACHE_HOME"] = str(directory / f".cache-of-{phase}")
            measurement = measure_command([tool.executable, *COMMANDS[phase]], cwd=directory, timeout_s=options.timeout)
            request_count = moto.count_requests() - initial_request_count if moto else 0
            status: Status = "timeout"
            note = ""
            if not measurement.timed_out:
                try:
                    note = find_phase_error(
                        workload, phase, measurement, before, read_managed_objects(directory), request_count
                    )
                except (ValueError, KeyError) as error:
                    note = f"unreadable state: {error!r}"
                status = "wrong" if note else "ok"
            can_continue = status == "ok"
            yield phase, Sample(status, measurement, request_count if moto else None, note)


@dataclass
class Row:
    """One tool in one phase: medians over the runs, and the peak memory."""

    workload: str
    objects: int
    phase: str
    tool: str
    status: Status
    note: str = ""
    wall_s: float | None = None
    cpu_s: float | None = None
    engine_cpu_s: float | None = None
    engine_rss_mib: float | None = None
    api_calls: int | None = None
    wall_samples_s: tuple[float, ...] = ()
    speedup: float | None = None  # the fastest other tool's wall time over this one's
    speedup_is_lower_bound: bool = False


def summarise_samples(name: str, objects: int, phase: str, tool: Tool, samples: list[Sample]) -> Row:
    failures = [sample for sample in samples if sample.status in ("timeout", "wrong")]
    selected_samples = failures[:1] or [sample for sample in samples if sample.status == "ok"] or samples
    row = Row(name, objects, phase, tool.name, selected_samples[0].status, selected_samples[0].note)
    if measurements := [sample.measurement for sample in selected_samples if sample.measurement]:
        row.wall_samples_s = tuple(round(measurement.wall_s, 4) for measurement in measurements)
        row.wall_s = round(statistics.median(row.wall_samples_s), 4)
        row.cpu_s = round(statistics.median(measurement.cpu_s for measurement in measurements), 4)
        row.engine_cpu_s = round(statistics.median(measurement.engine_cpu_s for measurement in measurements), 4)
        row.engine_rss_mib = round(max(measurement.engine_rss_mib for measurement in measurements), 1)
        row.api_calls = selected_samples[0].api_calls
    return row


def compute_speedups(rows: list[Row]) -> None:
    """Sets each row's speedup. It is a lower bound if the fastest other tool timed out."""
    for row in rows:
        other_rows = [other for other in rows if other is not row and other.status in ("ok", "timeout")]
        if row.status == "ok" and row.wall_s and other_rows:
            fastest_row = min(other_rows, key=lambda other: other.wall_s or 0)
            row.speedup = round((fastest_row.wall_s or 0) / row.wall_s, 2)
            row.speedup_is_lower_bound = fastest_row.status == "timeout"


def measure_workload(name: str, tools: list[Tool], options: argparse.Namespace) -> Iterator[Row]:
    workload = WORKLOADS[name](options.size)
    requested_phases = {"init", "apply", *(options.phase or COMMANDS)}
    phases = [phase for phase in workload.phases if phase in requested_phases]
    samples: dict[tuple[str, Tool], list[Sample]] = {(phase, tool): [] for phase in phases for tool in tools}
    with start_api(workload) as server:
        for run_index in range(options.runs):
            first_index = run_index % len(tools)  # rotates the order of the tools
            for tool in tools[first_index:] + tools[:first_index]:
                for phase, sample in run_phases(tool, workload, phases, server, options):
                    samples[phase, tool].append(sample)
    for phase in phases:
        rows = [summarise_samples(name, workload.object_count, phase, tool, samples[phase, tool]) for tool in tools]
        compute_speedups(rows)
        yield from rows
