"""Enables the loopback interface of a new network namespace, then runs its arguments as a command.

`ip link set lo up` does the same, but iproute2 is not installed on every machine.
"""

import fcntl
import os
import signal
import socket
import struct
import sys

SIOCSIFFLAGS = 0x8914
IFF_UP = 0x1

with socket.socket() as control_socket:
    fcntl.ioctl(control_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
# Python ignores these signals, and the command would inherit that.
for signal_number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(signal_number, signal.SIG_DFL)
os.execvp(sys.argv[1], sys.argv[1:])
