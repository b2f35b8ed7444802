"""How training went."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from snow_rl.evaluation.statistics import RUN
from snow_rl.figures import style
from snow_rl.figures.experiment import BASELINE, G1, Experiment

PANELS_ACROSS = 5
DIAGNOSTICS = {
    "return": "Return",
    "episode_length": "Episode length (steps)",
    "value_r2": "R² of value predictions",
    "entropy": "Entropy (nats)",
    "policy_loss": "Policy loss",
    "value_loss": "Value loss",
    "value_target": "Mean value target",
    "value_prediction": "Mean value prediction",
    "gradient_norm": "Gradient norm",
    "advantage_mean": "Mean advantage",
    "advantage_std": "Std of advantages",
    "kl": "KL in the last epoch",
    "clip_fraction": "Clip fraction",
    "learning_rate": "Learning rate",
    "action_std": "Action std",
    "difficulty": "Difficulty",
    "steps_per_second": "Steps a second",
}


def by_steps(axes: Any, runs: pd.DataFrame, column: str, colours: Mapping[str, Any]) -> None:
    """A line a run. Short runs are binned less, so their noise goes behind."""
    for (policy, *_), run in runs.dropna(subset=column).groupby(["policy", *RUN], sort=False):
        length = run["steps"].max() / runs["steps"].max()
        axes.plot(run["steps"], run[column], color=colours[policy], lw=0.8, zorder=1 + length)
    axes.set_ylabel(DIAGNOSTICS[column])
    style.steps_axis(axes)


def learning_curves(experiment: Experiment, curves: pd.DataFrame) -> style.Figures:
    if experiment.task == G1:
        on_flat_ground = curves["policy"] == BASELINE
        phases = {"Flat ground": curves[on_flat_ground], "Snow": curves[~on_flat_ground]}
        phases = {title: runs for title, runs in phases.items() if len(runs)}
    else:
        phases = {"HalfCheetah": curves}
    colours = style.policy_colours(experiment, curves["policy"])
    figure, axes = style.panels(len(phases), 2, 2.1 * len(phases))
    for (title, runs), pair in zip(phases.items(), axes.reshape(-1, 2), strict=True):
        for panel, column in zip(pair, ("return", "episode_length"), strict=True):
            by_steps(panel, runs, column, colours)
            panel.set_title(title)
    style.legend_above(figure, colours)
    caption = "Training episodes, with exploration noise and each policy's own shaped rewards. A line is a run."
    yield "learning_curves", figure, caption


def diagnostics(_experiment: Experiment, curves: pd.DataFrame) -> style.Figures:
    """One page a policy, with a line a run."""
    names = style.file_names("diagnostics", curves["policy"].unique())
    for policy, runs in curves.groupby("policy", sort=False):
        titles = {column: title for column, title in DIAGNOSTICS.items() if column in runs}
        for column in runs.dropna(axis=1, how="all"):
            if column.startswith("reward/"):
                titles[column] = "reward:\n" + style.label(column.removeprefix("reward/"), 24)
        heading = style.label(f"Training diagnostics: {policy}", 90)
        rows = math.ceil(len(titles) / PANELS_ACROSS)
        # In inches. Automatic layout takes seconds here.
        above, below = 0.4 + style.LINE_HEIGHT * len(heading.splitlines()), 0.5
        figure, axes = style.panels(rows, PANELS_ACROSS, 1.2 * rows + above, layout=None)
        height = figure.get_figheight()
        figure.subplots_adjust(
            left=0.07, right=0.99, bottom=below / height, top=1 - above / height, wspace=0.55, hspace=0.85
        )
        each_run = [run for _, run in runs.groupby(RUN)]
        for panel, (column, title) in zip(axes, titles.items(), strict=False):
            for run, colour in zip(each_run, itertools.cycle(style.PALETTE)):
                measured = run[column].notna()
                panel.plot(run["steps"][measured] / 1e6, run[column][measured], color=colour, lw=0.8)
            panel.set_title(title, size=6.5, y=1.04)
            panel.tick_params(labelsize=6, pad=1.5)
            panel.locator_params(nbins=3)
        for unused in axes[len(titles) :]:
            unused.remove()
        figure.suptitle(heading, y=1 - 0.05 / height)
        figure.supxlabel("Environment steps (millions)", size=8)
        yield names[policy], figure, "The trainer's own measurements, with a line a run."
