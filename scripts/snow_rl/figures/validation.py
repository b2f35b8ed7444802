"""The simulated snow and sensors, beside theory and truth."""

import pandas as pd

from snow_rl.evaluation.statistics import NINETY_PERCENT
from snow_rl.figures import style

SHOWN_TERRAINS = ("hazard", "crust")


def mechanics(pressing: pd.DataFrame, shearing: pd.DataFrame) -> style.Figures:
    figure, (bottomless, finite, shear) = style.panels(1, 3, 2.5)
    for snow, colour in zip(pressing["snow"].unique(), style.PALETTE, strict=False):
        for panel, layer in ((bottomless, "bottomless"), (finite, "finite")):
            curve = pressing[(pressing["snow"] == snow) & (pressing["layer"] == layer)]
            panel.plot(1e3 * curve["sinkage"], curve["load"], color=colour, lw=2, alpha=0.7, label=snow)
            loading = curve[curve["loading"]]
            panel.plot(1e3 * loading["sinkage"], loading["bekker"], "k--", lw=0.7, label="Bekker")
            panel.set(xlabel="Sinkage (mm)", ylabel="Load on a sole (N)")
        for (layer, rows), marker in zip(shearing[shearing["snow"] == snow].groupby("layer"), "os", strict=True):
            shear.plot(rows["load"], rows["theory"], "k--", lw=0.7, label="Mohr–Coulomb + Rankine")
            shear.plot(rows["load"], rows["drag"], marker, color=colour, ms=3)
            shear.plot([], [], marker, color=style.GREY, ms=3, label=layer)
    limit = pressing.loc[pressing["layer"] == "finite", "limit"].iloc[0]
    finite.axvline(1e3 * limit, color="black", ls=":", lw=0.7, label="compaction limit")
    bottomless.set_title("Load cycle, bottomless")
    finite.set_title("Load cycle, 198 mm layer")
    shear.set(title="Steady drag", xlabel="Load on a sole (N)", ylabel="Drag (N)", ylim=(0, 390))
    for panel in (bottomless, finite, shear):
        style.legend(panel, loc="upper left")
    yield "mechanics", figure, "A sole-sized plate, pressed and dragged through the simulator in three published snows."


def beliefs(traces: pd.DataFrame) -> style.Figures:
    figure, axes = style.panels(3, len(SHOWN_TERRAINS), 4.2, sharex="col")
    for terrain, (depth, bearing, hazard) in zip(SHOWN_TERRAINS, axes.reshape(3, -1).T, strict=True):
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
    axes[0].legend(ncols=3)
    yield "beliefs", figure, "What the belief map holds for a foothold, beside the truth, along one walk."
