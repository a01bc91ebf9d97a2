"""EC2's rules for network interfaces and security groups, where moto's differ."""

from __future__ import annotations

import uuid

from werkzeug.wrappers import Request, Response

from .common import EC2


def reject_interface_in_use(request: Request) -> Response | None:
    """Returns the error of EC2 if RunInstances names an attached interface. moto would reattach the interface."""
    for key, eni_id in request.form.items():
        eni = EC2.enis.get(eni_id) if key.endswith(".NetworkInterfaceId") else None
        if eni and eni.status == "in-use":
            return Response(
                "<Response><Errors><Error><Code>InvalidNetworkInterface.InUse</Code>"
                f"<Message>Interface: [{eni_id}] in use.</Message></Error></Errors>"
                f"<RequestID>{uuid.uuid4()}</RequestID></Response>",
                400,
                content_type="text/xml",
            )
    return None


def synchronize_interfaces(action: str) -> None:
    """On EC2, an instance's groups are those of its primary interface, and termination detaches it.

    moto keeps two lists of groups and leaves the interface attached.
    """
    for eni in EC2.enis.values():
        instance = eni.instance
        if instance and instance.state == "terminated":
            eni.instance, eni.attachment_id, eni.status = None, None, "available"
        elif instance and eni.device_index == 0:
            if action == "ModifyInstanceAttribute":
                eni._group_set = list(instance.security_groups)
            else:
                instance.security_groups = list(eni._group_set)
