"""The warm start: that it changes nothing, what grows from it, and what it saves."""

import math
from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure, SubFigure

from snow_rl.evaluation.statistics import RUN, SCORES
from snow_rl.figures import marks, style, training
from snow_rl.figures.experiment import BASELINE, Experiment

WEIGHTS = "weight_rms/"
PANELS_ACROSS = 6


def identity(_experiment: Experiment, outputs: pd.DataFrame) -> style.Figures:
    by_output = outputs.groupby("output")
    figure, axes = style.panels(1, by_output.ngroups, 1.9, width=style.COLUMN_WIDTH)
    for panel, (name, rows) in zip(axes, by_output, strict=True):
        middle = rows["baseline"].mean()
        panel.axline((middle, middle), slope=1, color="black", lw=0.5)
        panel.plot(rows["baseline"], rows["expanded"], ".", color=style.BLUE, ms=2)
        panel.set(xlabel="Baseline", title=f"{name.capitalize()}: within {rows['largest_deviation'].max():.1g}")
    axes[0].set_ylabel("Expanded")
    caption = "Step 0: both checkpoints' outputs on observations from snow. A sample is drawn; the titles cover all."
    yield "identity", figure, caption


def weight_growth(_experiment: Experiment, curves: pd.DataFrame) -> style.Figures:
    every_block = {"stock": style.GREY} | style.BLOCK_COLOURS
    colours = {block: colour for block, colour in every_block.items() if WEIGHTS + block in curves}
    watched = curves.dropna(subset=[WEIGHTS + block for block in colours])
    if not colours or watched.empty:
        return
    arms = watched.groupby("policy", sort=False)
    columns = min(arms.ngroups, PANELS_ACROSS)
    rows = math.ceil(arms.ngroups / columns)
    letters = int((style.PAGE_WIDTH - 1) / columns / style.LETTER_WIDTH)
    _, title_height = style.label_size(watched["policy"].unique(), letters)
    figure, axes = style.panels(rows, columns, 0.8 + rows * (1.1 + title_height), sharey=True)
    for panel, (arm, runs) in zip(axes, arms, strict=False):
        for _, run in runs.groupby(RUN):
            for block, colour in colours.items():
                panel.plot(run["steps"], run[WEIGHTS + block], color=colour)
        panel.set_title(style.label(arm, letters))
        style.steps_axis(panel)
        panel.set_xlabel("")
    for unused in axes[arms.ngroups :]:
        unused.remove()
    figure.supxlabel("Environment steps", size=8)
    figure.supylabel("Actor's input weights (RMS)", size=8)
    style.legend_above(figure, colours)
    caption = "The size of each block's first-layer weights, with a line a run. A blanked block's do not change."
    yield "weight_growth", figure, caption


def against_scratch(experiment: Experiment, curves: pd.DataFrame, episodes: pd.DataFrame) -> style.Figures:
    if not (arms := experiment.warm_and_cold()):
        return
    shown = episodes[episodes["policy"].isin([BASELINE, *arms])]
    colours = style.policy_colours(experiment, shown["policy"])
    _, row_height = style.label_size(colours)
    heights = 2.0, min(0.6 + 1.2 * row_height * len(colours), style.LARGEST)
    figure = Figure(figsize=(style.PAGE_WIDTH, sum(heights)), layout="constrained")
    halves = figure.add_gridspec(2, 1, height_ratios=heights)
    above, below = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    _with_and_without_the_baseline(above, experiment, curves[curves["policy"].isin(arms)], colours)
    for panel, score in zip(below.subplots(1, len(SCORES), sharey=True), SCORES, strict=True):
        marks.policy_rows(panel, shown, score, colours)
    marks.caution(figure, shown)
    caption = (
        "Warm starts against random weights. Above: training return, which from random weights is at first made in a "
        "harness. A warm start's steps leave out those of the policy that it starts from, unless the title counts "
        "them. Below: the mean over the terrains."
    )
    yield "warm_start", figure, f"{caption} {marks.COMMAND} {marks.key(shown)}"


def _with_and_without_the_baseline(
    figure: SubFigure, experiment: Experiment, curves: pd.DataFrame, colours: Mapping[str, str]
) -> None:
    head_starts = {"Steps on snow": 0}
    if experiment.baseline_steps:
        head_starts["Counting the baseline's steps"] = experiment.baseline_steps
    is_warm = curves["policy"].map(lambda name: experiment.arms[name].start == BASELINE)
    panels = figure.subplots(1, len(head_starts), sharey=True, squeeze=False)[0]
    for panel, (title, head_start) in zip(panels, head_starts.items(), strict=True):
        training.by_steps(panel, curves.assign(steps=curves["steps"] + head_start * is_warm), "return", colours)
        panel.set_title(title)
