"""Compares a tool with OpenTofu on generated expressions, and on configurations with a series of edits."""

from __future__ import annotations

import argparse
import os
import time
from collections.abc import Iterator
from functools import partial

from testbed.environment import find_executable
from testbed.process import CommandResult, create_worker_pool

from ..case_format import parse_scenario
from ..exact_json import JsonObject, describe_differences
from ..results import format_excerpt
from ..sandbox import Sandbox, create_sandbox
from ..scenario_runner import ScenarioRunner
from ..settings import Settings
from . import known_opentofu_bugs
from .edits import generate_scenario
from .expressions import compare_expressions

BATCH_SIZE = 200
EDIT_ROUND_COUNT = 4
TIMEOUT_S = 120


def observe_steps(sandbox: Sandbox, tool: str, seed: int) -> Iterator[tuple[JsonObject, CommandResult]]:
    """Yields the observation of each step, with a full snapshot as its "changed" field."""
    runner = ScenarioRunner(sandbox, tool)
    for _, observation, result in runner.run_steps(parse_scenario(generate_scenario(seed, EDIT_ROUND_COUNT))):
        yield observation | {"changed": runner.masker.mask_value(runner.take_snapshot())}, result


def compare_scenario(seed: int, reference: Settings, tested: Settings) -> list[list[str]]:
    with create_sandbox(TIMEOUT_S) as reference_sandbox, create_sandbox(TIMEOUT_S) as tested_sandbox:
        step_pairs = zip(
            observe_steps(reference_sandbox, reference.tool, seed),
            observe_steps(tested_sandbox, tested.tool, seed),
            strict=True,
        )
        previous: tuple[str, CommandResult] | None = None
        for number, ((expected, reference_result), (actual, result)) in enumerate(step_pairs, 1):
            known_opentofu_bugs.normalize_ignored_sensitive_paths(expected, actual, reference_sandbox.working_directory)
            mismatches = list(describe_differences(expected, actual))
            if result.exit_code == 0 and known_opentofu_bugs.rejects_valid_configuration(reference_result):
                break
            if result.exit_code == 0 and known_opentofu_bugs.destroys_movable_module(
                expected, actual, reference_sandbox.working_directory
            ):
                break
            if (
                mismatches
                and result.exit_code == 0
                and previous
                and known_opentofu_bugs.applies_partial_targeted_plan(*previous, reference_result)
            ):
                break
            if mismatches and known_opentofu_bugs.omits_triggered_replacement(result):
                break
            previous = expected["step"], reference_result
            if mismatches:
                return [
                    [
                        f"step {number}: $ {expected['step']}",
                        *mismatches[:6],
                        *format_excerpt(reference_result.stderr + result.stderr, 6),
                    ]
                ]
            if reference_result.exit_code != 0:  # The later edits depend on this one, which was not applied.
                break
    return []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default="firma", help="the program under test")
    parser.add_argument("--seed", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--batches", type=int, default=0, help=f"the number of batches of {BATCH_SIZE} expressions")
    parser.add_argument(
        "--configurations",
        type=int,
        default=0,
        help=f"the number of cases with {EDIT_ROUND_COUNT} rounds of edits each",
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="the number of concurrent cases")
    parser.add_argument("--print", action="store_true", help="only print the seed's configuration, as a .case file")
    options = parser.parse_args()
    if options.print:
        print(generate_scenario(options.seed, EDIT_ROUND_COUNT), end="")
        return 0
    if options.batches + options.configurations == 0:
        parser.error("--batches or --configurations is required")
    reference, tested = (
        Settings(find_executable(name), TIMEOUT_S, None, "any", False) for name in ("tofu", options.tool)
    )

    jobs = {
        f"expressions, seed {seed}": partial(compare_expressions, seed, BATCH_SIZE, reference, tested)
        for seed in range(options.seed, options.seed + options.batches)
    } | {
        f"configuration, seed {seed}": partial(compare_scenario, seed, reference, tested)
        for seed in range(options.seed, options.seed + options.configurations)
    }
    start_time, mismatch_count = time.monotonic(), 0
    with create_worker_pool(options.jobs) as pool:
        for name, mismatches in zip(jobs, pool.map(lambda job: job(), jobs.values()), strict=True):
            mismatch_count += len(mismatches)
            for lines in mismatches:
                print(f"FAIL {name}", *(line[:400] for line in lines), sep="\n     ", flush=True)
    size = f"{options.batches * BATCH_SIZE} expressions and {options.configurations} configurations"
    print(f"{size} in {time.monotonic() - start_time:.0f} s: {mismatch_count} differences")
    return 1 if mismatch_count else 0
