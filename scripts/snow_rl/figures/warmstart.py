"""The warm start: that it changes nothing, what grows from it, and what it saves."""

import numpy as np
import pandas as pd

from snow_rl.figures import marks, style, training

COMPARED = "baseline", "quarter", "full", "scratch"
BLOCK_COLOURS = {"stock": style.GREY, "estimator": style.SKY, "map": style.GREEN, "reserve": style.PINK}


def identity(outputs: pd.DataFrame) -> style.Figures:
    figure, axes = style.panels(1, 2, 1.9, width=style.COLUMN_WIDTH)
    for panel, (name, rows) in zip(axes, outputs.groupby("output"), strict=True):
        panel.axline((rows["baseline"].mean(),) * 2, slope=1, color="black", lw=0.5)
        panel.plot(rows["baseline"], rows["expanded"], ".", color=style.BLUE, ms=2)
        panel.set(xlabel="Baseline", title=f"{name.capitalize()}: within {rows['largest_deviation'].max():.1g}")
    axes[0].set_ylabel("Expanded")
    caption = "Step 0: both checkpoints' outputs on observations from snow. A sample is drawn; the titles cover all."
    yield "identity", figure, caption


def weight_growth(curves: pd.DataFrame) -> style.Figures:
    if "weight_rms/stock" not in curves:
        return
    arms = curves.dropna(subset="weight_rms/stock").groupby("policy", sort=False)
    figure, axes = style.panels(1, arms.ngroups, 2.2, sharey=True)
    for panel, (arm, runs) in zip(axes, arms, strict=True):
        for _, run in runs.groupby("seed"):
            for block, colour in BLOCK_COLOURS.items():
                panel.plot(run["steps"], run[f"weight_rms/{block}"], color=colour, label=block)
        panel.set_title(arm)
        style.steps_axis(panel)
        panel.set_xlabel("")
    figure.supxlabel("Environment steps", size=8)
    axes[0].set_ylabel("Actor's input weights (RMS)")
    style.legend(axes[0])
    caption = "The size of each block's first-layer weights, with a line a seed. A blanked block stays zero."
    yield "weight_growth", figure, caption


def against_scratch(curves: pd.DataFrame, episodes: pd.DataFrame) -> style.Figures:
    if not {"full", "scratch"} <= set(curves["policy"]):
        return
    figure, (learning, *final) = style.panels(1, 3, 2.4, width_ratios=[3, 2, 2])
    training.by_steps(learning, curves[curves["policy"].isin(["full", "scratch"])], "return")
    style.legend(learning)
    shown = pd.concat(episodes[episodes["policy"] == policy] for policy in COMPARED)
    for panel, score in zip(final, style.SCORES, strict=True):
        marks.bars(panel, shown.assign(terrain=""), score, "terrain", "policy", style.POLICY_COLOURS)
        centres = [np.mean(bar.get_bbox().intervalx) for bar in panel.patches]
        panel.set_xticks(centres, shown["policy"].unique(), rotation=30, ha="right", rotation_mode="anchor")
    caption = "Warm start against random weights. Left: training return. Scratch's early return is made in a harness. "
    caption += "Right: the mean over the benchmark's terrains. The baseline is the warm start at step 0, "
    caption += f"and quarter is a warm start with a quarter of the steps. {marks.key(shown)}"
    yield "warm_start", figure, caption
