"""Join the tables of one experiment whose replicates ran apart."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from snow_rl.errors import SnowError
from snow_rl.evaluation.statistics import read_table
from snow_rl.evaluation.tables import DERIVED, write_folder
from snow_rl.figures import sources
from snow_rl.figures.experiment import dotted
from snow_rl.files import staged


class Part(NamedTuple):
    folder: Path
    rows: dict[str, pd.DataFrame]
    experiment: dict[str, Any]
    jobs: dict[str, Any]


def merge(folders: Sequence[Path], output: Path) -> None:
    """A table that belongs to no run, such as the plate's, comes from the first folder that has it."""
    parts = [_read(folder) for folder in folders]
    _require_apart(parts)
    _require_one_design(parts)
    rows = {}
    for name in dict.fromkeys(name for part in parts for name in part.rows):
        tables = [part.rows[name] for part in parts if name in part.rows]
        rows[name] = pd.concat(tables, ignore_index=True) if "replicate" in tables[0] else tables[0]
    jobs = {title: job for part in reversed(parts) for title, job in part.jobs.items()}
    experiment = dict(parts[0].experiment)
    for key in ("arms", "terrains"):
        experiment[key] = {name: each for part in parts for name, each in part.experiment[key].items()}
    with staged(output) as draft:
        write_folder(draft, rows, experiment, jobs)


def _read(folder: Path) -> Part:
    checked, jobs = sources.read_tables(folder), sources.read_provenance(folder)
    if "episodes" not in checked or not jobs or not (folder / "experiment.json").exists():
        raise SnowError(f"{folder} lacks episodes.csv, provenance.json or experiment.json; name a G1 run's tables")
    experiment = sources.read_experiment(folder, checked, jobs).model_dump(mode="json", exclude_unset=True)
    paths = [path for path in sorted(folder.glob("*.csv")) if path.stem not in DERIVED]
    return Part(folder, {path.stem: read_table(path) for path in paths}, experiment, jobs)


def _require_apart(parts: Sequence[Part]) -> None:
    """Arms pair up by their baseline, so all of a replicate comes from one folder."""
    homes: dict[int, Path] = {}
    for part in parts:
        for replicate in part.rows["episodes"]["replicate"].unique():
            if replicate in homes:
                raise SnowError(f"replicate {replicate} is in both {homes[replicate]} and {part.folder}")
            homes[replicate] = part.folder


def _require_one_design(parts: Sequence[Part]) -> None:
    first_seen: dict[str, tuple[Path, Any]] = {}
    for part in parts:
        for key, value in _design(part).items():
            folder, expected = first_seen.setdefault(key, (part.folder, value))
            if value != expected:
                raise SnowError(f"{folder} and {part.folder} are not of one experiment: they differ in {key}")


def _design(part: Part) -> Mapping[str, Any]:
    """All that its runs were told to do, but for the seeds of training."""
    design = {"the first arm": next(iter(part.experiment["arms"]), None), "primary": part.experiment.get("primary")}
    for title, job in part.jobs.items():
        kind, _, run = title.partition("/")
        if kind in ("training", "evaluation"):
            settings = {key: value for key, value in job["settings"].items() if (kind, key) != ("training", "seed")}
            design |= dotted(settings, f"the {kind} of {run.split('/')[0]}: ")
    return design | dict(dotted({key: each for key, each in part.experiment.items() if key != "primary"}))
