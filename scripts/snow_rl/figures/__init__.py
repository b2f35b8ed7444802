"""Figures, the main table and the report, from tables. Nothing here simulates."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import matplotlib
import pandas as pd

from snow_rl.errors import SnowError
from snow_rl.figures import (
    courses,
    depth,
    folder,
    limits,
    report,
    scores,
    sources,
    style,
    table,
    training,
    validation,
    warmstart,
)
from snow_rl.figures.experiment import Experiment

# Each yields figures from the tables listed, and is skipped where an experiment has none. The report keeps this order.
DRAWINGS: list[tuple[Callable[..., style.Figures], list[str]]] = [
    (courses.by_terrain, ["courses"]),
    (scores.by_terrain, ["episodes"]),
    (scores.overall, ["episodes"]),
    (scores.sensor_benefit, ["episodes"]),
    (depth.scores, ["depths"]),
    (limits.real_pits, ["real_pits"]),
    (scores.ablations, ["episodes"]),
    (scores.blanking, ["blanking"]),
    (warmstart.identity, ["identity"]),
    (warmstart.weight_growth, ["curves"]),
    (warmstart.against_scratch, ["curves", "episodes"]),
    (depth.gait, ["depths"]),
    (validation.mechanics, ["pressing", "shearing"]),
    (depth.effort, ["depths"]),
    (scores.agreement, ["agreement"]),
    (validation.beliefs, ["beliefs"]),
    (training.learning_curves, ["curves"]),
    (training.diagnostics, ["curves"]),
]


def draw_all(tables: Path, output: Path, smoke: bool = False) -> None:
    """Tables of a smoke run are stamped whatever `smoke` says. If anything fails, `output` stays as it was."""
    found = sources.read_tables(tables)
    if not any(found.keys() >= set(names) for _, names in DRAWINGS):
        raise SnowError(f"{tables} holds none of the pipeline's tables, such as curves.csv")
    jobs = sources.read_provenance(tables)
    experiment = sources.read_experiment(tables, found, jobs)
    experiment.smoke |= smoke
    folder.refuse_strangers(output, [report.NAME])  # before the slow part
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        captions = _draw(experiment, found, draft)
        writers = {"courses": courses.write_table, "episodes": table.write}
        cells = [write(found[name], draft, experiment.smoke) for name, write in writers.items() if name in found]
        report.write(draft, experiment, found, cells, captions, jobs)
        folder.replace_own(output, draft)


def _draw(experiment: Experiment, tables: Mapping[str, pd.DataFrame], output: Path) -> dict[str, str]:
    """Returns each figure's caption by its name."""
    captions = {}
    with matplotlib.rc_context(style.STYLE):
        for draw, names in DRAWINGS:
            if tables.keys() >= set(names):
                for name, figure, caption in draw(experiment, *(tables[name] for name in names)):
                    style.save(figure, output, name, experiment.smoke)
                    captions[name] = caption
    return captions
