"""A mean with its seeds and its interval, drawn the same way everywhere."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from snow_rl.evaluation.statistics import estimate
from snow_rl.figures import style


def bars(axes: Any, episodes: pd.DataFrame, score: str, across: str, series: str, colours: Mapping[str, str]) -> None:
    """A cluster for each value of `across`, with a bar for each value of `series`. Scores are shares."""
    places = {name: index for index, name in enumerate(episodes[across].unique())}
    groups = episodes.groupby(series, sort=False)
    width = 0.8 / groups.ngroups
    for index, (name, rows) in enumerate(groups):
        rows = rows.assign(x=rows[across].map(places) + (index + 0.5) * width - 0.4, y=100 * rows[score])
        means = estimate(rows, ["x"], ["y"])
        axes.bar(means["x"], means["y"], 0.92 * width, color=colours[name], label=name)
        axes.vlines(means["x"], means["y_low"], means["y_high"], color="black", lw=0.7)
        _seeds(axes, rows, "black")
    axes.set_xticks(range(len(places)), list(places))
    axes.set(ylabel=style.SCORES[score], ylim=(0, 102))


def lines(axes: Any, episodes: pd.DataFrame, x: pd.Series, y: pd.Series) -> None:
    """A line a policy."""
    for policy, rows in episodes.assign(x=x, y=y).groupby("policy", sort=False):
        means, colour = estimate(rows, ["x"], ["y"]).sort_values("x"), style.POLICY_COLOURS[policy]
        axes.plot(means["x"], means["y"], color=colour, label=policy)
        axes.fill_between(means["x"], means["y_low"], means["y_high"], color=colour, alpha=0.2, lw=0)
        _seeds(axes, rows, colour)


def _seeds(axes: Any, rows: pd.DataFrame, colour: str) -> None:
    if rows["seed"].nunique() > 1:
        points = rows.groupby(["x", "seed"], as_index=False)["y"].mean()
        axes.plot(points["x"], points["y"], ".", color=colour, ms=2.5, clip_on=False)


def key(episodes: pd.DataFrame) -> str:
    """The sentence of a caption that explains the marks."""
    units = estimate(episodes, ["policy"], []).groupby("interval_over", sort=False)["policy"].agg(", ".join)
    over = " and ".join(f"over {unit}s ({policies})" for unit, policies in units.items())
    return "Dots are seeds. " * (episodes["seed"].nunique() > 1) + f"Intervals are 95% bootstrap intervals {over}."
