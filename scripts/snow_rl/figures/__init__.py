"""Figures from tables. Nothing here simulates."""

from pathlib import Path

import matplotlib
import pandas as pd

from snow_rl.errors import SnowError
from snow_rl.figures import scores, style, training, validation

# Each yields named figures from the tables listed, and is skipped where an experiment has none.
DRAWINGS = (
    (training.learning_curves, ["curves"]),
    (training.weight_growth, ["curves"]),
    (training.diagnostics, ["curves"]),
    (scores.by_terrain, ["summary", "episodes"]),
    (scores.by_depth, ["depths"]),
    (scores.agreement, ["agreement"]),
    (validation.mechanics, ["pressing", "shearing"]),
    (validation.beliefs, ["beliefs"]),
)


def draw_all(tables: Path, output: Path, smoke: bool = False) -> None:
    possible = [(draw, names) for draw, names in DRAWINGS if all((tables / f"{n}.csv").is_file() for n in names)]
    if not possible:
        raise SnowError(f"{tables} holds none of the pipeline's tables, such as curves.csv")
    output.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context(style.STYLE):
        for draw, names in possible:
            # A terrain may be called "1" or "NA".
            read = (pd.read_csv(tables / f"{name}.csv", converters={"terrain": str}) for name in names)
            for name, figure in draw(*read):  # type: ignore[operator]
                style.save(figure, output / name, smoke)
