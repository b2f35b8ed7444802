"""Write an actor as ONNX, with what a runner must know to feed a snow policy."""

from pathlib import Path

from snow_rl.checkpoint.export import export
from snow_rl.checkpoint.model import Checkpoint
from snow_rl.sensing import identity, layout


def snow_metadata() -> dict[str, str]:
    return identity.stamp() | {"channels": ",".join(layout.actor_channel_names())}


def export_policy(checkpoint: Checkpoint, path: str | Path, overwrite: bool = False) -> None:
    export(checkpoint, path, overwrite, snow_metadata() if identity.has_snow_layout(checkpoint) else {})
