"""How well the policies walk."""

from typing import Any

import numpy as np
import pandas as pd

from snow_rl.evaluation.statistics import interval, summarise
from snow_rl.figures import style

SCORES = {"progress": "Progress (% of 6.4 m)", "upright": "Upright (% of episodes)"}
PANDOLF_INTERCEPT, PANDOLF_PER_CM = 1.30, 0.082
WALKED = 2.0  # m; a shorter episode is mostly its start and its fall


def by_terrain(summary: pd.DataFrame, episodes: pd.DataFrame) -> style.Figures:
    yield "terrains", _bars(summary, episodes, style.POLICY_COLOURS)


def agreement(episodes: pd.DataFrame) -> style.Figures:
    episodes = episodes.rename(columns={"simulator": "policy"}).assign(seed=0)
    colours = dict(zip(episodes["policy"].unique(), style.PALETTE, strict=False))
    yield "agreement", _bars(summarise(episodes), episodes, colours)


def _bars(summary: pd.DataFrame, episodes: pd.DataFrame, colours: dict[str, str]) -> Any:
    figure, axes = style.panels(2, 1, 3.8, sharex=True)
    places = {terrain: index for index, terrain in enumerate(summary["terrain"].unique())}
    policies = summary.groupby("policy", sort=False)
    width = 0.8 / policies.ngroups
    by_seed = episodes.groupby(["policy", "terrain", "seed"], as_index=False)[list(SCORES)].mean()
    for panel, (score, label) in zip(axes, SCORES.items(), strict=True):
        for index, (policy, rows) in enumerate(policies):
            shift = (index + 0.5) * width - 0.4
            x = rows["terrain"].map(places) + shift
            panel.bar(x, 100 * rows[score], 0.92 * width, color=colours[policy], label=policy)
            panel.vlines(x, 100 * rows[f"{score}_low"], 100 * rows[f"{score}_high"], color="black", lw=0.8)
            if rows["seeds"].max() > 1:
                seeds = by_seed[by_seed["policy"] == policy]
                panel.plot(seeds["terrain"].map(places) + shift, 100 * seeds[score], "k.", ms=2.5, clip_on=False)
        panel.set(ylabel=label, ylim=(0, 102))
    axes[1].set_xticks(range(len(places)), list(places))
    units = " or ".join(f"{unit}s" for unit in summary["interval_over"].unique())
    axes[1].set_xlabel(f"Terrain (lines: 95% bootstrap intervals over {units})")
    style.legend(axes[0], ncols=6, loc="lower center", bbox_to_anchor=(0.5, 1))
    return figure


def by_depth(episodes: pd.DataFrame) -> style.Figures:
    figure, (scores, effort) = style.panels(1, 2, 2.5)
    for (score, label), colour in zip(SCORES.items(), style.PALETTE, strict=False):
        grouped = episodes.groupby("depth")[score]
        low, high = 100 * np.array([interval(values) for _, values in grouped]).T
        scores.plot(1e3 * grouped.mean().index, 100 * grouped.mean(), "o-", ms=2.5, color=colour, label=label)
        scores.fill_between(1e3 * grouped.mean().index, low, high, color=colour, alpha=0.2, lw=0)
    scores.set(xlabel="Snow depth (mm)", ylabel="Score (%)", ylim=(-2, 102))
    scores.legend()

    gait = episodes[episodes["distance"] > WALKED].groupby("depth")[["sinkage", "cost_of_transport"]].median()
    gait = gait.sort_values("sinkage")
    centimetres = np.array([0, 20])
    effort.plot(10 * centimetres, PANDOLF_INTERCEPT + PANDOLF_PER_CM * centimetres, "k--", label="people (Pandolf)")
    relative = gait["cost_of_transport"] / gait["cost_of_transport"].get(0.0, np.nan)
    effort.plot(1e3 * gait["sinkage"], relative, "o-", ms=2.5, color=style.BLUE, label="G1, mechanical")
    effort.set(xlabel="Footprint depth (mm)", ylabel="Cost of transport ÷ on firm ground")
    effort.legend()
    yield "depth", figure
