"""List the store, and free what no experiment uses."""

import contextlib
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import filelock
from tabulate import tabulate
from tqdm import tqdm

from snow_rl.errors import SnowError
from snow_rl.stages import JOB_RECORD
from snow_rl.workflow import claims, store
from snow_rl.workflow.graph import RECEIPTS
from snow_rl.workflow.session import WORKFLOW_LOCK

SCRATCH_FILES = ("events.out.tfevents.*", "state.npz", "lock", "draft/**/*", "part/**/*", ".partial-*/**/*")


@dataclass(frozen=True)
class Entry:
    name: str
    folder: Path
    users: set[str]
    files: dict[Path, list[str]]  # what snow-rl is known to have written, by folder

    @property
    def size(self) -> int:
        return sum((folder / name).stat().st_size for folder, names in self.files.items() for name in names)


def entries() -> list[Entry]:
    """One for each job, finished or not."""
    names: dict[Path, str] = {}
    files: dict[Path, dict[Path, list[str]]] = defaultdict(dict)
    for folder in sorted(path.parent for path in store.STORE.glob(f"*/*/{JOB_RECORD}")):
        record = store.read_record(folder)
        if "files" in record:
            names[folder] = record["name"]
            files[folder][folder] = [name for name in _names(folder, "**/*") if name in record["files"]] + [JOB_RECORD]
    for scratch in sorted(path.parent for path in store.PROGRESS.rglob(store.PROGRESS_RECORD)):
        if record := store.read_record(scratch, store.PROGRESS_RECORD):
            folder = Path(record["folder"])
            names.setdefault(folder, f"{record['name']} (unfinished)")
            files[folder][scratch] = [*_names(scratch, *SCRATCH_FILES), store.PROGRESS_RECORD]
    users = claims.users()
    return [Entry(name, folder, users.get(folder, set()), files[folder]) for folder, name in names.items()]


def _names(folder: Path, *patterns: str) -> list[str]:
    found = (path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    return [path.relative_to(folder).as_posix() for path in found]


def _size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _readable(size: int) -> str:
    return tqdm.format_sizeof(size, "B")


def listing() -> str:
    if not store.STORE.is_dir():
        return f"Nothing is stored: this folder has no {store.STORE}."
    found = entries()
    sizes: dict[tuple[str, str, str], int] = defaultdict(int)
    for entry in found:  # an evaluation's parts share a row
        digest = "" if entry.folder.parent.name.endswith("_parts") else entry.folder.name
        sizes[entry.name, digest, ", ".join(sorted(entry.users)) or "none"] += entry.size
    rows = [(name, digest, _readable(size), users) for (name, digest, users), size in sizes.items()]
    total, unused = _size_of(store.STORE), sum(entry.size for entry in found if not entry.users)
    lines = [
        tabulate(rows, ["job", "digest", "size", "used by"], disable_numparse=True),
        f"\n{_readable(total)} in {store.STORE}. `snow-rl cache --prune` would free {_readable(unused)}.",
        f"It leaves {_readable(total - sum(sizes.values()))} of logs, and of files that no job's record lists.",
    ]
    if store.SET_ASIDE.is_dir():
        lines.append(f"{_readable(_size_of(store.SET_ASIDE))} in {store.SET_ASIDE} is yours to keep or delete.")
    return "\n".join(lines)


def prune() -> str:
    if not store.STORE.is_dir():
        return listing()
    try:
        workflow = filelock.FileLock(WORKFLOW_LOCK).acquire(timeout=0)
    except filelock.Timeout:
        raise SnowError("a workflow is running in this folder; prune when it has ended") from None
    freed = []
    with workflow:
        for entry in entries():
            if not entry.users:
                # A job can outlive its workflow.
                with contextlib.suppress(filelock.Timeout), store.lock(entry.folder).acquire(timeout=0):
                    freed.append(entry.size)
                    for folder, names in entry.files.items():
                        store.remove(folder, names)
        shutil.rmtree(RECEIPTS, ignore_errors=True)
    return f"Freed {_readable(sum(freed))}, from {len(freed)} stored jobs that no experiment uses."
