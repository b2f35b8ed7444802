"""Find the checkpoint that a path means. Imports no JAX."""

from pathlib import Path

from snow_rl.errors import SnowError
from snow_rl.resources import ROOT, user_path

MAX_BYTES = 2**30
MARKERS = ("_METADATA", "_CHECKPOINT_METADATA", "ppo_network_config.json", "manifest.ocdbt")
SHIPPED = {"reference": "baseline", "reference-snow": "snow"}


def locate(given: str | Path) -> Path:
    """An ONNX file, a step folder, or the latest step in a folder of them."""
    path = user_path(given)
    if str(given) in SHIPPED and not path.exists():
        path = ROOT / "results" / "reference" / SHIPPED[str(given)]
    if not path.exists():
        raise SnowError(f"{path} does not exist")
    if path.is_dir() and not any((path / name).exists() for name in MARKERS):
        steps = [step for step in path.iterdir() if step.is_dir() and step.name.isdecimal()]
        if not steps:
            raise SnowError(f"{path} is not a checkpoint: it has no orbax files and no numbered step folders")
        path = max(steps, key=lambda step: int(step.name))
    size = sum(file.stat().st_size for file in ([path] if path.is_file() else path.rglob("*")) if file.is_file())
    if size > MAX_BYTES:
        raise SnowError(f"{path} holds {size >> 20} MiB; the limit for a checkpoint is {MAX_BYTES >> 20} MiB")
    if path.is_file():
        with path.open("rb") as file:
            if file.read(2) in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"):
                raise SnowError(f"{path} is a pickle, which can run code and is never opened; save it with orbax")
    return path
