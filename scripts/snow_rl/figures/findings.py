"""What the tables show, in sentences. Only a difference with an interval that excludes zero is called one."""

from collections.abc import Mapping

import pandas as pd

from snow_rl.config.terrain import COMMANDED_SPEED
from snow_rl.evaluation.intervals import CONFIDENCE, UNBOUNDED
from snow_rl.evaluation.statistics import NO_INTERVAL, RUN, RUNS_FOR_INTERVAL, compare, estimate
from snow_rl.figures import courses
from snow_rl.figures.experiment import BASELINE, G1, Experiment

JUDGED = ["progress", "upright"]  # more speed is not better
SPEED_TOLERANCE = 0.05  # m/s
MOST_LISTED = 8


def findings(experiment: Experiment, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    if experiment.smoke:
        return ["None. A smoke run checks the plumbing on budgets too small to learn from."]
    if "episodes" in tables:
        episodes = tables["episodes"]
        subject = experiment.first_arm or BASELINE
        on_courses = courses.findings(experiment, tables["courses"]) if "courses" in tables else []
        return [*on_courses, *_scores(episodes, subject), *_differences(episodes, subject), *_rushing(episodes)]
    if experiment.task != G1 and "curves" in tables:
        return _final_return(tables["curves"])
    return []


def _scores(episodes: pd.DataFrame, subject: str) -> list[str]:
    overall = estimate(episodes, ["policy"]).set_index("policy")
    terrains = episodes["terrain"].unique()
    where = f"On {terrains[0]}" if len(terrains) == 1 else f"Averaged over {len(terrains)} terrains"
    sentences = [f"{where}, going straight ahead, {subject} {_walk(overall.loc[subject])}."]
    if subject != BASELINE and BASELINE in overall.index:
        sentences[0] += f" The flat-ground {BASELINE} {_walk(overall.loc[BASELINE])}."
    if len(terrains) > 1:
        by_terrain = estimate(episodes[episodes["policy"] == subject], ["terrain"]).set_index("terrain")
        worst = by_terrain[JUDGED].min(axis=1).idxmin()
        sentences.append(f"The lowest score of {subject} is on {worst}, where it {_walk(by_terrain.loc[worst])}.")
    return sentences


def _walk(means: pd.Series) -> str:
    return (
        f"makes {means['progress']:.1%} progress at {means['speed']:z.2f} m/s, "
        f"and stays upright in {means['upright']:.1%} of episodes"
    )


def _differences(episodes: pd.DataFrame, subject: str) -> list[str]:
    comparisons = _judged(compare(episodes, subject))
    has_interval = comparisons["interval_over"] != NO_INTERVAL
    sentences = _tested(episodes, subject, comparisons[has_interval]) if has_interval.any() else []
    if untested := list(comparisons.loc[~has_interval, "minus"].unique()):
        sentences.append(
            f"No difference is claimed between {subject} and {_listed(untested, 'or')}. That takes "
            f"{RUNS_FOR_INTERVAL} independent runs of each, since one recipe gives different policies from run to run."
        )
    return sentences


def _tested(episodes: pd.DataFrame, subject: str, comparisons: pd.DataFrame) -> list[str]:
    count, chance = len(comparisons), 1 - CONFIDENCE
    corrected = _judged(compare(episodes, subject, confidence=1 - chance / count))
    clear = comparisons[_excludes_zero(comparisons)]
    clear = clear.assign(holds=_excludes_zero(corrected.loc[clear.index]), size=clear["difference"].abs())
    made = f"{count} comparisons of progress and upright were made between {subject} and other policies."
    if clear.empty:
        return [
            f"{made} Every 95% interval includes zero, so none shows a difference, which does not prove them equal."
        ]
    sentences = [
        f"{made} The 95% interval excludes zero in {len(clear)}, where chance alone could give about "
        f"{chance * count:.1f}. It still does in {clear['holds'].sum()} when widened for their number (Bonferroni)."
    ]
    # Each policy's strongest difference alone, so that one poor arm does not crowd out the rest.
    strongest = clear.sort_values(["holds", "size"], ascending=False, kind="stable").drop_duplicates("minus")
    for row in strongest.head(MOST_LISTED).itertuples():
        low, high = sorted([abs(100 * row.low), abs(100 * row.high)])
        others = (clear["minus"] == row.minus).sum() - 1
        sentence = (
            f"On {row.terrain}, {subject} is {100 * row.size:.0f} points {'above' if row.difference > 0 else 'below'} "
            f"{row.minus} in {row.score} ({low:.1f} to {high:.1f}). "
        )
        sentence += "That survives the widening." if row.holds else "Among so many, that may be chance."
        if others:
            sentence += f" Zero lies outside {others} more of this pair's intervals."
        sentences.append(sentence)
    if len(strongest) > MOST_LISTED:
        sentences.append(f"Comparisons, below, has the rest: {len(strongest)} policies have such an interval.")
    if undecided := [name for name in comparisons["minus"].unique() if name not in set(clear["minus"])]:
        sentences.append(f"No interval tells {subject} from {_listed(undecided, 'or')}.")
    return sentences


def _judged(comparisons: pd.DataFrame) -> pd.DataFrame:
    return comparisons[comparisons["score"].isin(JUDGED)]


def _excludes_zero(comparisons: pd.DataFrame) -> pd.Series:
    return (comparisons["low"] > 0) | (comparisons["high"] < 0)


def _rushing(episodes: pd.DataFrame) -> list[str]:
    """Only whole walks count, because a fall forward is fast."""
    walks = episodes[episodes["upright"] == 1]
    if walks.empty:
        return []
    speeds = estimate(walks, ["policy", "terrain"], {"speed": UNBOUNDED})
    too_fast = speeds[(speeds["speed"] > COMMANDED_SPEED + SPEED_TOLERANCE) & (speeds["speed_low"] > COMMANDED_SPEED)]
    fastest = too_fast.sort_values("speed", ascending=False, kind="stable").drop_duplicates("policy")
    cases = [f"{row.policy} makes {row.speed:.2f} m/s on {row.terrain}" for row in fastest.itertuples()]
    if not cases:
        return []
    return [f"Progress is capped, so it hides rushing. Told {COMMANDED_SPEED} m/s, without a fall, {_listed(cases)}."]


def _final_return(curves: pd.DataFrame) -> list[str]:
    returns = curves.dropna(subset="return").groupby(RUN)["return"].last()
    if returns.empty:
        return []
    sentence = f"The last training episodes return {returns.mean():.0f}, after {curves['steps'].max():,.0f} steps."
    if len(returns) > 1:
        sentence += f" That is the mean of {len(returns)} runs, from {returns.min():.0f} to {returns.max():.0f}."
    return [sentence]


def _listed(items: list[str], conjunction: str = "and") -> str:
    if len(items) > MOST_LISTED:
        items = [*items[: MOST_LISTED - 1], f"{len(items) - MOST_LISTED + 1} more"]
    *others, last = items
    return f"{', '.join(others)} {conjunction} {last}" if others else last
