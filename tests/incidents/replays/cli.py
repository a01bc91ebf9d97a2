"""Replays public incidents with the real AWS provider. Run it inside scripts/testbed/offline."""

import argparse
import traceback
from functools import partial

from testbed.environment import find_executable
from testbed.process import create_worker_pool

from .fixture import create_fixture
from .incidents import REPLAYS, Replay

# These variants, one of each incident, also start from a state that OpenTofu wrote.
INHERITED_VARIANTS = ("", "depends-on", "direct-updated")


def run_replay(replay: Replay, tool: str, initial_tool: str) -> bool:
    """Prints the result of `replay`, and returns whether it passed. `initial_tool` runs the first apply."""
    name = replay.name + ("" if initial_tool == tool else ", inherited")
    try:
        with create_fixture(replay.incident, replay.variant, replay.provider_version, tool, initial_tool) as fixture:
            replay.test(fixture)
    except Exception:
        print(f"FAIL {name}\n{traceback.format_exc()}", flush=True)
        return False
    print(f"ok   {name}", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, help="the firma executable to test")
    parser.add_argument("--jobs", type=int, default=6, help="concurrent replays; they are mostly idle (default: 6)")
    parser.add_argument("--all-inherited", action="store_true", help="start every variant from OpenTofu's state too")
    parser.add_argument("filter", nargs="?", default="", help="only replays whose name contains this")
    options = parser.parse_args()

    tool = find_executable(options.tool)
    selected = [replay for replay in REPLAYS if options.filter in replay.name]
    inherited = [replay for replay in selected if options.all_inherited or replay.variant in INHERITED_VARIANTS]
    jobs = [partial(run_replay, replay, tool, tool) for replay in selected]
    jobs += [partial(run_replay, replay, tool, "tofu") for replay in inherited]
    with create_worker_pool(options.jobs) as pool:
        results = list(pool.map(lambda job: job(), jobs))
    print(f"{sum(results)} passed, {results.count(False)} failed")
    return 0 if results and all(results) else 1
