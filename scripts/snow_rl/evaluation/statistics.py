"""Means and differences with intervals, and learning curves at a drawable size. Imports no JAX."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from snow_rl.config.comparison import Comparison
from snow_rl.config.terrain import COMMANDED_SPEED
from snow_rl.evaluation import intervals
from snow_rl.evaluation.intervals import CONFIDENCE, SHARE, UNBOUNDED, Limits

SCORES = {"progress": SHARE, "speed": UNBOUNDED, "upright": SHARE}
COURSE_SCORES = {"success": SHARE, "upright": SHARE}
ALL_SCORES = {"success": SHARE} | SCORES | {"return": UNBOUNDED}
CHECKS = ["action_rate", "peak_joint_speed", "peak_torque", "at_joint_stop", "impact_load"]
GAIT = ["velocity_error", "cost_of_transport", "clearance", "sinkage", "slip", "settled_speed"]
NINETY_PERCENT = 1.645  # stds
RUN = ["replicate", "seed"]
RUNS_FOR_INTERVAL = 3
NO_INTERVAL = "none"
NAMES = "policy", "minus", "terrain", "blanked", "simulator", "course"
CURVE_POINTS = 100
COUNTS = ["episodes", "falls", "diverged"]
PER_EPISODE = ["return", "episode_length"]


def read_table(path: Path | TextIO) -> pd.DataFrame:
    """An arm or a terrain may be called "1.10" or "NA"."""
    return pd.read_csv(path, dtype=dict.fromkeys(NAMES, str), keep_default_na=False, na_values=[""], low_memory=False)


def completed(rows: pd.DataFrame) -> pd.DataFrame:
    """With the columns that a table of one run, or one of format 1, leaves out."""
    rows = rows.assign(**{column: 0 for column in RUN if column not in rows})
    if "speed" not in rows and {"distance", "seconds"} <= set(rows):
        return rows.assign(speed=rows["distance"] / rows["seconds"])
    return rows


def unit_of(episodes: pd.DataFrame) -> str:
    """What repeats independently, often enough for an interval.

    Seeds that start from one baseline share its luck, so they count only where replicates are too few, and the
    interval then holds for those baselines alone. One over episodes holds for those checkpoints alone.
    """
    seeds_by_replicate = episodes.groupby("replicate")["seed"].nunique()
    if len(seeds_by_replicate) >= RUNS_FOR_INTERVAL:
        return "replicate"
    return "seed" if seeds_by_replicate.min() >= RUNS_FOR_INTERVAL else "episode"


def estimate(episodes: pd.DataFrame, by: Sequence[str], scores: Mapping[str, Limits] = SCORES) -> pd.DataFrame:
    """Each score's mean and interval, in one row a group.

    All runs meet the same episodes, so their spread does not show the luck of that draw, which is added to it.
    """
    rows = []
    for labels, group in completed(episodes).groupby(list(by), sort=False):
        unit = unit_of(group)
        row: dict[str, Any] = dict(zip(by, labels, strict=True))
        row |= {"replicates": group["replicate"].nunique(), "seeds": group["seed"].nunique()}
        row |= {"episodes": len(group), "interval_over": unit}
        by_unit, by_episode = _means(group, unit, scores), _means(group, "episode", scores)
        for score, limits in scores.items():
            means = by_unit[score].dropna()
            margins = intervals.within(by_episode[score].dropna().to_numpy(), limits)
            if unit != "episode":
                margins = margins.widened_by(intervals.between_runs(means.to_numpy(), limits, len(by_episode)))
            row[score] = means.mean()
            row[f"{score}_low"], row[f"{score}_high"] = margins.around(row[score], limits)
        rows.append(row)
    return pd.DataFrame(rows)


def _means(episodes: pd.DataFrame, unit: str, scores: Mapping[str, Limits]) -> pd.DataFrame:
    return episodes.groupby(unit)[list(scores)].mean()


def score_table(episodes: pd.DataFrame) -> pd.DataFrame:
    """One row a policy and terrain."""
    rows = estimate(episodes, ["policy", "terrain"])
    rows.insert(rows.columns.get_loc("speed_high") + 1, "commanded_speed", COMMANDED_SPEED)
    return rows


def summarise(episodes: pd.DataFrame) -> pd.DataFrame:
    """The scores, and the gait's medians."""
    by = ["policy", "terrain"]
    measured = [column for column in GAIT if column in episodes]  # format 1 has no settled speed
    return score_table(episodes).join(episodes.groupby(by)[measured].median().add_prefix("median_"), on=by)


