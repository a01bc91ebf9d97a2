"""Runs a command, and measures its time and memory through /proc. Linux only."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import os
import resource
import select
import shutil
import signal
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from .process import Command, kill_process_group, start_process

_MAX_DATA_BYTES = 4 << 30
_PR_SET_CHILD_SUBREAPER = 36
_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")


def prepare_measurements() -> None:
    """Limits the memory of child processes, and makes this process the subreaper of their orphans."""
    # RLIMIT_DATA, not RLIMIT_AS: Go programs reserve far more address space than they use.
    hard_limit = resource.getrlimit(resource.RLIMIT_DATA)[1]
    limit = _MAX_DATA_BYTES if hard_limit == resource.RLIM_INFINITY else min(hard_limit, _MAX_DATA_BYTES)
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # A shell starts background jobs with SIGINT ignored, and child processes would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # A killed provider does not remove its socket from the temporary directory.
    os.environ["TMPDIR"] = tempfile.mkdtemp(prefix="bench-")
    atexit.register(shutil.rmtree, os.environ["TMPDIR"], ignore_errors=True)


@dataclass(frozen=True)
class Measurement:
    exit_code: int  # negative if a signal terminated the process
    timed_out: bool
    stdout: str
    stderr: str
    wall_s: float
    cpu_s: float  # of the whole process tree
    engine_cpu_s: float  # of the command's own process
    engine_rss_mib: float


def _read_stat_fields(pid: int) -> list[str]:
    """Returns the fields of /proc/PID/stat that follow the name: state, parent, group, session, and so on."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def _read_cpu_time_s(pid: int) -> float:
    return sum(map(int, _read_stat_fields(pid)[11:13])) / _TICKS_PER_SECOND


def _read_peak_rss_mib(pid: int) -> float:
    for line in Path(f"/proc/{pid}/status").read_text().splitlines():
        if line.startswith("VmHWM:"):
            return int(line.split()[1]) / 1024
    return 0.0


def _find_descendants(leader_pid: int) -> list[int]:
    """Returns the direct children of `leader_pid`, and the other processes in its session."""
    descendants = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            _, parent, _, session, *_ = _read_stat_fields(pid)
            if pid != leader_pid and leader_pid in (int(parent), int(session)):
                descendants.append(pid)
    return descendants


def _reap_orphans(leader_pid: int) -> float:
    """Kills and reaps the descendants of `leader_pid`, and returns their CPU time in seconds."""
    cpu_s = 0.0
    while orphans := _find_descendants(leader_pid):
        for pid in orphans:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                usage = os.wait4(pid, 0)[2]
                cpu_s += usage.ru_utime + usage.ru_stime
    return cpu_s


def _sample_until_exit(pid: int, deadline: float) -> tuple[bool, float]:
    """Waits for `pid` without reaping it. Returns whether `deadline` passed first, and the peak RSS in MiB."""
    pidfd = os.pidfd_open(pid)
    try:
        timed_out, rss_mib, poll_interval_s = False, 0.0, 0.0005
        while not timed_out and not select.select([pidfd], [], [], poll_interval_s)[0]:
            rss_mib = max(rss_mib, _read_peak_rss_mib(pid))
            poll_interval_s = min(poll_interval_s * 1.1, 0.02)
            timed_out = time.perf_counter() > deadline
        return timed_out, rss_mib
    finally:
        os.close(pidfd)


def measure_command(command: Command, *, cwd: Path, timeout_s: float) -> Measurement:
    """Runs `command`, and kills all its descendants afterwards. Requires `prepare_measurements`."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start_time = time.perf_counter()
        with start_process(command, cwd=cwd, stdout=stdout, stderr=stderr) as process:
            timed_out, rss_mib = _sample_until_exit(process.pid, start_time + timeout_s)
            wall_s = time.perf_counter() - start_time
            kill_process_group(process)
            # The final CPU time of the process alone is readable only while it is a zombie.
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            engine_cpu_s = _read_cpu_time_s(process.pid)
            orphan_cpu_s = _reap_orphans(process.pid)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        return Measurement(
            exit_code=process.returncode,
            timed_out=timed_out,
            stdout=stdout.read().decode(errors="replace"),
            stderr=stderr.read().decode(errors="replace"),
            wall_s=wall_s,
            cpu_s=orphan_cpu_s + usage.ru_utime + usage.ru_stime,
            engine_cpu_s=engine_cpu_s,
            engine_rss_mib=rss_mib,
        )
