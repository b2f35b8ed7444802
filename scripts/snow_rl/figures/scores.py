"""How well the policies walk on each terrain."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from snow_rl.config.terrain import COMMANDED_SPEED
from snow_rl.evaluation.statistics import ALL_SCORES, NO_INTERVAL, RUNS_FOR_INTERVAL, SCORES, compare, estimate
from snow_rl.figures import marks, style
from snow_rl.figures.experiment import Experiment

MOST_BARS, MOST_SERIES = 60, 8  # in a panel; more are drawn as a grid


def by_terrain(experiment: Experiment, episodes: pd.DataFrame) -> style.Figures:
    colours = style.policy_colours(experiment, episodes["policy"])
    figure, key = by_series(episodes, "policy", colours, marks.key(episodes))
    marks.caution(figure, episodes)
    caption = "Distance made before a fall, the speed made, and episodes without a fall, in 8 s on held-out ground."
    yield "terrains", figure, f"{caption} {key}"


def overall(experiment: Experiment, episodes: pd.DataFrame) -> style.Figures:
    """A row a policy, which holds a sweep of any size."""
    if len(experiment.arms) > 1:
        colours = style.policy_colours(experiment, episodes["policy"])
        _, row_height = style.label_size(colours)
        figure, axes = style.panels(1, len(SCORES), 0.7 + 1.2 * row_height * len(colours), sharey=True)
        for panel, score in zip(axes, SCORES, strict=True):
            marks.policy_rows(panel, episodes, score, colours)
        marks.caution(figure, episodes)
        yield "overall", figure, f"The mean over the terrains. {marks.COMMAND} {marks.key(episodes)}"


def sensor_benefit(experiment: Experiment, episodes: pd.DataFrame) -> style.Figures:
    """A few falls in a hundred do not show on a bar of 0 to 100."""
    pairs = {
        f"{sighted} minus {unsighted}": compare(episodes[episodes["policy"].isin([sighted, unsighted])], sighted)
        for sighted, unsighted in experiment.sensor_pairs()
    }
    if not pairs:
        return
    colours = style.colours(pairs)
    places = {name: index for index, name in enumerate(episodes["terrain"].unique())}
    row_height = max(1.3 * style.label_size(places)[1], 0.07 * len(pairs))
    figure, axes = style.panels(1, len(SCORES), 0.8 + row_height * len(places), sharey=True)
    for panel, score in zip(axes, SCORES, strict=True):
        panel.axvline(0, color=style.GREY, lw=0.6)
        panel.locator_params(axis="x", nbins=4)
        for index, (name, differences) in enumerate(pairs.items()):
            rows, scale = differences[differences["score"] == score], marks.SCALES[score]
            heights = rows["terrain"].map(places) + 0.8 * ((index + 0.5) / len(pairs) - 0.5)
            panel.plot(scale * rows["difference"], heights, "o", color=colours[name], ms=3)
            panel.hlines(heights, scale * rows["low"], scale * rows["high"], color=colours[name])
        panel.set_xlabel(f"{score.capitalize()} ({'m/s' if score == 'speed' else 'percentage points'})")
    style.name_ticks(axes[0].yaxis, places)
    axes[0].set_ylim(len(places) - 0.5, -0.5)
    style.legend_above(figure, colours)

    units = pd.concat(pairs.values())["interval_over"]
    judged = units[units != NO_INTERVAL]
    caption = "An arm that reads every sensor, minus one that is trained alike and reads none."
    if len(judged):
        over = " or ".join(marks.INTERVALS_OVER[unit] for unit in judged.unique())
        caption += f" The {len(judged)} intervals are 95% intervals over {over}, with no correction for their number."
    if len(judged) < len(units):
        caption += f" A dot with no interval rests on fewer than {RUNS_FOR_INTERVAL} independent runs, and may be luck."
        figure.supxlabel(marks.FEW_RUNS, size=8)
    yield "sensor_benefit", figure, caption


def ablations(experiment: Experiment, episodes: pd.DataFrame) -> style.Figures:
    if names := experiment.ablations():
        arms = episodes[episodes["policy"].isin(names)]
        figure, key = by_series(arms, "policy", style.policy_colours(experiment, arms["policy"]), marks.key(arms))
        marks.caution(figure, arms)
        yield "ablations", figure, f"The arms that trained for the same number of steps. {key}"


def blanking(_experiment: Experiment, episodes: pd.DataFrame) -> style.Figures:
    names = style.file_names("blanking", episodes["policy"].unique())
    names[episodes["policy"].iloc[0]] = "blanking"
    for policy, rows in episodes.groupby("policy", sort=False):
        known = style.BLOCK_COLOURS | {"none": style.BLUE}
        colours = {block: known.get(block, style.ORANGE) for block in rows["blanked"].unique()}
        figure, key = by_series(rows, "blanked", colours, marks.key(rows), "Blanked block")
        caption = (
            f"The trained policy {policy}, with one sensor block, or all, held at zero in the test. Zero is the middle "
            "of each channel's range, so a drop shows reliance on the block, not need of it."
        )
        yield names[policy], figure, f"{caption} {key}"


def agreement(_experiment: Experiment, episodes: pd.DataFrame) -> style.Figures:
    intervals = "The 95% intervals are over episodes, and a difference smaller than they are would not show."
    figure, key = by_series(episodes, "simulator", style.colours(episodes["simulator"]), intervals)
    counts = episodes.groupby("simulator", sort=False)["episode"].nunique()
    listed = ", ".join(f"{count} on {simulator}" for simulator, count in counts.items())
    caption = f"One checkpoint on each simulator. Episodes a terrain: {listed}."
    yield "agreement", figure, f"{caption} {key}"


def by_series(
    episodes: pd.DataFrame, series: str, colours: Mapping[str, Any], bars_key: str, title: str | None = None
) -> tuple[Figure, str]:
    """Bars while they fit, and otherwise a grid, with the sentences that explain whichever it is."""
    scores, terrains = marks.scores_in(episodes), episodes["terrain"].unique()
    name_width, _ = style.label_size(terrains)
    crowded = len(colours) > MOST_SERIES or len(colours) * len(terrains) > MOST_BARS
    if crowded or name_width * len(terrains) > style.PAGE_WIDTH - 1 or max(map(len, terrains)) > style.LABEL_LETTERS:
        return _grid(episodes, series), "The grid shows means alone." + (
            "speed" in scores
        ) * f" The command is {COMMANDED_SPEED} m/s."
    figure, axes = style.panels(len(scores), 1, 0.4 + 1.5 * len(scores), sharex=True)
    for panel, score in zip(axes, scores, strict=True):
        marks.bars(panel, episodes, score, series, colours)
    axes[-1].set_xlabel("Terrain")
    style.legend_above(figure, colours, title)
    return figure, f"{marks.COMMAND} {bars_key}" if "speed" in scores else bars_key


def _grid(episodes: pd.DataFrame, series: str) -> Figure:
    scores = marks.scores_in(episodes)
    down, across = sorted([series, "terrain"], key=lambda column: -episodes[column].nunique())
    rows, columns = episodes[down].unique(), episodes[across].unique()
    means = estimate(episodes, [down, across], {score: ALL_SCORES[score] for score in scores})
    row_label_width, row_height = style.label_size(rows)
    column_label_length, column_width = style.label_size(columns)
    panel_width = max(1.5, len(columns) * max(0.28, column_width))
    height = 0.6 + column_label_length + row_height * len(rows)
    figure, axes = style.panels(1, len(scores), height, 0.5 + row_label_width + panel_width * len(scores), sharey=True)
    for panel, score in zip(axes, scores, strict=True):
        marks.grid(panel, means.pivot(index=down, columns=across, values=score).loc[rows, columns], score)
    return figure
