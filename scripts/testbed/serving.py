"""The code that the programs of `servers/` share: arguments, the listening socket and responses."""

from __future__ import annotations

import argparse
import os
import ssl
import sys
import threading
import time
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, HTTPServer, ThreadingHTTPServer

HOST = "127.0.0.1"
JSON_HEADERS = {"Content-Type": "application/json"}
_INITIAL_PARENT_ID = os.getppid()


class RequestHandler(BaseHTTPRequestHandler):
    def read_body(self) -> bytes:
        """Returns the request body. Raises ConnectionError if it is shorter than its Content-Length."""
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionError(f"the request body has {len(body)} of {length} bytes")
        return body

    def write_response(self, status: int, body: bytes = b"", headers: Mapping[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body)), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


class LoopbackServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port: int, handler: type[RequestHandler], tls_context: ssl.SSLContext | None = None) -> None:
        super().__init__((HOST, port), handler)
        if tls_context:
            self.socket = tls_context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)


def parse_server_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Adds the port as the last argument of `parser`, and parses the command line."""
    parser.add_argument("port", type=int, help="the loopback port; 0 selects a free one")
    return parser.parse_args()


def get_url(server: HTTPServer) -> str:
    scheme = "https" if isinstance(server.socket, ssl.SSLSocket) else "http"
    return f"{scheme}://{HOST}:{server.server_port}"


def run_server(server: HTTPServer) -> None:
    """Prints the URL to stderr, and serves requests until this process is killed or its parent exits."""
    print(f"Running on {get_url(server)}", file=sys.stderr, flush=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    while os.getppid() == _INITIAL_PARENT_ID:
        time.sleep(0.5)
