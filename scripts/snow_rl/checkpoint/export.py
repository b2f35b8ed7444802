"""Write an actor for deployment."""

from pathlib import Path

from snow_rl.checkpoint import onnx_format
from snow_rl.checkpoint.model import Checkpoint
from snow_rl.checkpoint.storage import require_finite
from snow_rl.files import staged


def export(
    checkpoint: Checkpoint, path: str | Path, overwrite: bool = False, metadata: dict[str, str] | None = None
) -> None:
    require_finite(checkpoint)
    with staged(Path(path).expanduser(), overwrite) as draft:
        onnx_format.write(draft, checkpoint, metadata or {})
