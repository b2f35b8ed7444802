"""What --overwrite may replace: only what snow-rl wrote, and never a source."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from snow_rl.checkpoint import manifest
from snow_rl.checkpoint.formats import MAX_BYTES, format_of
from snow_rl.checkpoint.locate import files_of
from snow_rl.errors import SnowError
from snow_rl.files import first_line, staged
from snow_rl.resources import user_path


def refuse_source(destination: Path, located: Path) -> None:
    """A folder's own files need no check here, since none of them is a policy that `drafted` would replace."""
    if destination.exists():
        for source in [located] if located.is_dir() else files_of(located):
            if any(destination.samefile(each) for each in (source, *source.resolve().parents)):
                raise SnowError(f"{destination} holds the source, which is never replaced; choose another destination")


@contextlib.contextmanager
def drafted(given: str | Path, overwrite: bool, folder: bool) -> Iterator[Path]:
    """Yields a path to write a checkpoint's folder or a policy's file at. A user's files in the folder are kept."""
    path = user_path(given)
    real = Path(os.path.realpath(path))  # a link stays, and leads to the new checkpoint
    ours: set[str] | None = None
    if overwrite and path.exists():
        ours = _our_files(path) if folder else None
        if ours is None and (folder or not _is_our_file(path)):
            kind = "a checkpoint folder" if folder else "a policy file"
            raise SnowError(f"{path} is not {kind} that snow-rl wrote, so it will not be replaced")
    try:
        with staged(real if overwrite else path, overwrite) as draft:
            yield draft
            if ours is not None:
                _copy_others(real, draft, ours)
    except OSError as error:
        raise SnowError(f"cannot write {path}: {error.strerror or first_line(error)}") from None


def _our_files(folder: Path) -> set[str] | None:
    if folder.is_dir() and not any(folder.iterdir()):
        return set()
    return {manifest.NAME, *manifest.read(folder)["files"]} if manifest.is_in(folder) else None


def _is_our_file(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        return False
    if not path.stat().st_size:
        return True  # as from mktemp; there is nothing to lose
    with contextlib.suppress(SnowError):
        if format_of(path) == "onnx":
            from snow_rl.checkpoint import onnx_graph

            return onnx_graph.is_ours(path)
        if format_of(path) == "safetensors":
            from snow_rl.checkpoint import safetensors_format

            return safetensors_format.RECORD in safetensors_format.read_tensors(path)[1]
    return False


def _copy_others(old: Path, draft: Path, ours: set[str]) -> None:
    """Copied before the old folder goes, so that no crash can lose them."""

    def skipped(folder: str, names: list[str]) -> list[str]:
        paths = {name: Path(folder, name).relative_to(old) for name in names}
        theirs = {name: path for name, path in paths.items() if path.as_posix() not in ours}
        for path in theirs.values():
            if (draft / path).is_file():
                raise SnowError(f"{old / path} was not written by snow-rl, and the new checkpoint would replace it")
        return [name for name in names if name not in theirs]

    shutil.copytree(old, draft, symlinks=True, ignore=skipped, dirs_exist_ok=True)
