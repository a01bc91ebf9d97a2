"""Replaces nondeterministic values with placeholders."""

from __future__ import annotations

import re
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

from .exact_json import Json, JsonObject

UUID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")
REGISTRY = re.compile(r"\bregistry\.[a-z]+\.(?:org|io)/")
RANDOM_ATTRIBUTES = {
    "null_resource": ["id"],
    "random_id": ["id", "hex", "dec", "b64_std", "b64_url"],
    "random_password": ["result", "bcrypt_hash"],
    "random_string": ["result"],
    "tls_private_key": [
        "id",
        "private_key_pem",
        "private_key_openssh",
        "private_key_pem_pkcs8",
        "public_key_pem",
        "public_key_openssh",
        "public_key_fingerprint_md5",
        "public_key_fingerprint_sha256",
    ],
}


class Masker:
    """Numbers random values by first appearance, so "kept" and "replaced" stay distinguishable."""

    def __init__(self, root: Path) -> None:
        self.root = str(root)
        self.placeholders: dict[str, str] = {}
        self.uuids: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        days = "|".join(str(date.today() + timedelta(days=offset)) for offset in range(-1, 3))
        self.current_time_pattern = re.compile(rf"(?:{days})T[0-9:.]+(?:Z|[+-][0-9:]+)")

    def register_random_values(self, state: JsonObject) -> None:
        for address, entry in state.items():
            for resource_type, names in RANDOM_ATTRIBUTES.items():
                if re.search(rf"(^|\.){resource_type}\.", address):
                    for name in names:
                        value = entry.get("attributes", {}).get(name)
                        if value and len(value) >= 8 and value not in self.placeholders:
                            self.counts[f"{resource_type}.{name}"] += 1
                            self.placeholders[value] = (
                                f"<{resource_type}.{name} {self.counts[f'{resource_type}.{name}']}>"
                            )

    def mask_value(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {self.mask_value(key): self.mask_value(value[key]) for key in sorted(value)}
        if isinstance(value, list):
            return [self.mask_value(item) for item in value]
        if not isinstance(value, str):
            return value
        for random_value in sorted(self.placeholders, key=len, reverse=True):
            value = value.replace(random_value, self.placeholders[random_value])
        value = UUID.sub(lambda match: self.uuids.setdefault(match[0], f"<uuid {len(self.uuids) + 1}>"), value)
        return self.current_time_pattern.sub("<now>", REGISTRY.sub("<registry>/", value.replace(self.root, "<root>")))
