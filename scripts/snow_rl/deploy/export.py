"""Write an actor as ONNX, with what a runner must know to run a G1 policy."""

import dataclasses
import json
from pathlib import Path

from snow_rl.checkpoint import onnx_graph, storage
from snow_rl.checkpoint.destination import refuse_source
from snow_rl.checkpoint.export import export, export_graph
from snow_rl.checkpoint.formats import format_of
from snow_rl.checkpoint.locate import locate
from snow_rl.checkpoint.model import Checkpoint, input_size
from snow_rl.deploy.description import USES_CRAMPON, USES_TRIM, describe
from snow_rl.errors import SnowError
from snow_rl.robot.body import JOINTS
from snow_rl.sensing import identity, layout


def _metadata(checkpoint: Checkpoint) -> dict[str, str]:
    """A policy with the stock task's sizes is taken for the G1's, as it is everywhere."""
    inputs, is_snow = input_size(checkpoint.policy), identity.has_snow_layout(checkpoint)
    if checkpoint.action_size != len(JOINTS) or not (is_snow or inputs == layout.STOCK_SIZES[layout.ACTOR_KEY]):
        return {}
    described = describe(inputs) | {USES_CRAMPON: identity.reads_crampon(checkpoint), USES_TRIM: checkpoint.is_trimmed}
    snow = identity.stamp() | {"channels": ",".join(layout.actor_channel_names())} if is_snow else {}
    return snow | {key: json.dumps(value) for key, value in described.items()}


def export_policy(checkpoint: Checkpoint, path: str | Path, overwrite: bool = False) -> None:
    export(checkpoint, path, overwrite, _metadata(checkpoint))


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
