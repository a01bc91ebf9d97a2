"""Starts a program of `servers/` on a free loopback port."""

from __future__ import annotations

import contextlib
import re
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from .process import start_process

STARTUP_TIMEOUT_S = 120
REQUEST_TIMEOUT_S = 90


class ServerStartError(RuntimeError):
    """A server exited, or did not listen within STARTUP_TIMEOUT_S."""


@dataclass(frozen=True)
class Server:
    url: str
    log_path: Path

    def send_request(self, method: str, path: str, headers: Mapping[str, str] | None = None) -> str:
        """Sends a request with no body, and returns the response body. Raises HTTPError for an error status."""
        request = urllib.request.Request(self.url + path, headers=dict(headers or {}), method=method)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request, timeout=REQUEST_TIMEOUT_S) as response:
            body: bytes = response.read()
        return body.decode()

    def count_requests(self) -> int:
        """Returns the number of HTTP/1.1 requests in the server's log."""
        return self.log_path.read_bytes().count(b" HTTP/1.1")


@contextlib.contextmanager
def start_server(name: str, *arguments: str | Path) -> Iterator[Server]:
    """Runs `servers/{name}.py` with `arguments` until the block exits."""
    command = [sys.executable, Path(__file__).parent / "servers" / f"{name}.py", *arguments, "0"]
    with (
        tempfile.NamedTemporaryFile(prefix=f"{name}-", suffix=".log") as log,
        start_process(command, stdout=log.file, stderr=log.file) as process,
    ):
        log_path = Path(log.name)
        deadline = time.monotonic() + STARTUP_TIMEOUT_S
        while not (match := re.search(r"Running on (\S+)\n", output := log_path.read_text(errors="replace"))):
            if process.poll() is not None:
                output = log_path.read_text(errors="replace")
                raise ServerStartError(f"The server {name} exited with code {process.returncode}:\n{output}")
            if time.monotonic() > deadline:
                raise ServerStartError(f"The server {name} did not listen within {STARTUP_TIMEOUT_S} s:\n{output}")
            time.sleep(0.02)
        yield Server(match[1], log_path)
