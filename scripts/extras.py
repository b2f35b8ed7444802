"""Offer constraints.txt as the extra `tested`, because `uv run` takes no constraints from a file."""

from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class Extras(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        lines = Path(self.root, "constraints.txt").read_text(encoding="utf-8").splitlines()
        tested = [line for line in lines if line and not line.startswith("#")]
        metadata["optional-dependencies"] = self.config["extras"] | {"tested": tested}
