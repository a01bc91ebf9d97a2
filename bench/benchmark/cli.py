"""Times Terraform-compatible tools side by side. docs/performance.md has the method."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict

from testbed.environment import find_executable
from testbed.measurement import prepare_measurements

from .measure import COMMANDS, Row, Tool, measure_workload
from .workloads import WORKLOADS

ROW_FORMAT = "{:<10} {:>7} {:<8} {:<{width}} {:>9} {:>9} {:>12} {:>10} {:>9} {:>8}"
KEY_HEADINGS = ("workload", "objects", "phase", "tool")
METRIC_HEADINGS = ("wall s", "cpu s", "engine cpu s", "engine MiB", "api calls", "speedup")


def format_row(row: Row, width: int, timeout_s: float) -> str:
    key_columns = (row.workload, row.objects, row.phase, row.tool)
    if row.status in ("wrong", "skipped"):
        line = ROW_FORMAT.format(*key_columns, row.status, *[""] * 5, width=width)
        return f"{line.rstrip()}  {row.note}".rstrip()
    bound_prefix = ">" if row.status == "timeout" else ""
    return ROW_FORMAT.format(
        *key_columns,
        f">{timeout_s:g} s" if bound_prefix else f"{row.wall_s:.3f}",
        f"{bound_prefix}{row.cpu_s:.2f}",
        f"{bound_prefix}{row.engine_cpu_s:.2f}",
        f"{bound_prefix}{row.engine_rss_mib:.0f}",
        "-" if row.api_calls is None else row.api_calls,
        "-" if row.speedup is None else f"{'>' * row.speedup_is_lower_bound}{row.speedup:.2f}x",
        width=width,
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--tool", action="append", required=True, help="a name on PATH or a path; repeatable")
    add("--size", type=int, default=1000, help="objects in each workload that scales (1000)")
    add("--runs", type=int, default=3, help="runs to take the median of (3)")
    add("--timeout", type=float, default=180, help="timeout of each command, in seconds (180)")
    add("--phase", action="append", choices=list(COMMANDS), help="only init, apply and these")
    add("--cold", action="store_true", help="give each command an empty cache")
    add("--json", action="store_true", help="print a JSON array instead of a table")
    add("workloads", nargs="*", metavar="workload", help=f"{', '.join(WORKLOADS)} (all)")
    options = parser.parse_intermixed_args()
    if unknown_workloads := set(options.workloads) - set(WORKLOADS):
        parser.error(f"unknown workload: {', '.join(sorted(unknown_workloads))}")
    if min(options.size, options.runs, options.timeout) <= 0:
        parser.error("--size, --runs and --timeout must be positive")
    return options


def main() -> int:
    options = parse_arguments()
    tools = [Tool(name, find_executable(name)) for name in dict.fromkeys(options.tool)]
    prepare_measurements()
    width = max(len("tool"), *(len(tool.name) for tool in tools))
    if not options.json:
        print(ROW_FORMAT.format(*KEY_HEADINGS, *METRIC_HEADINGS, width=width))
    rows = []
    for name in options.workloads or WORKLOADS:
        for row in measure_workload(name, tools, options):
            rows.append(row)
            if not options.json:
                print(format_row(row, width, options.timeout), flush=True)
    if options.json:
        print(json.dumps([asdict(row) for row in rows], indent=2))
    return int(any(row.status == "wrong" for row in rows))
