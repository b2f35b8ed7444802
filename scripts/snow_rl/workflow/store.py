"""Finished work: a folder a job, with a record of every file that the job wrote.

No such folder is a Snakemake output, because Snakemake deletes those before a rerun and after a failure.
"""

import contextlib
import functools
import json
import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from snow_rl.files import file_digests, json_digest, write_json
from snow_rl.stages import JOB_RECORD

RESULTS = Path("results")
STORE = RESULTS / "_store"
PROGRESS = STORE / "progress"
PROGRESS_RECORD = "progress.json"
SET_ASIDE = RESULTS / "_set_aside"
BOOKKEEPING = (JOB_RECORD, ".snakemake_timestamp")
DIGEST_LENGTH = 16

Record = dict[str, Any]


class Receipt(NamedTuple):
    """A job's output, as Snakemake sees it: where the result is, and digests of what it holds."""

    folder: str
    content: str  # a checkpoint's is that of its numbers, because its files differ at every save
    files: str

    @classmethod
    def of(cls, record: Record) -> Receipt:
        return cls(record["folder"], record["content"], json_digest(record["files"]))

    @classmethod
    def read(cls, path: str | Path) -> Receipt:
        return cls(**json.loads(Path(path).read_bytes()))

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        write_json(draft, self._asdict())
        draft.replace(path)


def folder_for(definition: dict[str, Any]) -> Path:
    return STORE / definition["stage"] / json_digest(definition)[:DIGEST_LENGTH]


def read_record(folder: Path, name: str = JOB_RECORD) -> Record:
    """Empty if it is missing or damaged."""
    try:
        record = json.loads((folder / name).read_bytes())
    except OSError, ValueError:
        return {}
    return record if isinstance(record, dict) and isinstance(record.get("folder"), str) else {}


def damage(folder: Path) -> str | None:
    """What keeps a folder from being whole, if anything."""
    record = read_record(folder)
    if not {"content", "files"} <= record.keys():
        return f"{JOB_RECORD} is missing or unreadable"
    found = file_digests(folder)
    for name, digest in record["files"].items():
        if found.get(name) != digest:
            return f"{name} has changed" if name in found else f"{name} is missing"
    return None


def lock(folder: Path) -> filelock.BaseFileLock:
    """Held by whoever writes a stored folder. The system frees it when its holder dies."""
    return filelock.FileLock(STORE / "locks" / folder.name)


def commit(draft: Path, record: Record, weights: str | None = None) -> Record:
    """Store what a job wrote. `weights` is the digest of a checkpoint's numbers."""
    files = file_digests(draft)
    record = record | {"files": files, "content": weights or json_digest(files), "holds_weights": bool(weights)}
    copy(draft, Path(record["folder"]), record)
    return record


def copy(source: Path, destination: Path, record: Record) -> None:
    """Put the record's files in place of an earlier job's. The record comes last, so half a copy is never whole."""
    if destination.exists():
        _clear(destination, record)
    for name in record["files"]:
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, destination / name)
        with (destination / name).open("rb") as file:
            os.fsync(file.fileno())
    write_json(destination / JOB_RECORD, record)


def withdraw(folder: Path) -> None:
    """Remove a job's files, but nobody else's."""
    _clear(folder, None)
    remove(folder, BOOKKEEPING)


def _clear(folder: Path, successor: Record | None) -> None:
    """Remove what a job wrote and what its successor would overwrite. What could not be had again is set aside."""
    record = read_record(folder)
    found = {name: digest for name, digest in file_digests(folder).items() if name not in BOOKKEEPING}
    original = Path(record.get("folder", folder))
    stored = file_digests(original) if original != folder and original.is_relative_to(STORE) else {}
    incoming = successor["files"] if successor else {}
    written = record.get("files") or stored or ({} if successor else found)
    doomed = {name: digest for name, digest in found.items() if name in written or name in incoming}

    replaceable = {*stored.values(), *incoming.values()}
    if not record.get("holds_weights") or (successor and successor["content"] == record["content"]):
        replaceable.update(record.get("files", {}).values())
    if not replaceable.issuperset(doomed.values()):
        kept = SET_ASIDE / f"{folder.relative_to(RESULTS)}-{json_digest(found)[:8]}"
        shutil.copytree(folder, kept, dirs_exist_ok=True, ignore_dangling_symlinks=True)
        print(f"{folder} held files that exist nowhere else; they are kept in {kept}", file=sys.stderr)
    remove(folder, doomed)


def remove(folder: Path, names: Iterable[str]) -> None:
    """Delete files, and the folder and its subfolders if that leaves them empty."""
    for name in names:
        path = folder / name
        path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            for parent in path.parents[: len(path.relative_to(folder).parts)]:
                parent.rmdir()


def copies() -> Iterator[Path]:
    """The folders outside the store that have a job's record, in any experiment."""
    for experiment in sorted(RESULTS.glob("[!_]*")):
        yield from (path.parent for path in sorted(experiment.rglob(JOB_RECORD)))


def whole_copy(folder: Path) -> Path | None:
    """A published copy from which a lost or damaged stored folder can be restored."""
    for candidate in _copies_by_original(Path.cwd()).get(str(folder), ()):
        if read_record(candidate).get("folder") == str(folder) and not damage(candidate):
            return candidate
    return None


@functools.cache
def _copies_by_original(working_folder: Path) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for published in copies():
        found[read_record(published).get("folder", "")].append(published)
    return dict(found)


def restore(published: Path, folder: Path) -> None:
    copy(published, folder, {key: fact for key, fact in read_record(published).items() if key != "published_as"})
    print(f"{folder} was restored from {published}", file=sys.stderr)
