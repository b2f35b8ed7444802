"""What deeper snow does to scores, gait and effort."""

import numpy as np
import pandas as pd

from snow_rl.evaluation.statistics import SCORES
from snow_rl.figures import marks, style
from snow_rl.figures.experiment import Experiment

PANDOLF_INTERCEPT, PANDOLF_PER_CM = 1.30, 0.082
WALKED = 2.0  # m; the cost of a shorter walk is mostly that of standing
FEWEST_WALKS = 4
GAIT = {
    "clearance": ("Foot clearance (mm)", 1e3),
    "sinkage": ("Sinkage (mm)", 1e3),
    "cost_of_transport": ("Cost of transport (J/(N·m))", 1),
}


def scores(experiment: Experiment, episodes: pd.DataFrame) -> style.Figures:
    colours = style.policy_colours(experiment, episodes["policy"])
    figure, axes = style.panels(1, len(SCORES), 2.2)
    for panel, score in zip(axes, SCORES, strict=True):
        marks.lines(panel, episodes, "depth", score, colours, marks.SCALES[score])
        marks.score_axis(panel, "y", score)
        panel.set_xlabel("Snow depth (mm)")
    style.legend_above(figure, colours)
    marks.caution(figure, episodes)
    caption = f"Scores against the mean depth of US snow at 200 kg/m³. {marks.COMMAND}"
    yield "depth", figure, f"{caption} {marks.key(episodes, 'depth')}"


def gait(experiment: Experiment, episodes: pd.DataFrame) -> style.Figures:
    walks = _walks(episodes)
    if walks.empty:
        return
    colours = style.policy_colours(experiment, walks["policy"])
    figure, axes = style.panels(1, len(GAIT), 2.2)
    for panel, (column, (label, scale)) in zip(axes, GAIT.items(), strict=True):
        marks.lines(panel, walks, "depth", column, colours, scale)
        panel.set(xlabel="Snow depth (mm)", ylabel=label, ylim=(0, None))
    style.legend_above(figure, colours)
    caption = "Gait in episodes that covered 2 m and had no fall. "
    caption += "Clearance is how far one sole rises above the other (95th percentile)."
    yield "gait", figure, f"{caption} {marks.key(walks, 'depth')}"


def effort(experiment: Experiment, episodes: pd.DataFrame) -> style.Figures:
    walks = _walks(episodes)
    if walks.empty:
        return
    on_firm_ground = walks[walks["depth"] == 0].groupby("policy")["cost_of_transport"].mean()
    walks = walks.assign(
        footprint=walks.groupby(["policy", "depth"])["sinkage"].transform("mean").fillna(0),
        effort=walks["cost_of_transport"] / walks["policy"].map(on_firm_ground),
    )
    colours = style.policy_colours(experiment, walks["policy"])
    width = style.COLUMN_WIDTH if len(colours) <= len(style.PALETTE) else style.PAGE_WIDTH
    figure, (axes,) = style.panels(1, 1, 2.4, width)
    marks.lines(axes, walks, "footprint", "effort", colours)
    centimetres = np.array([0, 25])
    axes.plot(10 * centimetres, PANDOLF_INTERCEPT + PANDOLF_PER_CM * centimetres, "k--", label="people (Pandolf)")
    axes.set(xlabel="Footprint depth (mm)", ylabel="Cost of transport ÷ firm ground's")
    style.legend(axes)
    style.legend_above(figure, colours)
    caption = "The robot's mechanical cost, beside the metabolic factor for people."
    yield "effort", figure, f"{caption} {marks.key(walks, 'depth')}"


def _walks(episodes: pd.DataFrame) -> pd.DataFrame:
    walks = episodes[(episodes["upright"] == 1) & (episodes["distance"] > WALKED)]
    walks_at_depth = walks.groupby(["policy", "depth"])["episode"].transform("size")
    return walks[walks_at_depth >= FEWEST_WALKS]
