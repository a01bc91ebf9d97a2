"""CloudHSM v2, which moto lacks."""

from __future__ import annotations

import random
import time

from werkzeug.exceptions import NotFound

from .common import EC2, AwsError, Json


class CloudHsm:
    """CloudHSM v2. Each public method except `list_hsms` and `swap_hsm` is the API action of that name."""

    def __init__(self) -> None:
        self._clusters: dict[str, Json] = {}

    @staticmethod
    def _generate_id(prefix: str) -> str:
        return f"{prefix}-{''.join(random.choices('abcdefghijklmnopqrstuvwxyz234567', k=11))}"

    def _get_cluster(self, cluster_id: str) -> Json:
        if cluster_id not in self._clusters:
            raise AwsError("CloudHsmResourceNotFoundException", f"Cluster {cluster_id} does not exist.")
        return self._clusters[cluster_id]

    def list_hsms(self) -> list[Json]:
        return [hsm for cluster in self._clusters.values() for hsm in cluster["Hsms"]]

    def swap_hsm(self, hsm_id: str) -> str:
        for hsm in self.list_hsms():
            if hsm["HsmId"] == hsm_id:
                hsm["HsmId"] = successor = self._generate_id("hsm")
                return successor
        raise NotFound(f"HSM {hsm_id} does not exist.")

    def create_cluster(self, body: Json) -> Json:
        cluster_id = self._generate_id("cluster")
        subnets = [EC2.get_subnet(subnet_id) for subnet_id in body["SubnetIds"]]
        vpc_id = subnets[0].vpc_id
        group = EC2.create_security_group(f"cloudhsm-{cluster_id}-sg", "CloudHSM", vpc_id)
        self._clusters[cluster_id] = {
            "BackupPolicy": "DEFAULT",
            "Certificates": {},
            "ClusterId": cluster_id,
            "CreateTimestamp": time.time(),
            "Hsms": [],
            "HsmType": body["HsmType"],
            "Mode": body.get("Mode", "FIPS"),
            "SecurityGroup": group.id,
            "State": "UNINITIALIZED",
            "SubnetMapping": {subnet.availability_zone: subnet.id for subnet in subnets},
            "TagList": body.get("TagList", []),
            "VpcId": vpc_id,
        }
        return {"Cluster": self._clusters[cluster_id]}

    def describe_clusters(self, body: Json) -> Json:
        fields = {"clusterIds": "ClusterId", "states": "State", "vpcIds": "VpcId"}
        clusters = list(self._clusters.values())
        for name, accepted_values in body.get("Filters", {}).items():
            clusters = [cluster for cluster in clusters if cluster[fields[name]] in accepted_values]
        return {"Clusters": clusters}

    def delete_cluster(self, body: Json) -> Json:
        cluster = self._get_cluster(body["ClusterId"])
        if cluster["Hsms"]:
            raise AwsError("CloudHsmInvalidRequestException", f"Cluster {body['ClusterId']} still has HSMs.")
        EC2.delete_security_group(group_id=cluster["SecurityGroup"])
        cluster["State"] = "DELETED"
        return {"Cluster": cluster}

    def list_tags(self, body: Json) -> Json:
        return {"TagList": self._get_cluster(body["ResourceId"])["TagList"]}

    def create_hsm(self, body: Json) -> Json:
        cluster = self._get_cluster(body["ClusterId"])
        zone, address = body["AvailabilityZone"], body.get("IpAddress")
        if zone not in cluster["SubnetMapping"]:
            raise AwsError("CloudHsmInvalidRequestException", f"No subnet in {zone}.")
        if any(eni.private_ip_address == address for eni in EC2.enis.values()):
            raise AwsError("CloudHsmInvalidRequestException", f"{address} is in use.")
        eni = EC2.create_network_interface(
            cluster["SubnetMapping"][zone],
            address,  # type: ignore[arg-type]  # moto allocates an address for None
            group_ids=[cluster["SecurityGroup"]],
            description=f"CloudHSM interface for {cluster['ClusterId']}",
        )
        eni.status = "in-use"
        hsm = {
            "AvailabilityZone": zone,
            "ClusterId": cluster["ClusterId"],
            "EniId": eni.id,
            "EniIp": eni.private_ip_address,
            "HsmId": self._generate_id("hsm"),
            "HsmType": cluster["HsmType"],
            "State": "ACTIVE",
            "SubnetId": eni.subnet.id,
        }
        cluster["Hsms"].append(hsm)
        return {"Hsm": hsm}

    def delete_hsm(self, body: Json) -> Json:
        hsms = self._get_cluster(body["ClusterId"])["Hsms"]
        for hsm in hsms:
            if any(body.get(key) == hsm[key] for key in ("HsmId", "EniId", "EniIp")):
                hsms.remove(hsm)
                EC2.delete_network_interface(hsm["EniId"])
                return {"HsmId": hsm["HsmId"]}
        raise AwsError("CloudHsmResourceNotFoundException", f"No HSM matches {body}.")
