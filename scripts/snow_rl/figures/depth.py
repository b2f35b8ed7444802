"""What deeper snow does to scores, gait and effort."""

import numpy as np
import pandas as pd

from snow_rl.figures import marks, style

PANDOLF_INTERCEPT, PANDOLF_PER_CM = 1.30, 0.082
WALKED = 2.0  # m; the cost of a shorter walk is mostly that of standing
FEWEST_WALKS = 4
GAIT = {
    "clearance": ("Foot clearance (mm)", 1e3),
    "sinkage": ("Sinkage (mm)", 1e3),
    "cost_of_transport": ("Cost of transport (J/(N·m))", 1),
}


def scores(episodes: pd.DataFrame) -> style.Figures:
    figure, axes = style.panels(1, 2, 2.4)
    for panel, (score, label) in zip(axes, style.SCORES.items(), strict=True):
        marks.lines(panel, episodes, 1e3 * episodes["depth"], 100 * episodes[score])
        panel.set(xlabel="Snow depth (mm)", ylabel=label, ylim=(-2, 102))
    style.legend(axes[0])
    yield "depth", figure, f"Scores against the mean depth of US snow at 200 kg/m³. {marks.key(episodes)}"


def gait(episodes: pd.DataFrame) -> style.Figures:
    if not (walks := _walks(episodes)).empty:
        figure, axes = style.panels(1, len(GAIT), 2.3)
        for panel, (column, (label, scale)) in zip(axes, GAIT.items(), strict=True):
            marks.lines(panel, walks, 1e3 * walks["depth"], scale * walks[column])
            panel.set(xlabel="Snow depth (mm)", ylabel=label, ylim=(0, None))
        style.legend(axes[1])
        caption = "Gait in episodes that covered 2 m and had no fall. "
        caption += "Clearance is how far one sole rises above the other (95th percentile)."
        yield "gait", figure, f"{caption} {marks.key(walks)}"


def effort(episodes: pd.DataFrame) -> style.Figures:
    if not (walks := _walks(episodes)).empty:
        figure, (axes,) = style.panels(1, 1, 2.4, width=style.COLUMN_WIDTH)
        footprint = walks.groupby(["policy", "depth"])["sinkage"].transform("mean")
        on_firm_ground = walks[walks["depth"] == 0].groupby("policy")["cost_of_transport"].mean()
        marks.lines(axes, walks, 1e3 * footprint, walks["cost_of_transport"] / walks["policy"].map(on_firm_ground))
        centimetres = np.array([0, 25])
        axes.plot(10 * centimetres, PANDOLF_INTERCEPT + PANDOLF_PER_CM * centimetres, "k--", label="people (Pandolf)")
        axes.set(xlabel="Footprint depth (mm)", ylabel="Cost of transport ÷ firm ground's")
        style.legend(axes)
        caption = f"The robot's mechanical cost, beside the metabolic factor for people. {marks.key(walks)}"
        yield "effort", figure, caption


def _walks(episodes: pd.DataFrame) -> pd.DataFrame:
    walks = episodes.query(f"upright == 1 and distance > {WALKED}")
    return walks[walks.groupby(["policy", "depth"])["episode"].transform("size") >= FEWEST_WALKS]
