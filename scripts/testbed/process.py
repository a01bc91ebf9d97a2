"""Starts child processes, and kills them on a timeout, an exception or an interrupt."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO

Command = Sequence[str | Path]
Redirection = int | IO[bytes] | None

_running_processes: set[subprocess.Popen[bytes]] = set()
_cancelled = threading.Event()


def kill_process_group(process: subprocess.Popen[bytes]) -> None:
    """Kills `process` and its process group. Does nothing after it was reaped, when its id may be reused."""
    if process.returncode is None:
        # macOS reports EPERM for a group that contains only zombies.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def _raise_if_cancelled() -> None:
    if _cancelled.is_set():
        raise KeyboardInterrupt


@contextlib.contextmanager
def start_process(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: Redirection = subprocess.DEVNULL,
    stdout: Redirection = None,
    stderr: Redirection = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Starts `command` in a new session. If it is still running when the block exits, kills its process group."""
    with subprocess.Popen(
        command, cwd=cwd, env=env, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
    ) as process:
        _running_processes.add(process)
        try:
            _raise_if_cancelled()
            yield process
            # The output of a process that was killed by a cancellation must not be used as a result.
            _raise_if_cancelled()
        finally:
            _running_processes.discard(process)
            kill_process_group(process)


@dataclass(frozen=True)
class CommandResult:
    exit_code: int | None  # None after a timeout; negative if a signal terminated the process
    stdout: str
    stderr: str


def run_command(
    command: Command,
    *,
    timeout_s: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    input_text: str = "",
    merge_stderr: bool = False,
) -> CommandResult:
    """Runs `command` and captures its output. With `merge_stderr`, stdout contains both streams."""
    stderr_target = subprocess.STDOUT if merge_stderr else subprocess.PIPE
    with start_process(
        command, cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr_target
    ) as process:
        try:
            stdout, stderr = process.communicate(input_text.encode(), timeout_s)
        except subprocess.TimeoutExpired:
            return CommandResult(None, "", f"{command[0]} timed out after {timeout_s:g} s")
    return CommandResult(process.returncode, stdout.decode(errors="replace"), (stderr or b"").decode(errors="replace"))


def read_stdout(command: Command, *, cwd: Path | None = None) -> bytes:
    """Runs `command` with the caller's stderr, and returns its stdout. Raises CalledProcessError if it fails."""
    with start_process(command, cwd=cwd, stdout=subprocess.PIPE) as process:
        stdout, _ = process.communicate()
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return stdout


@contextlib.contextmanager
def create_worker_pool(worker_count: int | None) -> Iterator[ThreadPoolExecutor]:
    """Creates a thread pool for jobs. An exception in the block cancels them and kills their processes.

    SIGTERM raises such an exception, because a signal to this process group does not reach other sessions.
    """
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    pool = ThreadPoolExecutor(worker_count)
    try:
        yield pool
    except BaseException:
        _cancelled.set()
        pool.shutdown(wait=False, cancel_futures=True)
        for process in _running_processes.copy():
            kill_process_group(process)
        raise
    finally:
        pool.shutdown()
        _cancelled.clear()
        signal.signal(signal.SIGTERM, previous_handler)
