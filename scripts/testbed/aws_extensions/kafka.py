"""MSK, with the defaults that the real service uses."""

from __future__ import annotations

import uuid
from collections.abc import Iterable
from datetime import datetime, timezone

from werkzeug.routing import Map, Rule

from .common import ACCOUNT_ID, REGION, AwsError, Json


class Kafka:
    """MSK: provisioned clusters and configurations, without updates."""

    ROUTES = Map(
        Rule(path, methods=[method], endpoint=action)
        for method, path, action in [
            ("POST", "/v1/configurations", "CreateConfiguration"),
            ("GET", "/v1/configurations/<path:arn>", "DescribeConfiguration"),
            ("GET", "/v1/configurations/<path:arn>/revisions/1", "DescribeConfigurationRevision"),
            ("DELETE", "/v1/configurations/<path:arn>", "DeleteConfiguration"),
            ("POST", "/v1/clusters", "CreateCluster"),
            ("GET", "/v1/clusters/<path:arn>", "DescribeCluster"),
            ("GET", "/api/v2/clusters/<path:arn>", "DescribeClusterV2"),
            ("GET", "/v1/clusters/<path:arn>/bootstrap-brokers", "GetBootstrapBrokers"),
            ("DELETE", "/v1/clusters/<path:arn>", "DeleteCluster"),
            ("GET", "/v1/tags/<path:arn>", "ListTagsForResource"),
        ]
    )

    def __init__(self) -> None:
        self.clusters: dict[str, Json] = {}
        self._configurations: dict[str, Json] = {}
        self._properties: dict[str, str] = {}

    @staticmethod
    def _generate_arn(resource_type: str, name: str, existing_arns: Iterable[str]) -> str:
        prefix = f"arn:aws:kafka:{REGION}:{ACCOUNT_ID}:{resource_type}/{name}/"
        if any(arn.startswith(prefix) for arn in existing_arns):
            raise AwsError("ConflictException", f"A {resource_type} named {name} already exists.", 409)
        return f"{prefix}{uuid.uuid4()}-1"

    def _get_cluster(self, arn: str) -> Json:
        if arn not in self.clusters:
            raise AwsError("NotFoundException", f"Cluster {arn} does not exist.", 404)
        return self.clusters[arn]

    def create_configuration(self, body: Json) -> Json:
        arn = self._generate_arn("configuration", body["name"], self._configurations)
        creation_fields = {"creationTime": format_current_time(), "description": body.get("description", "")}
        self._properties[arn] = body["serverProperties"]
        self._configurations[arn] = creation_fields | {
            "arn": arn,
            "kafkaVersions": body.get("kafkaVersions", []),
            "latestRevision": creation_fields | {"revision": 1},
            "name": body["name"],
            "state": "ACTIVE",
        }
        return self._configurations[arn]

    def describe_configuration(self, body: Json) -> Json:
        if body["arn"] not in self._configurations:
            raise AwsError("BadRequestException", "Configuration ARN does not exist.")
        return self._configurations[body["arn"]]

    def describe_configuration_revision(self, body: Json) -> Json:
        revision: Json = self.describe_configuration(body)["latestRevision"]
        return revision | {"arn": body["arn"], "serverProperties": self._properties[body["arn"]]}

    def delete_configuration(self, body: Json) -> Json:
        del self._configurations[self.describe_configuration(body)["arn"]]
        return {"arn": body["arn"], "state": "DELETING"}

    def create_cluster(self, body: Json) -> Json:
        arn = self._generate_arn("cluster", body["clusterName"], self.clusters)
        encryption = body.get("encryptionInfo", {})
        managed_key = {"dataVolumeKMSKeyId": f"arn:aws:kms:{REGION}:{ACCOUNT_ID}:key/{uuid.uuid4()}"}
        # The API reference gives TLS_PLAINTEXT as the default. The service uses TLS.
        in_transit = {"clientBroker": "TLS", "inCluster": True}
        software = {"kafkaVersion": body["kafkaVersion"]}
        if configuration := body.get("configurationInfo"):
            software["configurationArn"] = configuration["arn"]
            software["configurationRevision"] = configuration["revision"]
        self.clusters[arn] = {
            "brokerNodeGroupInfo": {"brokerAZDistribution": "DEFAULT"} | body["brokerNodeGroupInfo"],
            "clusterArn": arn,
            "clusterName": body["clusterName"],
            "creationTime": format_current_time(),
            "currentBrokerSoftwareInfo": software,
            "currentVersion": "K1",
            "encryptionInfo": {
                "encryptionAtRest": encryption.get("encryptionAtRest", managed_key),
                "encryptionInTransit": in_transit | encryption.get("encryptionInTransit", {}),
            },
            "enhancedMonitoring": body.get("enhancedMonitoring", "DEFAULT"),
            "numberOfBrokerNodes": body["numberOfBrokerNodes"],
            "state": "ACTIVE",
            "storageMode": body.get("storageMode", "LOCAL"),
            "tags": body.get("tags", {}),
            "zookeeperConnectString": "z-1.kafka.invalid:2181",
        }
        return {"clusterArn": arn, "clusterName": body["clusterName"], "state": "CREATING"}

    def describe_cluster(self, body: Json) -> Json:
        return {"clusterInfo": self._get_cluster(body["arn"])}

    def describe_cluster_v2(self, body: Json) -> Json:
        provisioned = dict(self._get_cluster(body["arn"]))
        common_keys = ("clusterArn", "clusterName", "creationTime", "currentVersion", "state", "tags")
        info = {key: provisioned.pop(key) for key in common_keys}
        return {"clusterInfo": info | {"clusterType": "PROVISIONED", "provisioned": provisioned}}

    def get_bootstrap_brokers(self, body: Json) -> Json:
        mode = self._get_cluster(body["arn"])["encryptionInfo"]["encryptionInTransit"]["clientBroker"]
        brokers = {}
        if "TLS" in mode:
            brokers["bootstrapBrokerStringTls"] = "b-1.kafka.invalid:9094"
        if "PLAINTEXT" in mode:
            brokers["bootstrapBrokerString"] = "b-1.kafka.invalid:9092"
        return brokers

    def delete_cluster(self, body: Json) -> Json:
        del self.clusters[self._get_cluster(body["arn"])["clusterArn"]]
        return {"clusterArn": body["arn"], "state": "DELETING"}

    def list_tags_for_resource(self, body: Json) -> Json:
        return {"tags": self._get_cluster(body["arn"])["tags"]}


def format_current_time() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
