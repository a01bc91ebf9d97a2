"""A provider and module registry, over HTTPS.

It lists the contents of DIRECTORY/files, and serves those files from a second port, which a client
treats as another host:

    providers/NAMESPACE/NAME/VERSION/OS_ARCH.zip
    modules/NAMESPACE/NAME/SYSTEM/VERSION      contains the module's source address

Any other PATH is served as a static file or, if PATH.source exists, refers to the address in that file.
If DIRECTORY/token exists, requests need that token. Each word in DIRECTORY/faults injects a fault.
The certificate is written to DIRECTORY/certificate.pem, and each request is logged to DIRECTORY/log.
"""

import argparse
import base64
import functools
import hashlib
import json
import ssl
import threading
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from testbed import certificates
from testbed.openpgp import SigningKey
from testbed.serving import JSON_HEADERS, LoopbackServer, RequestHandler, get_url, parse_server_arguments, run_server

SIGNING_KEY = SigningKey()
SERVICES = {
    "providers.v1": "/v1/providers/",
    "modules.v1": "/v1/modules",
    "login.v1": {"client": "cli", "authz": "/authorize", "token": "/token"},
}
# Concurrent first requests must not each read a large archive.
hash_lock = threading.Lock()
code_challenges: set[str] = set()
injected_faults: set[tuple[str, str]] = set()  # fault name and request path


@functools.cache
def hash_archive(archive: Path, _modification_time_ns: int) -> str:
    return hashlib.sha256(archive.read_bytes()).hexdigest()


def compute_checksums(release_directory: Path) -> dict[str, str]:
    archives = sorted(release_directory.glob("*.zip"))
    with hash_lock:
        checksums = {archive.name: hash_archive(archive, archive.stat().st_mtime_ns) for archive in archives}
    return checksums | {"manifest.json": hashlib.sha256(b"{}").hexdigest()}


def format_checksums(release_directory: Path) -> bytes:
    return "".join(f"{checksum}  {name}\n" for name, checksum in compute_checksums(release_directory).items()).encode()


def list_versions(package_directory: Path) -> list[dict[str, str]]:
    return [{"version": release.name} for release in package_directory.glob("*")]


