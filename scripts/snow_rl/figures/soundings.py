"""Terrains' layers, beside the load that a sole meets in them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np

from snow_rl.config.layer import HARDNESSES
from snow_rl.figures import style
from snow_rl.robot.body import BODY_WEIGHT
from snow_rl.snow import hardness
from snow_rl.snow.sounding import Sounding

ROW_HEIGHT = 2.2  # inches
SHALLOWEST_AXIS = 10.0  # cm
HEAVIEST_AXIS = 4 * BODY_WEIGHT


def draw(soundings: Mapping[str, Sounding], path: Path, image_format: str) -> None:
    with matplotlib.rc_context(style.STYLE):
        figure, axes = style.panels(len(soundings), 2, ROW_HEIGHT * len(soundings), sharey="row")
        for (name, sounding), (left, right) in zip(soundings.items(), axes.reshape(-1, 2), strict=True):
            _layers(left, sounding)
            _load(right, sounding)
            left.set_title(f"{style.label(name, 60)}, {sounding.terrain.slope[0]:.0f}°", loc="left")
        figure.savefig(path, dpi=170, format=image_format)


def _layers(axes: Any, sounding: Sounding) -> None:
    terrain, depth = sounding.terrain, 100 * sounding.terrain.mean_depth
    axes.set(ylabel="Below the surface (cm)", ylim=(1.03 * max(depth, SHALLOWEST_AXIS), 0))
    axes.axhline(depth, color="black", lw=0.7)
    if not terrain.layers:
        axes.axhspan(0, depth, color=style.SKY, alpha=0.5, lw=0)
        axes.set(xticks=[], xlabel=f"One layer of {terrain.density:.0f} kg/m³" if depth else "Bare ground")
        return
    thickness = np.array([layer.thickness for layer in terrain.layers])
    thickness *= depth / thickness.sum()
    widths = [hardness.hardness(layer) for layer in terrain.layers]
    axes.barh(thickness.cumsum() - thickness, widths, thickness, align="edge", color=style.SKY, ec="white", lw=0.4)
    axes.set_xticks(range(1, len(HARDNESSES) + 1), HARDNESSES)
    axes.set_xlabel("Hand hardness")


def _load(axes: Any, sounding: Sounding) -> None:
    """The firm layer bears any load."""
    sinkage, load = 100 * np.append(sounding.sinkage, sounding.sinkage[-1]), np.append(sounding.load, HEAVIEST_AXIS)
    axes.plot(load, sinkage, color=style.BLUE)
    axes.axvline(BODY_WEIGHT, color=style.GREY, ls=":", lw=0.7, label="The G1's weight")
    for who, depth, colour in (
        ("A person", sounding.boot_penetration, style.ORANGE),
        ("The G1", sounding.g1_sinkage, style.RED),
    ):
        axes.axhline(100 * depth, color=colour, ls="--", lw=0.8, label=f"{who} sinks {100 * depth:.0f} cm")
    axes.set(xlabel="Load on a G1's sole at that sinkage (N)", xlim=(0, HEAVIEST_AXIS))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
