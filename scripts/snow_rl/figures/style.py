"""One look for every figure."""

import hashlib
import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter

from snow_rl.figures.experiment import BASELINE, Experiment

Figures = Iterator[tuple[str, Figure, str]]  # name, figure and caption

# In inches.
COLUMN_WIDTH, PAGE_WIDTH = 3.5, 7.16  # of one journal column and of two
LARGEST = 30  # of any side
LINE_HEIGHT, LETTER_WIDTH = 0.15, 0.06  # of a label
PATCH_WIDTH = 0.4  # in a legend, with the space around it

LABEL_LETTERS = 40  # in a line
FILE_NAME_LETTERS = 100
SMOKE = "SMOKE TEST: NOT A RESULT"
# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9"
BLUE, ORANGE, GREEN, PINK, RED, SKY = PALETTE
GREY = "#777777"
BLOCK_COLOURS = {"estimator": SKY, "map": GREEN, "reserve": PINK}
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "lines.linewidth": 1.1,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a name may hold a dollar sign
}


def colours(names: Iterable[str]) -> dict[str, Any]:
    """From the palette while it lasts, and otherwise along a rainbow."""
    names = list(dict.fromkeys(names))
    if len(names) <= len(PALETTE):
        return dict(zip(names, PALETTE, strict=False))
    rainbow = matplotlib.colormaps["turbo"](np.linspace(0.05, 0.95, len(names)))
    return {name: tuple(colour) for name, colour in zip(names, rainbow, strict=True)}


def policy_colours(experiment: Experiment, policies: Iterable[str]) -> dict[str, Any]:
    """An arm has the same colour in every figure."""
    shown = list(dict.fromkeys(policies))
    every = colours(name for name in (*experiment.arms, *shown) if name != BASELINE) | {BASELINE: GREY}
    return {name: every[name] for name in shown}


def label(name: str, letters: int = LABEL_LETTERS) -> str:
    """In lines that break between words, or between a sweep's keys and values, where they can."""
    lines = [""]
    for word in re.split(r"(?<=[ _-])|(?=\.[A-Za-z])", name):
        for piece in textwrap.wrap(word, letters, drop_whitespace=False):
            if len(lines[-1]) + len(piece) > letters:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


def label_size(names: Iterable[str], letters: int = LABEL_LETTERS) -> tuple[float, float]:
    """The width and height, in inches, that any of these labels fits in."""
    labels = [label(name, letters).splitlines() for name in names]
    longest = max((len(line) for lines in labels for line in lines), default=0)
    return LETTER_WIDTH * longest, LINE_HEIGHT * max(map(len, labels))


def panels(
    rows: int, columns: int, height: float, width: float = PAGE_WIDTH, layout: Any = "constrained", **options: Any
) -> tuple[Figure, Any]:
    figure = Figure(figsize=(min(width, LARGEST), min(height, LARGEST)), layout=layout)
    return figure, np.ravel(figure.subplots(rows, columns, **options))


def name_ticks(axis: Any, names: Iterable[str], **options: Any) -> None:
    """At 0, 1, 2 and so on. Where the largest figure has no room for all names, they are thinned out."""
    names = list(names)
    _, height = label_size(names)
    step = math.ceil(len(names) * height / LARGEST)
    axis.set_ticks(range(0, len(names), step), [label(name) for name in names[::step]], **options)


def steps_axis(axes: Any) -> None:
    axes.set_xlabel("Environment steps")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def legend(axes: Any, **options: Any) -> None:
    """Each label once, however many lines share it."""
    handles, labels = axes.get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    axes.legend(entries.values(), entries.keys(), **options)


def legend_above(figure: Figure, named_colours: Mapping[str, Any], title: str | None = None) -> None:
    """The figure grows by the room that this needs, however many and however long the names are."""
    width, height = label_size(named_colours)
    in_one_row = sum(LETTER_WIDTH * len(name) + PATCH_WIDTH for name in named_colours) < figure.get_figwidth()
    columns = len(named_colours) if in_one_row else max(1, int(figure.get_figwidth() / (width + PATCH_WIDTH)))
    rows = math.ceil(len(named_colours) / columns)
    figure.set_figheight(figure.get_figheight() + rows * height + LINE_HEIGHT * (2 if title else 1))
    patches = [Patch(color=colour) for colour in named_colours.values()]
    labels = [label(name) for name in named_colours]
    figure.legend(patches, labels, loc="outside upper center", ncols=columns, title=title, handlelength=1.2)


def file_names(prefix: str, names: Iterable[str]) -> dict[str, str]:
    """A file name for each, which stays its own where the file system ignores case or limits length."""
    stems: dict[str, str] = {}
    for name in names:
        safe = re.sub(r"[^\w.,=+-]", "_", name, flags=re.ASCII)[:FILE_NAME_LETTERS]
        if safe != name or f"{prefix}_{safe}".lower() in map(str.lower, stems.values()):
            safe += "~" + hashlib.sha256(name.encode()).hexdigest()[:8]
        stems[name] = f"{prefix}_{safe}"
    return stems


def save(figure: Figure, folder: Path, name: str, smoke: bool) -> None:
    if smoke:
        size = 3.6 * figure.get_figwidth()
        figure.text(0.5, 0.5, SMOKE, size=size, color=RED, alpha=0.5, rotation=12, ha="center", va="center")
    figure.savefig(folder / f"{name}.png", dpi=170)
    figure.set_layout_engine("none")  # laid out once is enough
    figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
