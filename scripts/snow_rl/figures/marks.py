"""A mean with its runs and its interval, drawn the same way everywhere."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from snow_rl.config.terrain import COMMANDED_SPEED
from snow_rl.evaluation.intervals import Limits
from snow_rl.evaluation.statistics import ALL_SCORES, RUN, RUNS_FOR_INTERVAL, estimate, unit_of
from snow_rl.figures import style
from snow_rl.figures.experiment import BASELINE

LABELS = {
    "success": "Success (% of episodes)",
    "progress": "Progress (% of 6.4 m)",
    "speed": "Speed made (m/s)",
    "upright": "Upright (% of episodes)",
}
SCALES = {"success": 100, "progress": 100, "speed": 1, "upright": 100}
INTERVALS_OVER = {"replicate": "replicates and episodes", "seed": "seeds and episodes", "episode": "episodes alone"}
RUN_DOTS = {"ls": "", "marker": ".", "color": "black", "ms": 2.5, "clip_on": False, "in_layout": False}
MOST_NAMED = 4  # policies, in a caption
FEW_RUNS = f"With fewer than {RUNS_FOR_INTERVAL} independent runs, a difference between arms may be luck"
COMMAND = f"The dashed line is the commanded {COMMANDED_SPEED} m/s."


def scores_in(episodes: pd.DataFrame) -> list[str]:
    """The blanking table of format 1 has no speed."""
    return [score for score in ALL_SCORES if score in episodes]


def bars(axes: Any, episodes: pd.DataFrame, score: str, series: str, colours: Mapping[str, Any]) -> None:
    """A cluster for each terrain, with a bar for each value of `series`."""
    places = {name: index for index, name in enumerate(episodes["terrain"].unique())}
    groups = episodes.groupby(series, sort=False)
    width = 0.8 / groups.ngroups
    for index, (name, rows) in enumerate(groups):
        offset = (index + 0.5) * width - 0.4
        means, runs = _means_and_runs(
            rows, rows["terrain"].map(places) + offset, score, ALL_SCORES[score], SCALES[score]
        )
        axes.bar(means.index, means["mean"], 0.92 * width, color=colours[name])
        axes.vlines(means.index, means["low"], means["high"], color="black", lw=0.7)
        axes.plot(runs.index, runs, **RUN_DOTS)
    axes.set_xticks(range(len(places)), list(places))
    score_axis(axes, "y", score)


def policy_rows(axes: Any, episodes: pd.DataFrame, score: str, colours: Mapping[str, Any]) -> None:
    """A level bar for each policy in `colours`, which leaves room for any name."""
    places = {name: index for index, name in enumerate(colours)}
    means, runs = _means_and_runs(episodes, episodes["policy"].map(places), score, ALL_SCORES[score], SCALES[score])
    axes.barh(means.index, means["mean"], 0.75, color=list(colours.values()))
    axes.hlines(means.index, means["low"], means["high"], color="black", lw=0.7)
    axes.plot(runs, runs.index, **RUN_DOTS)
    style.name_ticks(axes.yaxis, colours)
    axes.set_ylim(len(colours) - 0.5, -0.5)
    score_axis(axes, "x", score)


def lines(axes: Any, episodes: pd.DataFrame, x: str, y: str, colours: Mapping[str, Any], scale: float = 1) -> None:
    """A line a policy, against a length that is drawn in mm. What is not a score cannot be negative."""
    opacity = min(0.15, 0.5 / len(colours))  # so that the bands together hide no line
    for policy, rows in episodes.groupby("policy", sort=False):
        means, runs = _means_and_runs(rows, 1e3 * rows[x], y, ALL_SCORES.get(y, (0, np.inf)), scale)
        axes.plot(means.index, means["mean"], color=colours[policy])
        axes.fill_between(means.index, means["low"], means["high"], color=colours[policy], alpha=opacity, lw=0)
        axes.plot(runs.index, runs, ".", color=colours[policy], ms=2.5)


def grid(axes: Any, means: pd.DataFrame, score: str) -> None:
    """A shaded cell for each mean, with its value where there is room."""
    values = SCALES[score] * means.to_numpy()
    top = 1.5 * COMMANDED_SPEED if score == "speed" else 100
    axes.imshow(values, cmap="Blues", vmin=0, vmax=top, aspect="auto", interpolation="none")
    if means.size <= 1000 and len(means) * style.LINE_HEIGHT < style.LARGEST:
        for (row, column), value in np.ndenumerate(values):
            text = f"{value:.2f}" if score == "speed" else f"{value:.0f}"
            colour = "white" if value > 0.6 * top else "black"
            axes.text(column, row, text, size=6, color=colour, ha="center", va="center", in_layout=False)
    style.name_ticks(axes.xaxis, means.columns, rotation=90)
    style.name_ticks(axes.yaxis, means.index)
    axes.set_title(LABELS[score])


def score_axis(axes: Any, direction: str, score: str) -> None:
    axes.set(**{f"{direction}label": LABELS[score]})
    if score != "speed":
        axes.set(**{f"{direction}lim": (0, 102)})
    elif direction == "x":
        axes.axvline(COMMANDED_SPEED, color="black", ls="--", lw=0.6)
    else:
        axes.axhline(COMMANDED_SPEED, color="black", ls="--", lw=0.6)


def _means_and_runs(
    episodes: pd.DataFrame, places: pd.Series, column: str, limits: Limits, scale: float
) -> tuple[pd.DataFrame, pd.Series]:
    """By place: the mean with its interval, and each run's own mean if there are several."""
    episodes = episodes.assign(place=places)
    means = estimate(episodes, ["place"], {column: limits}).set_index("place").sort_index()
    means = means[[column, f"{column}_low", f"{column}_high"]].set_axis(["mean", "low", "high"], axis=1)
    runs = episodes.groupby(["place", *RUN])[column].mean().droplevel(RUN)
    return scale * means, scale * runs[runs.index.duplicated(keep=False)]


def caution(figure: Figure, episodes: pd.DataFrame) -> None:
    """In the picture itself, which travels without its caption. The baseline alone is expected to be one run."""
    arms = episodes[episodes["policy"] != BASELINE].groupby("policy")
    if any(unit_of(rows) == "episode" for _, rows in arms):
        figure.supxlabel(FEW_RUNS, size=8)


def key(episodes: pd.DataFrame, places: str = "terrain") -> str:
    """The sentences of a caption that explain the marks."""
    units: dict[str, dict[str, None]] = {}
    for (policy, _), rows in episodes.groupby(["policy", places], sort=False):
        units.setdefault(unit_of(rows), {})[policy] = None
    parts = []
    for unit, policies in units.items():
        named = ", ".join(policies) if len(policies) <= MOST_NAMED else f"{len(policies)} policies"
        parts.append(f"over {INTERVALS_OVER[unit]} ({named})")
    sentences = [f"The 95% intervals are {', and '.join(parts)}."]
    if len(episodes.drop_duplicates(["policy", *RUN])) > episodes["policy"].nunique():
        sentences.insert(0, "Dots are runs.")
    if "episode" in units:
        sentences.append("One over episodes alone holds for those checkpoints, and not for another training.")
    return " ".join(sentences)
