"""The options of a run."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .exact_json import JsonObject


@dataclass(frozen=True)
class Settings:
    tool: str
    timeout_s: float
    recording_tool: str | None  # "tofu" or "terraform" under --record
    follows: str
    verbose: bool
    uses_annotations: bool = False  # They describe firma, so the reference tools are compared without them.
    updates_annotations: bool = False

    def is_selected(self, recording: JsonObject | None) -> bool:
        if self.recording_tool or recording is None or self.follows == "any":
            return True
        return recording["follows"] in (self.follows, "both")


def get_recording_tool(text: str) -> str:
    """Returns the reference tool from which a case file is recorded."""
    return "terraform" if re.search(r"^# record: terraform$", text, re.M) else "tofu"