def course_summary(episodes: pd.DataFrame) -> pd.DataFrame:
    """The scores on each course, the share of false stops, and the medians of the worst leg's errors and the checks."""
    by = ["course", "policy", "terrain"]
    groups, measured = (
        episodes.groupby(by),
        [name for name in ("speed_error", "turn_error", *CHECKS) if name in episodes],
    )
    summary = estimate(episodes, by, COURSE_SCORES).join(groups[measured].median().add_prefix("median_"), on=by)
    return summary.join(groups["false_stop"].mean(), on=by) if "false_stop" in episodes else summary


def with_intervals(episodes: pd.DataFrame) -> pd.Series:
    """Of one checkpoint's episodes: each column's mean, or a peak's greatest, and each score's interval."""
    figures = episodes.drop(columns="episode").astype(float).mean()
    peaks = [name for name in episodes if name.startswith("peak_")]
    figures[peaks] = episodes[peaks].max()
    for score in filter(episodes.__contains__, ALL_SCORES):
        limits = ALL_SCORES[score]
        margins = intervals.within(episodes[score].dropna().to_numpy(float), limits)
        figures[f"{score}_low"], figures[f"{score}_high"] = margins.around(figures[score], limits)
    return figures


def compare_courses(episodes: pd.DataFrame, reference: str) -> pd.DataFrame:
    courses = episodes.groupby("course", sort=False)
    return pd.concat(compare(rows, reference, scores=COURSE_SCORES).assign(course=course) for course, rows in courses)


def primary_comparisons(episodes: pd.DataFrame, reference: str, planned: Mapping[str, Comparison]) -> pd.DataFrame:
    """One row each. The intervals are Bonferroni's, so all of them together hold with the usual confidence."""
    confidence, tables = 1 - (1 - CONFIDENCE) / len(planned), []
    for name, comparison in planned.items():
        policies, score = [reference, comparison.minus], comparison.score
        rows = episodes[(episodes["course"] == comparison.course) & episodes["policy"].isin(policies)]
        if comparison.terrains:
            rows = rows[rows["terrain"].isin(comparison.terrains)]
        pairs = rows.groupby(["replicate", "policy"])[score].mean().unstack().reindex(columns=policies).dropna()
        paired = rows[rows["replicate"].isin(pairs.index)].assign(terrain=name)
        ahead = (pairs[reference] > pairs[comparison.minus]).sum()
        table = compare(paired, reference, confidence, {score: SHARE}).rename(columns={"terrain": "comparison"})
        tables.append(table.assign(confidence=confidence, replicates=len(pairs), replicates_ahead=ahead))
    return pd.concat(tables, ignore_index=True)


def compare(
    episodes: pd.DataFrame, reference: str, confidence: float = CONFIDENCE, scores: Mapping[str, Limits] = SCORES
) -> pd.DataFrame:
    """How far `reference` lies above each other policy. There is an interval only if both have three runs."""
    groups = dict(iter(completed(episodes).groupby(["policy", "terrain"], sort=False)))
    rows = []
    for (policy, terrain), theirs in groups.items():
        if policy != reference and (reference, terrain) in groups:
            differences = _differences(groups[reference, terrain], theirs, confidence, scores)
            rows += [(reference, policy, terrain, *difference) for difference in differences]
    columns = ["policy", "minus", "terrain", "score", "difference", "low", "high", "interval_over"]
    return pd.DataFrame(rows, columns=columns)


def _differences(
    ours: pd.DataFrame, theirs: pd.DataFrame, confidence: float, scores: Mapping[str, Limits]
) -> list[tuple[Any, ...]]:
    """Replicates pair up by their baseline, and episodes by their ground. Seeds do not pair up."""
    shared = set(ours["replicate"]) & set(theirs["replicate"])
    if len(shared) >= RUNS_FOR_INTERVAL:
        ours, theirs = ours[ours["replicate"].isin(shared)], theirs[theirs["replicate"].isin(shared)]
    unit = unit_of(ours)
    if unit == "episode" or unit != unit_of(theirs) or (unit == "replicate" and len(shared) < RUNS_FOR_INTERVAL):
        differences = ours[list(scores)].mean() - theirs[list(scores)].mean()
        return [(score, differences[score], np.nan, np.nan, NO_INTERVAL) for score in scores]

    our_runs, their_runs = _means(ours, unit, scores), _means(theirs, unit, scores)
    by_episode = _means(ours, "episode", scores) - _means(theirs, "episode", scores)
    rows = []
    for score, (least, most) in scores.items():
        above, below = our_runs[score].to_numpy(), their_runs[score].to_numpy()
        if unit == "replicate":
            margins = intervals.student(above - below, confidence)
        else:
            margins = intervals.welch(above, below, confidence)
        limits = least - most, most - least
        margins = margins.widened_by(intervals.within(by_episode[score].dropna().to_numpy(), limits, confidence))
        difference = above.mean() - below.mean()
        rows.append((score, difference, *margins.around(difference, limits), unit))
    return rows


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
