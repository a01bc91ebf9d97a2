"""A server for the http backend. It stores the state at /state, and enforces the lock.

/down starts an outage, and /up ends it. After /logout, writes are redirected to a login page.
/reject?after=N&status=S accepts N more writes, and responds to the rest with status S until /up.
Each account in an Authorization header has its own state, and the account "revoked" gets 401.
"""

import argparse
import base64
import json
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from testbed.serving import LoopbackServer, RequestHandler, parse_server_arguments, run_server


@dataclass
class Backend:
    states: dict[bytes, bytes] = field(default_factory=dict)  # by account
    lock_info: bytes = b""
    mode: str = "/up"
    remaining_write_count: int = 0
    rejection_status: int = 0

    def dispatch_request(
        self, method: str, path: str, query: dict[str, str], body: bytes, account: bytes
    ) -> tuple[int, bytes]:
        """Returns the status and the body of the response."""
        lock_id = json.loads(self.lock_info)["ID"] if self.lock_info else None
        if path == "/login":
            return 200, b"Please log in"
        if path != "/state":
            self.mode = path
            if path == "/reject":
                self.remaining_write_count, self.rejection_status = int(query["after"]), int(query["status"])
        elif account == b"revoked":
            return 401, b""
        elif self.mode == "/down":
            return 503, b""
        elif self.mode == "/logout" and method == "POST":
            return 303, b""
        elif method == "GET":
            return (200, self.states[account]) if account in self.states else (404, b"")
        elif method == "POST":
            if self.mode == "/reject":
                self.remaining_write_count -= 1
                if self.remaining_write_count < 0:
                    return self.rejection_status, b""
            if query.get("ID") != lock_id:
                return 409, b""
            self.states[account] = body
        elif lock_id and (method == "LOCK" or json.loads(body)["ID"] != lock_id):
            return 423, self.lock_info
        else:
            self.lock_info = body if method == "LOCK" else b""
        return 200, b""


backend = Backend()


class Handler(RequestHandler):
    def handle_request(self) -> None:
        body, url = self.read_body(), urlsplit(self.path)
        account = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).split(b":")[0]
        query = dict(parse_qsl(url.query))
        status, response_body = backend.dispatch_request(self.command, url.path, query, body, account)
        self.write_response(status, response_body, {"Location": "/login"} if status == 303 else None)

    do_GET = do_POST = do_LOCK = do_UNLOCK = handle_request


def create_tls_context(certificate_stem: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate_stem.with_suffix(".crt"), certificate_stem.with_suffix(".key"))
    context.load_verify_locations(certificate_stem.with_name("root.crt"))
    context.verify_mode, context.maximum_version = ssl.CERT_REQUIRED, ssl.TLSVersion.TLSv1_2
    return context


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "certificate",
        nargs="?",
        type=Path,
        help="a file from certificates.py, without its extension; enables TLS 1.2 and requires a client certificate",
    )
    options = parse_server_arguments(parser)
    tls_context = create_tls_context(options.certificate) if options.certificate else None
    run_server(LoopbackServer(options.port, Handler, tls_context))


if __name__ == "__main__":
    main()
