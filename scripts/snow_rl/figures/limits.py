"""Where walking stops being possible."""

import numpy as np
import pandas as pd

from snow_rl.figures import style
from snow_rl.figures.experiment import Experiment

PENETRATIONS = {
    "0–10": 0.1,
    "10–20": 0.2,
    "20–30": 0.3,
    "30–50": 0.5,
    "over 50": np.inf,
}  # cm, and each band's top in m
SLOPES = {"0–5": 5, "5–15": 15, "15–25": 25, "over 25": np.inf}


def real_pits(_experiment: Experiment, walks: pd.DataFrame) -> style.Figures:
    bands = {
        name: pd.cut(walks[name], [-np.inf, *tops.values()], labels=list(tops))
        for name, tops in (("slope", SLOPES), ("boot_penetration", PENETRATIONS))
    }
    policies = walks.assign(**bands).groupby("policy", sort=False)
    figure, axes = style.panels(1, policies.ngroups, 2.5, sharey=True)
    for panel, (policy, rows) in zip(axes, policies, strict=True):
        cells = rows.groupby(list(bands), observed=False)["upright"]
        upright, count = cells.sum().unstack(), cells.size().unstack()
        shares = (upright / count).to_numpy()
        panel.imshow(shares, cmap="Blues", vmin=0, vmax=1, origin="lower", aspect="auto")
        for (row, column), share in np.ndenumerate(shares):
            text = f"{upright.iat[row, column]:.0f} / {count.iat[row, column]}"
            panel.text(column, row, text, ha="center", va="center", size=7, color="white" if share > 0.6 else "black")
        panel.set_xticks(range(len(PENETRATIONS)), PENETRATIONS)
        panel.set_yticks(range(len(SLOPES)), SLOPES)
        panel.set_title(style.label(policy))
    axes[0].set_ylabel("Slope (°)")
    figure.supxlabel("How far the simulator sinks a boot (cm)", size=8)
    caption = "Walks of joystick without a fall, of all walks, on pits that SnowPilot's contributors recorded."
    yield "real_pits", figure, caption
