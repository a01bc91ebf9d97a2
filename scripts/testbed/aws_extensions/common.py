"""The account, region, moto backends and error type that the emulated services share."""

from __future__ import annotations

from typing import Any

from moto.core.models import DEFAULT_ACCOUNT_ID
from moto.ec2.models import ec2_backends
from moto.elbv2.models import elbv2_backends

ACCOUNT_ID = DEFAULT_ACCOUNT_ID
REGION = "us-east-1"
EC2 = ec2_backends[ACCOUNT_ID][REGION]
ELB = elbv2_backends[ACCOUNT_ID][REGION]

Json = dict[str, Any]


class AwsError(Exception):
    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.code, self.status = code, status
