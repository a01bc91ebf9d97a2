"""Tests of the testbed package. Run them inside scripts/testbed/offline."""

import os
import select
import subprocess
import sys
import tempfile
import unittest
import urllib.error
from pathlib import Path

from testbed.process import CommandResult, create_worker_pool, read_stdout, run_command, start_process
from testbed.server import ServerStartError, start_server

TIMEOUT_S = 60


class ProcessTest(unittest.TestCase):
    def create_fifo(self) -> tuple[Path, int]:
        """Returns a FIFO and its read end, which reports end of file when every writer has exited."""
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        path = Path(directory.name, "fifo")
        os.mkfifo(path)
        reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        return path, reader

    def assert_next_read(self, reader: int, expected: bytes) -> None:
        self.assertTrue(select.select([reader], [], [], TIMEOUT_S)[0], "the FIFO is not readable")
        self.assertEqual(os.read(reader, 100), expected)

    def test_run_command_captures_each_stream_and_the_exit_code(self) -> None:
        result = run_command(["sh", "-c", "cat; echo error >&2; exit 3"], input_text="input", timeout_s=TIMEOUT_S)
        self.assertEqual(result, CommandResult(3, "input", "error\n"))

    def test_run_command_reports_a_timeout(self) -> None:
        result = run_command(["sleep", "600"], timeout_s=0.1)
        self.assertEqual(result, CommandResult(None, "", "sleep timed out after 0.1 s"))

    def test_read_stdout_raises_for_a_nonzero_exit_code(self) -> None:
        with self.assertRaisesRegex(subprocess.CalledProcessError, "exit status 4"):
            read_stdout(["sh", "-c", "exit 4"])

    def test_start_process_kills_grandchildren(self) -> None:
        fifo, reader = self.create_fifo()
        with start_process(["sh", "-c", 'exec >"$0"; sleep 600 & echo started; wait', fifo]):
            self.assert_next_read(reader, b"started\n")
        self.assert_next_read(reader, b"")

    def test_an_exception_kills_the_processes_of_a_pool_and_discards_their_results(self) -> None:
        fifo, reader = self.create_fifo()
        with self.assertRaises(ZeroDivisionError), create_worker_pool(1) as pool:
            job = pool.submit(run_command, ["sh", "-c", 'exec >"$0"; echo started; sleep 600', fifo], timeout_s=600)
            self.assert_next_read(reader, b"started\n")
            raise ZeroDivisionError
        self.assert_next_read(reader, b"")
        self.assertIsInstance(job.exception(), KeyboardInterrupt)


class ServerTest(unittest.TestCase):
    def test_servers_get_distinct_ports_and_stop_with_the_block(self) -> None:
        with start_server("rest_api") as first, start_server("rest_api") as second:
            self.assertNotEqual(first.url, second.url)
            self.assertEqual(first.send_request("GET", "/objects"), "{}")
            self.assertEqual((first.count_requests(), second.count_requests()), (1, 0))
        with self.assertRaisesRegex(urllib.error.URLError, "Connection refused"):
            first.send_request("GET", "/objects")

    def test_a_startup_error_contains_the_output_of_the_server(self) -> None:
        with self.assertRaisesRegex(ServerStartError, "(?s)exited with code 2.*invalid float value: 'x'"):
            with start_server("rest_api", "--latency=x"):
                self.fail("the server started")

    def test_a_server_exits_with_its_parent(self) -> None:
        server_command = [sys.executable, "-m", "testbed.servers.rest_api", "0"]
        with start_process(
            ["sh", "-c", '"$@" & read line', "sh", *server_command], stdin=subprocess.PIPE, stderr=subprocess.PIPE
        ) as parent:
            assert parent.stderr
            self.assertIn(b"Running on http://127.0.0.1:", parent.stderr.readline())
            # It returns at the end of stderr, which the server keeps open until it exits.
            self.assertEqual(parent.communicate(b"\n", TIMEOUT_S), (None, b""))


if __name__ == "__main__":
    unittest.main()
