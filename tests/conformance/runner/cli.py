"""Black-box conformance suite: compares a tool with recordings of OpenTofu and Terraform."""

from __future__ import annotations

import argparse
import os
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from testbed.environment import find_executable
from testbed.process import create_worker_pool, run_command

from .expressions import run_expressions
from .results import Result
from .scenarios import run_scenario
from .settings import Settings

SUITE_DIRECTORY = Path(__file__).resolve().parent.parent
REFERENCES = {"OpenTofu v1.11.5": "tofu", "Terraform v1.15.5": "terraform"}


def collect_jobs(selectors: list[str], settings: Settings) -> list[Callable[[], list[Result]]]:
    roots = [Path(item).resolve() for item in selectors if Path(item).exists()] or [SUITE_DIRECTORY]
    filters = [item for item in selectors if not Path(item).exists()]

    def matches_filters(name: str) -> bool:
        return not filters or any(name.endswith(text) if ":" in text else text in name for text in filters)

    jobs: list[Callable[[], list[Result]]] = []
    for path in sorted({path for root in roots for path in [root, *root.rglob("*")]}):
        if path.suffix == ".exprs":
            jobs.append(partial(run_expressions, path, settings, matches_filters))
        elif path.suffix == ".case" and matches_filters(f"scenarios/{path.parent.name}/{path.stem}"):
            jobs.append(partial(run_scenario, path, settings))
    return jobs


def identify_reference(tool: str) -> str | None:
    """Returns which reference `tool` is, or None for any other program."""
    version_line = run_command([tool, "version"], timeout_s=60).stdout.split("\n")[0]
    return REFERENCES.get(version_line)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, help="the program under test")
    parser.add_argument(
        "--record",
        action="store_true",
        help="record from a reference tool; for the other reference's cases, mark whether it agrees",
    )
    parser.add_argument(
        "--annotate",
        action="store_true",
        help='rewrite the "> error:" and "> differs:" lines of the selected cases from the actual results',
    )
    parser.add_argument(
        "--follows",
        choices=["tofu", "terraform", "any"],
        default="tofu",
        help="run the cases that this reference passes (default: tofu)",
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="the number of concurrent cases")
    parser.add_argument("--timeout", type=float, default=60, help="timeout of each command, in seconds (default: 60)")
    parser.add_argument("--verbose", "-v", action="store_true", help="show passing cases too")
    parser.add_argument(
        "selectors", nargs="*", metavar="PATH_OR_NAME", help="case files, directories or parts of names"
    )
    options = parser.parse_intermixed_args()

    tool = find_executable(options.tool)
    reference = identify_reference(tool)
    if options.record and reference is None:
        parser.error(f"--record requires {' or '.join(REFERENCES)}")
    if options.annotate and reference is not None:
        parser.error("--annotate requires firma as --tool")
    settings = Settings(
        tool,
        options.timeout,
        reference if options.record else None,
        options.follows,
        options.verbose,
        uses_annotations=reference is None,
        updates_annotations=options.annotate,
    )

    start_time = time.monotonic()
    total_counts: Counter[str] = Counter()
    passed_counts: Counter[str] = Counter()
    with create_worker_pool(options.jobs) as pool:
        for results in pool.map(lambda job: job(), collect_jobs(options.selectors, settings)):
            for result in results:
                total_counts[result.area] += 1
                passed_counts[result.area] += not result.problems
                if result.problems or settings.verbose:
                    lines = [line[:400] for line in result.problems or result.notes]
                    print(
                        "FAIL " + result.name if result.problems else "ok   " + result.name,
                        *lines,
                        sep="\n     ",
                        flush=True,
                    )
    print()
    for area in sorted(total_counts):
        print(f"{area:<32}{passed_counts[area]:>5} / {total_counts[area]}")
    failed_count = total_counts.total() - passed_counts.total()
    print(f"\n{time.monotonic() - start_time:.0f} s")
    print(f"{passed_counts.total()} passed, {failed_count} failed")
    return 1 if failed_count or not total_counts else 0
