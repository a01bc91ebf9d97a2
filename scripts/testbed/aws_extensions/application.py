"""The WSGI middleware of `servers/aws.py --extended`.

It adds to moto: CloudHSM v2, MSK, and EC2's rules for network interfaces and security groups.
One account, one region, and every operation completes at once. It follows the AWS API models,
and has not been compared with live AWS.

Control routes respond in plain text, one sorted line per object:

    GET  /_control/hsms                    HSM_ID ENI_ID
    POST /_control/hsms/HSM_ID/swap        the successor's id; it keeps the ENI, as on AWS
    GET  /_control/instances               INSTANCE_ID IMAGE_ID ENI_ID (except terminated ones)
    GET  /_control/instances/ID/groups     SECURITY_GROUP_NAME
    GET  /_control/targets                 INSTANCE_ID (registered in a target group)
    GET  /_control/kafka-clusters          CLUSTER_ARN
    GET  /_control/calls                   SERVICE:ACTION COUNT (mutating calls, including rejected ones)
    DELETE /_control/calls                 resets those counts to zero
"""

from __future__ import annotations

import io
import json
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from werkzeug.exceptions import HTTPException, NotFound
from werkzeug.wrappers import Request, Response

from .cloudhsm import CloudHsm
from .common import EC2, ELB, AwsError, Json
from .kafka import Kafka
from .network_interfaces import reject_interface_in_use, synchronize_interfaces


def create_json_response(body: Json, status: int = 200) -> Response:
    return Response(json.dumps(body), status, content_type="application/json")


def to_snake_case(action: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", action).lower()


class ExtendedAws:
    """The WSGI application. It serves one request at a time."""

    def __init__(self, moto_application: Callable[..., Iterable[bytes]]) -> None:
        self._moto = moto_application
        self._hsm, self._kafka = CloudHsm(), Kafka()
        self._call_counts: Counter[str] = Counter()
        self._lock = threading.Lock()

    def __call__(self, environ: Json, start_response: Callable[..., Any]) -> Iterable[bytes]:
        request = Request(environ)
        with self._lock:
            try:
                if request.path.startswith("/_control/"):
                    response = Response(f"{line}\n" for line in sorted(self._handle_control_request(request)))
                else:
                    response = self._handle_aws_request(request)
            except AwsError as error:
                response = create_json_response({"__type": error.code, "message": str(error)}, error.status)
                response.headers["X-Amzn-ErrorType"] = error.code
            except HTTPException as error:
                return error(environ, start_response)
        return response(environ, start_response)

    def _handle_control_request(self, request: Request) -> list[str]:
        match request.method, *request.path.split("/")[2:]:
            case "GET", "hsms":
                return [f"{hsm['HsmId']} {hsm['EniId']}" for hsm in self._hsm.list_hsms()]
            case "POST", "hsms", hsm_id, "swap":
                return [self._hsm.swap_hsm(hsm_id)]
            case "GET", "instances":
                live_instances = (instance for instance in EC2.all_instances() if instance.state != "terminated")
                return [f"{instance.id} {instance.image_id} {instance.nics[0].id}" for instance in live_instances]
            case "GET", "instances", instance_id, "groups":
                return [group.name for group in EC2.get_instance(instance_id).security_groups]
            case "GET", "targets":
                return [target for group in ELB.target_groups.values() for target in group.targets]
            case "GET", "kafka-clusters":
                return list(self._kafka.clusters)
            case "GET", "calls":
                return [f"{action} {count}" for action, count in self._call_counts.items()]
            case "DELETE", "calls":
                self._call_counts.clear()
                return []
        raise NotFound()

    def _handle_aws_request(self, request: Request) -> Response:
        body = request.get_data()
        scope = re.search(r"/([\w-]+)/aws4_request", request.headers.get("Authorization", ""))
        service = scope[1] if scope else "unsigned"
        arguments: Json = {}
        if service == "kafka":
            action, path_arguments = Kafka.ROUTES.bind_to_environ(request.environ).match()
            arguments.update(path_arguments)
        else:
            target = request.headers.get("X-Amz-Target", "").rpartition(".")[2]
            action = target or request.values.get("Action") or request.method
        if not action.startswith(("Describe", "Get", "List", "GET", "HEAD")):
            self._call_counts[f"{service}:{action}"] += 1

        if backend := {"cloudhsm": self._hsm, "kafka": self._kafka}.get(service):
            handler = getattr(backend, to_snake_case(action), None)
            if handler is None:
                raise AwsError("UnknownOperationException", f"{action} is not emulated.")
            return create_json_response(handler(json.loads(body or "{}") | arguments))

        if action == "RunInstances" and (error_response := reject_interface_in_use(request)):
            return error_response
        request.environ["wsgi.input"] = io.BytesIO(body)
        response = Response.from_app(self._moto, request.environ, buffered=True)
        if service == "ec2":
            synchronize_interfaces(action)
        return response
