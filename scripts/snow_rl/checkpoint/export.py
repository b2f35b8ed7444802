"""Write an actor for deployment."""

from pathlib import Path

from snow_rl.checkpoint import onnx_format
from snow_rl.checkpoint.model import Checkpoint
from snow_rl.checkpoint.storage import require_finite
from snow_rl.files import staged
from snow_rl.sensing import layout


def export(checkpoint: Checkpoint, path: str | Path, overwrite: bool = False) -> None:
    require_finite(checkpoint)
    names = layout.actor_channel_names() if (checkpoint.manifest or {}).get("layout") == "snow" else None
    with staged(Path(path).expanduser(), overwrite) as draft:
        onnx_format.write(draft, checkpoint, names)
