"""Write an actor as ONNX, with what a runner must know to feed a snow policy."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from snow_rl.checkpoint import onnx_graph, storage
from snow_rl.checkpoint.destination import refuse_source
from snow_rl.checkpoint.export import export, export_graph
from snow_rl.checkpoint.formats import format_of
from snow_rl.checkpoint.locate import locate
from snow_rl.checkpoint.model import Checkpoint
from snow_rl.errors import SnowError
from snow_rl.robot.observation import ACTOR_NAMES, ACTOR_UNITS
from snow_rl.sensing import identity, layout


def describe_inputs() -> list[dict[str, Any]]:
    """The graph takes (value - centre) / scale, held within ±clip where there is one."""
    described: list[dict[str, Any]] = []
    for name in ACTOR_NAMES:
        part, index = name.split("/")
        unit = ACTOR_UNITS[part][int(index)] if part in ACTOR_UNITS else "1"
        described.append({"name": name, "unit": unit, "centre": 0, "scale": 1, "clip": None})
    for channel in layout.SENSED:
        scaling = {name: getattr(channel.quantity, name) for name in ("unit", "centre", "scale")}
        described.append({"name": channel.name, **scaling, "clip": layout.CHANNEL_LIMIT})
    return described


def snow_metadata() -> dict[str, str]:
    names = ",".join(layout.actor_channel_names())
    return identity.stamp() | {"channels": names, "inputs": json.dumps(describe_inputs())}


def export_policy(checkpoint: Checkpoint, path: str | Path, overwrite: bool = False) -> None:
    export(checkpoint, path, overwrite, snow_metadata() if identity.has_snow_layout(checkpoint) else {})


def export_file(
    source: str | Path, path: Path, overwrite: bool = False, activation: str | None = None, vouched: bool = False
) -> None:
    source = locate(source)
    refuse_source(path, source)
    if format_of(source) == "onnx" and not vouched:
        export_graph(onnx_graph.load(source), path, overwrite)
        return
    checkpoint = storage.load(source, activation)
    if vouched:
        if not identity.has_snow_size(checkpoint):
            raise SnowError(f"--assume-layout is for a policy with {layout.SNOW_SIZES[layout.ACTOR_KEY]} inputs")
        checkpoint = dataclasses.replace(checkpoint, manifest=(checkpoint.manifest or {}) | identity.stamp())
    export_policy(checkpoint, path, overwrite)
