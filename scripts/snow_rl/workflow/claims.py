"""Which stored jobs an experiment uses. The claims lie in its own folder, so deleting that frees them."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from snow_rl.workflow import store

FOLDER = ".jobs"


def _path(experiment: str, folder: Path) -> Path:
    return store.RESULTS / experiment / FOLDER / folder.relative_to(store.STORE)


def add(experiment: str, folder: Path) -> None:
    _path(experiment, folder).parent.mkdir(parents=True, exist_ok=True)
    _path(experiment, folder).touch()


def keep_only(experiment: str, folders: Iterable[Path]) -> None:
    needed = set(folders)
    for folder in needed:
        add(experiment, folder)
    for claim in (store.RESULTS / experiment / FOLDER).glob("*/*"):
        if store.STORE.joinpath(*claim.parts[-2:]) not in needed:
            claim.unlink()


def users() -> dict[Path, set[str]]:
    """For each stored folder, the experiments that claim it, show a copy of it, or use a job that it is part of."""
    found = defaultdict(set)
    for claim in store.RESULTS.glob(f"*/{FOLDER}/*/*"):
        found[store.STORE.joinpath(*claim.parts[-2:])].add(claim.parts[1])
    for copy in store.copies():
        if original := store.read_record(copy).get("folder"):
            found[Path(original)].add(copy.parts[1])
    for folder, experiments in list(found.items()):
        for part in store.read_record(folder).get("parts", ()):
            found[Path(part)] |= experiments
    return dict(found)
