"""Sends the lines of a file to a shell on a pseudoterminal: `pty_driver.py FILE SHELL [ARGUMENT...]`."""

import os
import pty
import signal
import sys
from pathlib import Path

TIMEOUT_S = 120

child_id, terminal = pty.fork()
if child_id == 0:
    os.execvp(sys.argv[2], sys.argv[2:])
signal.alarm(TIMEOUT_S)
for line in Path(sys.argv[1]).read_text().splitlines():
    # The terminal echoes the marker with its quotes. The shell prints it without them after it has run `line`.
    os.write(terminal, f"{line}\recho LINE''-DONE\r".encode())
    output = b""
    while b"LINE-DONE" not in output:
        output += os.read(terminal, 4096)
os.kill(child_id, signal.SIGKILL)
os.waitpid(child_id, 0)
