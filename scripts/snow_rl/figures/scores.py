"""How well the policies walk on each terrain."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from snow_rl.figures import marks, style

HEADLINE = ["baseline", "full", "blind"]
BLANKING_COLOURS = {"none": style.BLUE, "estimator": style.SKY, "map": style.GREEN, "reserve": style.PINK}


def by_terrain(episodes: pd.DataFrame) -> style.Figures:
    shown = _headline(episodes)
    caption = "Distance made before a fall, and episodes without one, in 8 s at a commanded 0.8 m/s on held-out ground."
    yield "terrains", _by_terrain(shown, "policy", style.POLICY_COLOURS), f"{caption} {marks.key(shown)}"


def sensor_benefit(comparisons: pd.DataFrame) -> style.Figures:
    """A few falls in a hundred do not show on a bar of 0 to 100."""
    if (against_blind := comparisons[comparisons["minus"] == "blind"]).empty:
        return
    figure, axes = style.panels(1, 2, 2.0, sharey=True)
    for panel, score in zip(axes, style.SCORES, strict=True):
        rows = against_blind[against_blind["score"] == score]
        panel.axvline(0, color=style.GREY, lw=0.6)
        panel.plot(100 * rows["difference"], rows["terrain"], "o", color=style.BLUE, ms=3.5)
        panel.hlines(rows["terrain"], 100 * rows["low"], 100 * rows["high"], color=style.BLUE)
        panel.set_xlabel(f"{score.capitalize()}: full minus blind (percentage points)")
    axes[0].invert_yaxis()
    unit = against_blind["interval_over"].iloc[0]
    yield "sensor_benefit", figure, f"What the sensors add, with Student's 95% intervals over {unit}s."


def ablations(episodes: pd.DataFrame) -> style.Figures:
    if len(_headline(episodes)) < len(episodes):
        arms = episodes[~episodes["policy"].isin(["baseline", "quarter"])]
        caption = f"The arms, each trained for the same number of steps. {marks.key(arms)}"
        yield "ablations", _by_terrain(arms, "policy", style.POLICY_COLOURS), caption


def blanking(episodes: pd.DataFrame) -> style.Figures:
    colours = dict.fromkeys(episodes["blanked"], style.ORANGE) | BLANKING_COLOURS
    caption = "The trained full policy, with one sensor block, or all, held at zero in the test. Zero is the middle "
    caption += f"of each channel's range, so a drop shows reliance on the block, not need of it. {marks.key(episodes)}"
    yield "blanking", _by_terrain(episodes, "blanked", colours, "Blanked block"), caption


def agreement(episodes: pd.DataFrame) -> style.Figures:
    colours = dict(zip(episodes["simulator"].unique(), style.PALETTE, strict=False))
    caption = "One policy on native MuJoCo at 2 ms and at 1 ms, and on MJX, with 95% bootstrap intervals over episodes."
    yield "agreement", _by_terrain(episodes.assign(seed=0), "simulator", colours), caption


def _headline(rows: pd.DataFrame) -> pd.DataFrame:
    """Leave the ablations to their own figure, once there are too many policies for one."""
    return rows[rows["policy"].isin(HEADLINE)] if rows["policy"].nunique() > len(HEADLINE) else rows


def _by_terrain(episodes: pd.DataFrame, series: str, colours: Mapping[str, str], title: str | None = None) -> Any:
    figure, axes = style.panels(2, 1, 3.6, sharex=True)
    for panel, score in zip(axes, style.SCORES, strict=True):
        marks.bars(panel, episodes, score, "terrain", series, colours)
    axes[1].set_xlabel("Terrain")
    style.legend(axes[0], ncols=6, loc="lower center", bbox_to_anchor=(0.5, 1), title=title)
    return figure
