"""Whether the policies go where they are told: the headline table, its figure and its findings."""

from pathlib import Path

import pandas as pd

from snow_rl.evaluation.statistics import (
    COURSE_SCORES,
    RUNS_FOR_INTERVAL,
    course_summary,
    estimate,
    primary_comparisons,
)
from snow_rl.figures import marks, scores, style, table
from snow_rl.figures.experiment import BASELINE, Experiment

CORNER = "Success / upright, %"
CHECKS = {
    "action_rate": "Change of the targets, rad RMS a step",
    "peak_joint_speed": "Peak speed, of the no-load one",
    "peak_torque": "Peak torque, of the motor's curve",
    "at_joint_stop": "Share of the time against a stop",
    "impact_load": "Peak load on a foot, body weights",
}


def by_terrain(experiment: Experiment, episodes: pd.DataFrame) -> style.Figures:
    names, colours = (
        style.file_names("course", episodes["course"].unique()),
        style.policy_colours(experiment, episodes["policy"]),
    )
    for course, rows in episodes.groupby("course", sort=False):
        figure, key = scores.by_series(rows, "policy", colours, marks.key(rows))
        marks.caution(figure, rows)
        yield names[course], figure, f"Episodes of the course {course} that succeed, and that have no fall. {key}"


def write_table(episodes: pd.DataFrame, output: Path, smoke: bool) -> pd.DataFrame:
    rows = course_summary(episodes)
    texts = [f"{100 * row.success:.0f} / {100 * row.upright:.0f}" for row in rows.itertuples()]
    if rows["course"].nunique() == 1:
        corner, labels = f"{CORNER}, on {rows['course'].iloc[0]}", rows["terrain"]
    else:
        corner, labels = CORNER, rows["course"] + ", " + rows["terrain"]
    return table.write_as("success", rows, rows.assign(terrain=labels, text=texts), corner, output, smoke)


def checks_table(episodes: pd.DataFrame) -> pd.DataFrame | None:
    """The median and the worst of each policy's episodes without a fall."""
    walks = episodes[episodes["upright"] == 1].groupby("policy", sort=False)[list(CHECKS)]
    if not walks.ngroups:
        return None
    cells = walks.median().map("{:.3g}".format) + " (" + walks.max().map("{:.3g}".format) + ")"
    return cells.rename(columns=CHECKS).T.rename_axis("Leg joints: median (worst) episode").reset_index()


def findings(experiment: Experiment, episodes: pd.DataFrame) -> list[str]:
    subject = experiment.first_arm or BASELINE
    sentences = _primary(experiment, episodes, subject) if experiment.primary else []
    for course, rows in episodes[episodes["policy"] == subject].groupby("course", sort=False):
        means = estimate(rows, ["terrain"], COURSE_SCORES).set_index("terrain")
        worst = means["success"].idxmin()
        sentence = f"On the course {course}, {subject} {_outcome(means[list(COURSE_SCORES)].mean())}"
        if len(means) > 1:
            sentence += f", averaged over {len(means)} terrains. "
            sentence += f"It does worst on {worst}, where it {_outcome(means.loc[worst])}"
        if "false_stop" in rows and rows["false_stop"].notna().any():
            sentence += f". It stops short of {rows['false_stop'].mean():.1%} of the sound bridges"
        sentences.append(f"{sentence}.")
    return sentences


def _primary(experiment: Experiment, episodes: pd.DataFrame, subject: str) -> list[str]:
    sentences = []
    for row in primary_comparisons(episodes, subject, experiment.primary).itertuples():
        sentence = (
            f"Primary, {row.comparison}: {subject} less {row.minus} is {100 * row.difference:+z.1f} points, and above "
            f"zero in {row.replicates_ahead} of {row.replicates} replicates. "
        )
        if pd.isna(row.low):
            sentence += f"Nothing is claimed from fewer than {RUNS_FOR_INTERVAL} independent runs."
        else:
            verdict = "includes" if row.low <= 0 <= row.high else "excludes"
            sentence += (
                f"Its {row.confidence:.1%} interval, {100 * row.low:+z.1f} to {100 * row.high:+z.1f}, {verdict} zero."
            )
        sentences.append(sentence)
    return [
        *sentences,
        "Those were named before the runs, and are corrected for their number. All else is exploratory.",
    ]


def _outcome(means: pd.Series) -> str:
    return f"succeeds in {means['success']:.1%} of episodes and stays upright in {means['upright']:.1%}"
