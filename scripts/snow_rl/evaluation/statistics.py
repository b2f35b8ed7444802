"""Means with intervals, and learning curves at a drawable size. Imports no JAX."""

import numpy as np
import pandas as pd
from scipy import stats

SEEDS_FOR_INTERVAL = 3
CURVE_POINTS = 100
COUNTS = ["episodes", "falls", "diverged"]
PER_EPISODE = ["return", "episode_length"]


def interval(values: pd.Series) -> tuple[float, float]:
    """A 95% percentile bootstrap interval of the mean."""
    if values.nunique() < 2:
        return values.mean(), values.mean()
    found = stats.bootstrap((values,), np.mean, n_resamples=2000, batch=200, method="percentile", rng=0)
    return found.confidence_interval.low, found.confidence_interval.high


def summarise(episodes: pd.DataFrame) -> pd.DataFrame:
    """One row a policy and terrain. With too few seeds, the intervals reflect only the spread of episodes."""
    rows = []
    for (policy, terrain), group in episodes.groupby(["policy", "terrain"], sort=False):
        seeds = group["seed"].nunique()
        unit = "seed" if seeds >= SEEDS_FOR_INTERVAL else "episode"
        row = {"policy": policy, "terrain": terrain, "seeds": seeds, "episodes": len(group), "interval_over": unit}
        for score in ("progress", "upright"):
            low, high = interval(group.groupby(unit)[score].mean())
            row |= {score: group[score].mean(), f"{score}_low": low, f"{score}_high": high}
        rows.append(
            row
            | group[["velocity_error", "cost_of_transport", "sinkage", "slip"]].median().add_prefix("median_").to_dict()
        )
    return pd.DataFrame(rows)


def binned(metrics: pd.DataFrame, points: int = CURVE_POINTS) -> pd.DataFrame:
    """A run's metrics in at most `points` rows. Per-episode means are weighted by the episodes behind them."""
    bins = np.arange(len(metrics)) * points // len(metrics)
    grouped = metrics.groupby(bins)
    curve = grouped.mean()
    curve[COUNTS] = grouped[COUNTS].sum()
    curve[["steps", "seconds"]] = grouped[["steps", "seconds"]].last()
    totals = metrics[PER_EPISODE].mul(metrics["episodes"], axis=0).groupby(bins).sum()
    curve[PER_EPISODE] = totals.div(curve["episodes"], axis=0)
    return curve