class Handler(RequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    directory: Path
    storage_server: LoopbackServer

    def get_file_path(self, *segments: str) -> Path:
        return self.directory.joinpath("files", *segments)

    def read_setting(self, name: str) -> str:
        path = self.directory / name
        return path.read_text() if path.exists() else ""

    def has_fault(self, name: str) -> bool:
        return name in self.read_setting("faults").split()

    def consume_fault(self, name: str) -> bool:
        """Returns True once for each request path while the fault `name` is enabled."""
        is_pending = self.has_fault(name) and (name, self.path) not in injected_faults
        if is_pending:
            injected_faults.add((name, self.path))
        return is_pending

    def write_json(self, status: int, value: object) -> None:
        self.write_response(status, json.dumps(value).encode(), JSON_HEADERS)

    def do_GET(self) -> None:
        url, authorization = urlsplit(self.path), self.headers.get("Authorization", "-")
        host = "storage" if self.server is self.storage_server else "registry"
        with (self.directory / "log").open("a") as log:
            log.write(f"{host} {self.command} {self.path} {authorization}\n")
        segments = url.path.split("/")[1:]
        if self.consume_fault("busy-once"):
            return self.write_response(503, headers={"Retry-After": "0"})
        if self.server is self.storage_server:
            return self.serve_file(self.get_file_path(*segments))
        match segments:
            case [".well-known", "terraform.json"]:
                self.write_json(200, SERVICES)
            case ["authorize"]:
                self.authorize_client(dict(parse_qsl(url.query)))
            case ["v1" | "mirror", *_] if self.read_setting("token") not in ("", authorization[len("Bearer ") :]):
                self.write_json(401, {"errors": ["expired"]})
            case ["v1", "providers", namespace, name, "versions"]:
                versions = list_versions(self.get_file_path("providers", namespace, name))
                self.write_json(200 if versions else 404, {"versions": versions})
            case ["v1", "providers", namespace, name, version, "download", system, architecture]:
                self.serve_package_metadata(f"providers/{namespace}/{name}/{version}", system, architecture)
            case ["v1", "modules", *module, "versions"]:
                versions = list_versions(self.get_file_path("modules", *module))
                self.write_json(200 if versions else 404, {"modules": [{"versions": versions}]})
            case ["v1", "modules", *release, "download"]:
                source = self.get_file_path("modules", *release).read_text()
                if self.has_fault("header-only"):
                    self.write_response(204, headers={"X-Terraform-Get": source})
                else:
                    self.write_json(200, {"location": source})
            case ["mirror", *_]:
                self.serve_file(self.get_file_path(*segments))
            case _:
                self.write_response(302, headers={"Location": get_url(self.storage_server) + self.path})

    do_HEAD = do_GET

    def serve_package_metadata(self, release: str, system: str, architecture: str) -> None:
        name = f"{system}_{architecture}.zip"
        if not self.get_file_path(release, name).exists():
            return self.write_response(404)
        keys = [{"key_id": SIGNING_KEY.id.hex().upper(), "ascii_armor": SIGNING_KEY.armor}]
        metadata = {
            "protocols": ["4.0" if self.has_fault("old-protocol") else "5.0"],
            "os": system,
            "arch": architecture,
            "filename": name,
            "download_url": f"/{release}/{name}",
            "shasums_url": f"/{release}/SHA256SUMS",
            "shasums_signature_url": f"/{release}/SHA256SUMS.sig",
            "shasum": "0" * 64 if self.has_fault("unlisted") else compute_checksums(self.get_file_path(release))[name],
            "signing_keys": {"gpg_public_keys": [] if self.has_fault("no-keys") else keys},
        }
        self.write_json(200, metadata)

    def serve_file(self, path: Path) -> None:
        source_path = path.with_name(path.name + ".source")
        if path.name == "SHA256SUMS":
            self.write_response(200, format_checksums(path.parent))
        elif path.name == "SHA256SUMS.sig":
            key = SigningKey() if self.has_fault("stranger") else SIGNING_KEY
            signed_data = b"other" if self.has_fault("signature") else format_checksums(path.parent)
            self.write_response(200, key.sign(signed_data))
        elif source_path.exists():
            self.write_response(200, headers={"X-Terraform-Get": source_path.read_text()})
        elif path.is_file():
            body = path.read_bytes() + (b"!" if self.has_fault("checksum") else b"")
            headers = {"Content-Length": str(len(body))} | (JSON_HEADERS if self.path.endswith(".json") else {})
            is_archive_download = self.command == "GET" and self.path.endswith(".zip")
            if is_archive_download and (self.has_fault("cut") or self.consume_fault("cut-once")):
                body, self.close_connection = body[: len(body) // 2], True
            self.write_response(200, body, headers)
        else:
            self.write_response(404)

    def authorize_client(self, query: dict[str, str]) -> None:
        code_challenges.add(query["code_challenge"])
        redirect_query = urlencode({"code": "granted", "state": query["state"]})
        self.write_response(302, headers={"Location": f"{query['redirect_uri']}?{redirect_query}"})

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.read_body().decode()))
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        if form["code"] == "granted" and challenge.decode().rstrip("=") in code_challenges:
            self.write_json(200, {"access_token": self.read_setting("token"), "token_type": "bearer"})
        else:
            self.write_json(400, {"error": "invalid_grant"})


def create_tls_context(directory: Path) -> ssl.SSLContext:
    """Uses a self-signed CA certificate as the server certificate, as `openssl req -x509` creates them."""
    paths = directory / "certificate.pem", directory / "key.pem"
    certificates.issue_certificate("registry", None, certificates.LOOPBACK_ADDRESS, certificates.CA).write_files(*paths)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*paths)
    return context


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    options = parse_server_arguments(parser)
    tls_context = create_tls_context(options.directory)
    Handler.directory = options.directory
    # It binds first, so that the storage server cannot be assigned its port.
    registry_server = LoopbackServer(options.port, Handler, tls_context)
    Handler.storage_server = LoopbackServer(0, Handler, tls_context)
    threading.Thread(target=Handler.storage_server.serve_forever, daemon=True).start()
    run_server(registry_server)


if __name__ == "__main__":
    main()
