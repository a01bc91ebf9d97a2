"""A mock of every source of AWS credentials, and of a bucket whose state names the caller's access key.

Each access key id describes how it was obtained, and its secret key is the id with the prefix "s".
Signatures are verified with botocore, because moto does not verify them.
"""

import argparse
import hashlib
import json
import re
import threading
from collections.abc import Mapping
from urllib.parse import parse_qsl, urlsplit

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from testbed.serving import LoopbackServer, RequestHandler, parse_server_arguments, run_server

EXPIRATION = "2999-01-01T00:00:00Z"
AUTHORIZATION = re.compile(r"Credential=(.*?)/\d+/(.*?)/(.*?)/.*SignedHeaders=(.*?), *Signature=(\w+)")


def create_credentials(key_id: str, token_field: str = "Token") -> dict[str, str]:
    return {"AccessKeyId": key_id, "SecretAccessKey": "s" + key_id, token_field: "t", "Expiration": EXPIRATION}


def format_xml(node: object) -> str:
    if isinstance(node, dict):
        return "".join(f"<{tag}>{format_xml(child)}</{tag}>" for tag, child in node.items())
    return str(node)


class Handler(RequestHandler):
    has_rejected_stale_key = threading.Event()
    has_failed_renewal = threading.Event()

    def verify_signature(self, body: bytes) -> str:
        """Returns the access key id that signed the request. Raises ValueError if the signature is invalid."""
        match = AUTHORIZATION.search(self.headers["Authorization"])
        if match is None:
            raise ValueError("the Authorization header is not in Signature Version 4 format")
        key_id, region, service, header_names, signature = match.groups()
        headers = {name: self.headers[name] for name in header_names.split(";")}
        request = AWSRequest(self.command, f"http://{self.headers['Host']}{self.path}", headers)
        request.context["timestamp"] = headers["x-amz-date"]
        signer = S3SigV4Auth(Credentials(key_id, "s" + key_id), service, region)
        if headers["x-amz-content-sha256"] != hashlib.sha256(body).hexdigest():
            raise ValueError("x-amz-content-sha256 does not match the request body")
        if signature != signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request):
            raise ValueError(f"the signature of access key {key_id} is invalid")
        return key_id

    def handle_sts_request(self, body: bytes) -> str:
        form = dict(parse_qsl(body.decode()))
        action = form["Action"]
        caller = form.get("WebIdentityToken") or self.verify_signature(body)
        key_id = "-".join(filter(None, (form.get("RoleArn"), form.get("ExternalId"), "by", caller)))
        result = {"Account": "42", "Credentials": create_credentials(key_id, "SessionToken")}
        return format_xml({f"{action}Response": {f"{action}Result": result}})

    def get_expiring_credentials(self) -> dict[str, str]:
        """Returns the key "stale" until it is rejected, then one invalid response, then the key "fresh"."""
        if not self.has_rejected_stale_key.is_set():
            return create_credentials("stale")
        if not self.has_failed_renewal.is_set():
            self.has_failed_renewal.set()
            return {}
        return create_credentials("fresh")

    def dispatch_request(self, path: str, body: bytes) -> str | Mapping[str, object]:
        if path == "/":
            return self.handle_sts_request(body)
        if path == "/token":
            return {"accessToken": "renewed", "expiresIn": 3600, "tokenType": "Bearer"}
        if path == "/federation/credentials":
            key_id = "sso-" + self.headers["x-amz-sso_bearer_token"]
            role = {"accessKeyId": key_id, "secretAccessKey": "s" + key_id, "sessionToken": "t", "expiration": 2**44}
            return {"roleCredentials": role}
        if path == "/container":
            return create_credentials("container-" + self.headers["Authorization"])
        if path == "/expiring":
            return self.get_expiring_credentials()
        if path == "/latest/api/token" or path.endswith("/security-credentials/"):
            return "instance"
        if path.startswith("/latest/"):
            return {"Code": "Success", **create_credentials(self.headers["x-aws-ec2-metadata-token"])}
        key_id = self.verify_signature(body)
        if "list-type" in self.path:
            return format_xml({"ListBucketResult": {"IsTruncated": "false"}})
        return {"version": 4, "outputs": {"caller": {"type": "string", "value": key_id}}}

    def handle_request(self) -> None:
        status, response = 200, self.dispatch_request(urlsplit(self.path).path, self.read_body())
        if "Credential=stale/" in self.headers.get("Authorization", ""):
            self.has_rejected_stale_key.set()
            status, response = 400, format_xml({"Error": {"Code": "ExpiredToken"}})
        self.write_response(status, (response if isinstance(response, str) else json.dumps(response)).encode())

    do_GET = do_PUT = do_POST = handle_request


if __name__ == "__main__":
    run_server(LoopbackServer(parse_server_arguments(argparse.ArgumentParser(description=__doc__)).port, Handler))
