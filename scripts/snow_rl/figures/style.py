"""One look for every figure."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

Figures = Iterator[tuple[str, Figure, str]]  # name, figure and caption

COLUMN_WIDTH, PAGE_WIDTH = 3.5, 7.16  # inches, of one journal column and of two
SMOKE = "SMOKE TEST: NOT A RESULT"
SCORES = {"progress": "Progress (% of 6.4 m)", "upright": "Upright (% of episodes)"}
# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#777777"
BLUE, ORANGE, GREEN, PINK, SKY, RED, GREY = PALETTE
POLICY_COLOURS = {
    "baseline": GREY,
    "full": BLUE,
    "blind": ORANGE,
    "no_map": GREEN,
    "no_reserve": PINK,
    "scratch": RED,
    "quarter": SKY,
}
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "lines.linewidth": 1.1,
    "pdf.fonttype": 42,
}


def panels(
    rows: int, columns: int, height: float, width: float = PAGE_WIDTH, layout: Any = "constrained", **options: Any
) -> tuple[Figure, Any]:
    figure = Figure(figsize=(width, height), layout=layout)
    return figure, np.ravel(figure.subplots(rows, columns, **options))


def steps_axis(axes: Any) -> None:
    axes.set_xlabel("Environment steps")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def legend(axes: Any, **options: Any) -> None:
    """Each label once, however many seeds share it."""
    handles, labels = axes.get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    axes.legend(entries.values(), entries.keys(), **options)


def save(figure: Figure, stem: Path, smoke: bool) -> None:
    if smoke:
        size = 3.6 * figure.get_figwidth()
        figure.text(0.5, 0.5, SMOKE, size=size, color=RED, alpha=0.5, rotation=12, ha="center", va="center")
    figure.savefig(stem.with_suffix(".png"), dpi=170)
    figure.set_layout_engine("none")  # laid out once is enough
    figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
