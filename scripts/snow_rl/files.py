"""Reading within a limit, writing that never leaves half a result, and digests of what was written."""

import contextlib
import hashlib
import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from snow_rl.errors import SnowError


def read_at_most(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise SnowError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > limit:
        raise SnowError(f"{path} is larger than {limit} bytes, which is the limit")
    return content


def refuse_existing(destination: Path) -> None:
    if os.path.lexists(destination):
        raise SnowError(f"{destination} already exists; pass --overwrite to replace it")


def refuse_to_write(file: Path, overwrite: bool, formats: Sequence[str] = ()) -> None:
    """Before the work that would fill it."""
    if file.is_dir():
        raise SnowError(f"{file} is a folder; name a file")
    if formats and file.suffix[1:].lower() not in formats:
        raise SnowError(f"{file} must end in {' or '.join(f'.{name}' for name in formats)}")
    if not overwrite:
        refuse_existing(file)


@contextlib.contextmanager
def staged(destination: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yields a path to write a file or folder at, which takes the destination's place once it is whole."""
    if not overwrite:
        refuse_existing(destination)
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=destination.parent) as scratch:
        draft = Path(scratch).resolve() / "new"
        yield draft
        for path in draft.rglob("*") if draft.is_dir() else [draft]:
            if path.is_file():
                _flush(path)
        old = draft.with_name("old")
        try:
            if overwrite and draft.is_dir() and destination.exists():
                destination.rename(old)
            draft.replace(destination)
        finally:
            if old.exists() and draft.exists():
                old.rename(destination)


def _flush(path: Path) -> None:
    if os.access(path, os.W_OK) and not path.is_symlink():
        with path.open("r+b") as file:  # Windows flushes only what is open for writing
            os.fsync(file.fileno())


def file_digests(path: Path) -> dict[str, str]:
    """SHA-256 of every file in a folder by relative name, or of one file under the name "."."""
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    digests = {}
    for file in filter(Path.is_file, files):
        with file.open("rb") as stream:
            digests[file.relative_to(path).as_posix()] = hashlib.file_digest(stream, "sha256").hexdigest()
    return digests


def json_digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=1, sort_keys=True) + "\n", encoding="utf-8", newline="\n")


def first_line(error: Exception) -> str:
    """A library's message, short enough for ours."""
    return str(error).strip().partition("\n")[0][:200]
