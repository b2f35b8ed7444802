"""Find the checkpoint that a path means. Imports no JAX."""

import re
from pathlib import Path

from snow_rl.checkpoint.formats import format_of, require_small
from snow_rl.errors import SnowError
from snow_rl.resources import ROOT, user_path

ORBAX_FILES = ("_METADATA", "_CHECKPOINT_METADATA", "manifest.ocdbt")
SHIPPED = {"reference": "baseline", "reference-snow": "snow", "reference-blind": "blind"}


def locate(given: str | Path) -> Path:
    """A policy's file, a step folder, or the latest step in a folder of them or in its `checkpoints`."""
    path = user_path(given)
    if str(given) in SHIPPED and not path.exists():
        path = ROOT / "results" / "reference" / SHIPPED[str(given)]
    if not path.exists():
        raise SnowError(f"{path} does not exist")
    if path.is_dir() and not _is_orbax(path):
        path = _latest_step(path)
    if not (path.is_dir() or path.is_file()):
        raise SnowError(f"{path} is neither a file nor a folder")
    require_small(path, _own_files(path))
    format_of(path)
    return path


def files_of(path: Path) -> list[Path]:
    """Every file of a located checkpoint, with an ONNX model's side files."""
    if format_of(path) != "onnx":
        return _own_files(path)
    from snow_rl.checkpoint import onnx_graph

    return [path, *onnx_graph.side_files(path)]


def _own_files(path: Path) -> list[Path]:
    return sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]


def _is_orbax(folder: Path) -> bool:
    return any((folder / name).exists() for name in ORBAX_FILES)


def _latest_step(folder: Path) -> Path:
    steps = _steps(folder)
    if not steps and (folder / "checkpoints").is_dir():
        inner = folder / "checkpoints"
        steps = [inner] if _is_orbax(inner) else _steps(inner)
    if not steps:
        raise SnowError(f"{folder} is not a checkpoint: it has no orbax files and no numbered step folders")
    if len({re.sub(r"\d+", "0", step.name) for step in steps}) > 1:
        names = ", ".join(sorted(step.name for step in steps)[:4])
        raise SnowError(f"{folder} holds checkpoints whose names give no order ({names}); name one of them")
    return max(steps, key=lambda step: [int(number) for number in re.findall(r"\d+", step.name)])


def _steps(folder: Path) -> list[Path]:
    """Folders named by their step, or else checkpoints with numbers in their names, such as a date and a step."""
    inside = [each for each in folder.iterdir() if each.is_dir() and "orbax-checkpoint-tmp" not in each.name]
    numbered = [each for each in inside if each.name.isdecimal()]
    return numbered or [each for each in inside if re.search(r"\d", each.name) and _is_orbax(each)]
