"""Means with intervals, and learning curves at a drawable size. Imports no JAX."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

SCORES = ("progress", "upright")
GAIT = ["velocity_error", "cost_of_transport", "clearance", "sinkage", "slip"]
NINETY_PERCENT = 1.645  # stds
SEEDS_FOR_INTERVAL = 3
CURVE_POINTS = 100
COUNTS = ["episodes", "falls", "diverged"]
PER_EPISODE = ["return", "episode_length"]


def read_table(path: Path) -> pd.DataFrame:
    """A terrain may be called "1" or "NA"."""
    return pd.read_csv(path, dtype={"terrain": str}, keep_default_na=False, na_values=[""])


def interval(values: pd.Series) -> tuple[float, float]:
    """A 95% percentile bootstrap interval of the mean."""
    if values.nunique() < 2:
        return values.mean(), values.mean()
    found = stats.bootstrap((values,), np.mean, n_resamples=2000, batch=200, method="percentile", rng=0)
    return found.confidence_interval.low, found.confidence_interval.high


def _unit(episodes: pd.DataFrame) -> str:
    """With too few seeds, an interval can reflect only the spread of episodes."""
    return "seed" if episodes["seed"].nunique() >= SEEDS_FOR_INTERVAL else "episode"


def estimate(episodes: pd.DataFrame, by: Sequence[str], scores: Sequence[str] = SCORES) -> pd.DataFrame:
    """Each score's mean and interval, in one row a group."""
    rows = []
    for labels, group in episodes.groupby(list(by), sort=False):
        row = dict(zip(by, labels, strict=True))
        row |= {"seeds": group["seed"].nunique(), "episodes": len(group), "interval_over": _unit(group)}
        for score in scores:
            means = group.groupby(_unit(group))[score].mean().dropna()
            row |= dict(zip((score, f"{score}_low", f"{score}_high"), (means.mean(), *interval(means)), strict=True))
        rows.append(row)
    return pd.DataFrame(rows)


def summarise(episodes: pd.DataFrame) -> pd.DataFrame:
    """One row a policy and terrain."""
    by = ["policy", "terrain"]
    return estimate(episodes, by).join(episodes.groupby(by)[GAIT].median().add_prefix("median_"), on=by)


def compare(episodes: pd.DataFrame, reference: str) -> pd.DataFrame:
    """How far `reference` lies above each other policy, with Student's 95% intervals.

    A bootstrap of three seeds is too narrow to support a claim. Seeds are independent, while episodes are paired.
    """
    rows = []
    for (policy, terrain), theirs in episodes[episodes["policy"] != reference].groupby(
        ["policy", "terrain"], sort=False
    ):
        ours = episodes[(episodes["policy"] == reference) & (episodes["terrain"] == terrain)]
        for score in SCORES if len(ours) else ():
            unit = "seed" if _unit(ours) == _unit(theirs) == "seed" else "episode"
            above, below = (each.groupby(unit)[score].mean() for each in (ours, theirs))
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # about scores with no spread
                test = (
                    stats.ttest_ind(above, below, equal_var=False) if unit == "seed" else stats.ttest_rel(above, below)
                )
                low, high = test.confidence_interval()
            rows.append((reference, policy, terrain, score, above.mean() - below.mean(), low, high, unit))
    return pd.DataFrame(
        rows, columns=["policy", "minus", "terrain", "score", "difference", "low", "high", "interval_over"]
    )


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
