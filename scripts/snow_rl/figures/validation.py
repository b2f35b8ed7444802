"""The simulated snow and sensors, beside theory and truth."""

import pandas as pd

from snow_rl.evaluation.statistics import NINETY_PERCENT
from snow_rl.figures import style
from snow_rl.figures.experiment import Experiment

SHOWN_TERRAINS = ("hazard", "crust")
MARKERS = "o", "s", "^", "D"


def mechanics(_experiment: Experiment, pressing: pd.DataFrame, shearing: pd.DataFrame) -> style.Figures:
    figure, (bottomless, finite, shear) = style.panels(1, 3, 2.5)
    for snow, colour in style.colours(pressing["snow"]).items():
        for panel, layer in ((bottomless, "bottomless"), (finite, "finite")):
            curve = pressing[(pressing["snow"] == snow) & (pressing["layer"] == layer)]
            panel.plot(1e3 * curve["sinkage"], curve["load"], color=colour, lw=2, alpha=0.7, label=snow)
            loading = curve[curve["loading"].astype(bool)]
            panel.plot(1e3 * loading["sinkage"], loading["bekker"], "k--", lw=0.7, label="Bekker")
            panel.set(xlabel="Sinkage (mm)", ylabel="Load on a sole (N)")
        layers = shearing[shearing["snow"] == snow].groupby("layer")
        for (layer, rows), marker in zip(layers, MARKERS, strict=False):
            shear.plot(rows["load"], rows["theory"], "k--", lw=0.7, label="Mohr–Coulomb + Rankine")
            shear.plot(rows["load"], rows["drag"], marker, color=colour, ms=3)
            shear.plot([], [], marker, color=style.GREY, ms=3, label=layer)
    limit = pressing.loc[pressing["layer"] == "finite", "limit"].max()
    finite.axvline(1e3 * limit, color="black", ls=":", lw=0.7, label="compaction limit")
    bottomless.set_title("Load cycle, bottomless")
    finite.set_title("Load cycle, 198 mm layer")
    shear.set(title="Steady drag", xlabel="Load on a sole (N)", ylabel="Drag (N)", ylim=(0, 390))
    for panel in (bottomless, finite, shear):
        style.legend(panel, loc="upper left")
    yield "mechanics", figure, "A sole-sized plate, pressed and dragged through the simulator in three published snows."


def beliefs(_experiment: Experiment, traces: pd.DataFrame) -> style.Figures:
    figure, axes = style.panels(3, len(SHOWN_TERRAINS), 4.2, sharex="col")
    columns = axes.reshape(3, -1).T
    for terrain, (depth, bearing, hazard) in zip(SHOWN_TERRAINS, columns, strict=True):
        trace = traces[traces["terrain"] == terrain]
        for panel, name, scale, label in ((depth, "depth", 1e3, "Depth (mm)"), (bearing, "bearing", 1, "Bearing (N)")):
            mean, margin = scale * trace[name], scale * NINETY_PERCENT * trace[f"{name}_std"]
            low = (mean - margin).clip(lower=0)
            panel.fill_between(
                trace["time"], low, mean + margin, color=style.SKY, alpha=0.4, lw=0, label="90% interval"
            )
            panel.plot(trace["time"], mean, color=style.BLUE, label="belief")
            panel.plot(trace["time"], scale * trace[f"true_{name}"], "k", lw=0.7, label="truth")
            panel.set_ylabel(label)
        hazard.plot(trace["time"], trace["hazard"], color=style.BLUE)
        hazard.plot(trace["time"], trace["unsafe"].astype(float), "k", lw=0.7)
        hazard.set(xlabel="Time (s)", ylabel="P(hazard)")
        depth.set_title(f"{terrain}: 0.32 m ahead of the left foot, episode 0")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    yield "beliefs", figure, "What the belief map holds for a foothold, beside the truth, along one walk."
