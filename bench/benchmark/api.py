"""The API servers that the workloads' providers call."""

from __future__ import annotations

import contextlib
import urllib.error
from collections.abc import Iterator

from testbed.server import Server, start_server

from .workloads import Workload

AWS_SERVICES = ("sts", "iam", "logs", "ecs", "sns", "ssm")


def preload_aws_services(moto: Server) -> None:
    """moto imports a service on its first request, which must not count towards the first tool's time."""
    for service in AWS_SERVICES:
        authorization = f"AWS4-HMAC-SHA256 Credential=test/20200101/us-east-1/{service}/aws4_request"
        with contextlib.suppress(urllib.error.HTTPError):
            moto.send_request("POST", "/", {"Authorization": authorization})


@contextlib.contextmanager
def start_api(workload: Workload) -> Iterator[Server | None]:
    """Runs the server that `workload` needs, if any."""
    match workload.api:
        case "aws":
            with start_server("aws") as moto:
                preload_aws_services(moto)
                yield moto
        case "rest":
            with start_server("rest_api", "--latency=0.1") as server:
                yield server
        case None:
            yield None
