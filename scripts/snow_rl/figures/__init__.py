"""Figures, the main table and the report, from tables. Nothing here simulates."""

import functools
from pathlib import Path

import matplotlib

from snow_rl.errors import SnowError
from snow_rl.evaluation.statistics import read_table
from snow_rl.figures import depth, report, scores, style, table, training, validation, warmstart

# Each yields figures from the tables listed, and is skipped where an experiment has none. The report keeps this order.
DRAWINGS = (
    (scores.by_terrain, ["episodes"]),
    (scores.sensor_benefit, ["comparisons"]),
    (depth.scores, ["depths"]),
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
)


def draw_all(tables: Path, output: Path, smoke: bool = False) -> None:
    present = {path.stem for path in tables.glob("*.csv")}
    possible = [(draw, names) for draw, names in DRAWINGS if present.issuperset(names)]
    if not possible:
        raise SnowError(f"{tables} holds none of the pipeline's tables, such as curves.csv")
    output.mkdir(parents=True, exist_ok=True)
    read, captions = functools.cache(lambda name: read_table(tables / f"{name}.csv")), {}
    with matplotlib.rc_context(style.STYLE):
        for draw, names in possible:
            for name, figure, caption in draw(*map(read, names)):  # type: ignore[operator]
                style.save(figure, output / name, smoke)
                captions[name] = caption
    main_table = table.write(read("episodes"), output, smoke) if "episodes" in present else None
    report.write(output, captions, main_table, tables / "provenance.json", smoke)
