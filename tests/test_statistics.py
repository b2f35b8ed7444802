import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from snow_rl.config.terrain import COMMANDED_SPEED
from snow_rl.evaluation import intervals
from snow_rl.evaluation.benchmark import episode_scores
from snow_rl.evaluation.intervals import SHARE
from snow_rl.evaluation.statistics import GAIT, binned, compare, estimate, read_table, summarise

TRIALS = 200
FLOOR = 0.92  # of TRIALS, two standard errors under 95%; a bootstrap stays within three runs, which cover 75% at most


def table(policy, scores, terrain="ice"):
    """From an array of replicates × seeds × episodes, in which every score is the same number."""
    index = pd.MultiIndex.from_product(map(range, np.shape(scores)), names=["replicate", "seed", "episode"])
    rows = pd.DataFrame(dict.fromkeys(["progress", "speed", "upright", *GAIT], np.ravel(scores)), index, dtype=float)
    return rows.reset_index().assign(policy=policy, terrain=terrain)


def steady(means, episodes=2000):
    """Runs that score their mean in every episode, from replicates × seeds."""
    return np.repeat(np.array(means, float)[..., None], episodes, axis=-1)


def trials(policy, scores):
    """Each trial stands as a terrain."""
    return pd.concat(table(policy, trial, str(index)) for index, trial in enumerate(scores))


def luck(random, skill, runs, run_spread, ground_spread, episodes=64):
    """Trials × 1 × runs × episodes of how well a walk went. All runs meet the same ground."""
    of_run = run_spread * random.normal(size=(TRIALS, 1, runs, 1))
    of_ground = ground_spread * random.normal(size=(TRIALS, 1, 1, episodes))
    return skill + of_run + of_ground + random.logistic(size=(TRIALS, 1, runs, episodes))


def upright(luck):
    return luck > 0


def capped(luck):
    return np.clip(1 + luck / 5, 0, 1)


def test_progress_is_distance_before_a_fall_capped_at_one():
    counted = np.arange(400)[:, None] < np.array([400, 400, 100, 400])
    steps = dict.fromkeys(("counted", "velocity_error", "work", "standing", "lift", "sinkage", "slip"), counted)
    steps |= {"speed": counted * np.array([0.4, 1.0, 0.8, -0.1]), "diverged": np.zeros_like(counted)}
    steps |= dict.fromkeys(("peak_joint_speed", "peak_torque", "at_stop", "impact_load"), 1.0 * counted)
    steps["targets"] = np.zeros((400, 4, 12))
    steps["fell"] = np.eye(400, dtype=bool)[99, :, None] & ~counted[-1]
    scores = episode_scores(jax.tree.map(jnp.asarray, steps))
    np.testing.assert_allclose(scores["progress"], [0.5, 1, 0.25, 0], atol=1e-6)
    assert scores["upright"].tolist() == [1, 1, 0, 1]


def test_speed_stands_beside_progress_against_the_benchmarks_command():
    episodes = table("arm", [[[1, 1]]]).drop(columns=["speed", "replicate"]).assign(distance=[8, 1], seconds=[8, 2])
    summary = summarise(episodes)
    assert summary.loc[0, "speed"] == 0.75 and summary.loc[0, "commanded_speed"] == COMMANDED_SPEED
    assert list(summary).index("speed") == list(summary).index("progress_high") + 1


@pytest.mark.parametrize(("kept", "count"), [(0, 1), (1, 1), (0, 128), (3, 10), (127, 128), (128, 128)])
def test_one_runs_upright_share_gets_the_exact_binomial_interval(kept, count):
    found = summarise(table("arm", [[np.arange(count) < kept]])).iloc[0]
    assert (found["upright_low"], found["upright_high"]) == pytest.approx(stats.binomtest(kept, count).proportion_ci())


@pytest.mark.parametrize("score", [upright, capped])
@pytest.mark.parametrize(
    ("skill", "runs", "run_spread", "ground_spread"),
    [(0, 3, 1, 0), (0, 3, 0.1, 3), (3, 3, 1.5, 0.5), (6, 3, 0.5, 0.5), (4, 1, 0, 1)],
    ids=["runs differ", "the ground decides", "runs trail from 100%", "falls are rare", "one checkpoint"],
)
def test_intervals_keep_their_coverage(score, skill, runs, run_spread, ground_spread):
    random = np.random.default_rng(0)
    truth = score(luck(random, skill, 1, 0, np.hypot(run_spread, ground_spread), episodes=5000)).mean()
    episodes = trials("arm", score(luck(random, skill, runs, run_spread, ground_spread)))
    found = estimate(episodes, ["terrain"], {"progress": SHARE})
    assert ((found["progress_low"] <= truth) & (truth <= found["progress_high"])).mean() >= FLOOR


def test_runs_that_trail_far_from_100_percent_are_covered_better_than_by_students_interval():
    """No interval of three runs reaches 95% here. Without the log-odds, 83% are covered."""
    random = np.random.default_rng(0)
    truth = upright(luck(random, 3, 1, 0, 2, episodes=5000)).mean()
    found = estimate(trials("arm", upright(luck(random, 3, 3, 2, 0, episodes=128))), ["terrain"], {"upright": SHARE})
    assert ((found["upright_low"] <= truth) & (truth <= found["upright_high"])).mean() >= 0.87


@pytest.mark.parametrize(("replicates", "seeds"), [(1, 3), (3, 1), (3, 3)])
def test_arms_of_one_recipe_are_seldom_called_different(replicates, seeds):
    """Each baseline suits each arm by luck, which all of its seeds share."""
    random = np.random.default_rng(0)

    def arm(name):
        suited = random.normal(size=(TRIALS, replicates, 1, 1)) if replicates > 1 else 0
        of_run = 0.5 * random.normal(size=(TRIALS, replicates, seeds, 1))
        return trials(name, upright(suited + of_run + random.logistic(size=(TRIALS, replicates, seeds, 64))))

    found = compare(pd.concat([arm("one"), arm("other")]), "one").query("score == 'upright'")
    assert ((found["low"] <= 0) & (found["high"] >= 0)).mean() >= FLOOR


def test_two_seeds_of_one_arm_are_not_called_different():
    seeds = [table(f"seed{seed}", steady([[mean]], 128)) for seed, mean in enumerate([0.77, 0.9, 0.91])]
    for one, other in itertools.permutations(seeds, 2):
        found = compare(pd.concat([one, other]), one["policy"][0])
        assert len(found) == 3 and found["difference"].ne(0).all() and set(found["interval_over"]) == {"none"}
        assert found[["low", "high"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("ours", "theirs", "own", "between"),
    [
        ((1, 2), (1, 2), "episode", "none"),
        ((1, 3), (1, 2), "seed", "none"),
        ((1, 3), (1, 1), "seed", "none"),  # against the one baseline
        ((2, 2), (2, 2), "episode", "none"),  # four runs, but two baselines
        ((1, 3), (1, 5), "seed", "seed"),
        ((2, 3), (2, 3), "seed", "seed"),
        ((3, 3), (3, 1), "replicate", "replicate"),  # against each replicate's baseline
        ((3, 1), (1, 1), "replicate", "none"),
    ],
)
def test_the_unit_is_what_repeats_independently(ours, theirs, own, between):
    episodes = pd.concat([table("ours", np.ones((*ours, 4))), table("theirs", np.zeros((*theirs, 4)))])
    assert summarise(episodes).loc[0, "interval_over"] == own
    found = compare(episodes, "ours")
    assert set(found["interval_over"]) == {between} and set(found["low"].isna()) == {between == "none"}


def test_a_difference_between_arms_is_judged_by_their_seeds():
    episodes = pd.concat([table("one", steady([[0.5, 0.6, 0.7]])), table("other", steady([[0.3, 0.4, 0.5]]))])
    found = compare(episodes, "one").iloc[0]
    margin = 2.776 * 0.1 * (2 / 3) ** 0.5  # Student's t with four degrees of freedom
    assert found[["difference", "low", "high"]].tolist() == pytest.approx([0.2, 0.2 - margin, 0.2 + margin], abs=1e-3)
    assert compare(episodes, "absent").empty


def test_replicates_are_paired_by_their_baseline():
    one, other = steady([[0.29], [0.6], [0.91]]), steady([[0.2], [0.5], [0.8]])
    found = compare(pd.concat([table("one", one), table("other", other)]), "one").iloc[0]
    margin = 4.303 * 0.01 / 3**0.5  # Student's t with two degrees of freedom
    assert found[["difference", "low", "high"]].tolist() == pytest.approx([0.1, 0.1 - margin, 0.1 + margin], abs=1e-3)


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 3, 1), (1, 3, 128), (3, 1, 128)])
@pytest.mark.parametrize(("ours", "theirs"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_no_interval_has_zero_width_at_either_end(shape, ours, theirs):
    episodes = pd.concat([table("ours", np.full(shape, ours)), table("theirs", np.full(shape, theirs))])
    summary = summarise(episodes)
    for score in ("progress", "upright"):
        low, high = summary[f"{score}_low"], summary[f"{score}_high"]
        assert (low >= 0).all() and (high <= 1).all() and (high - low > 0.02).all()
    differences = compare(episodes, "ours").query("score != 'speed'").dropna()
    assert len(differences) == (0 if shape == (1, 1, 1) else 2)
    assert all(-1 <= row.low < row.high - 0.02 and row.high <= 1 for row in differences.itertuples())


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=30).map(np.array))
def test_an_interval_holds_its_mean_within_the_range_and_mirrors_with_the_values(values):
    margins = intervals.within(values, SHARE)
    low, high = margins.around(values.mean(), SHARE)
    assert 0 <= low <= values.mean() <= high <= 1 and high - low > 0.01
    assert intervals.within(1 - values, SHARE) == pytest.approx(margins[::-1], abs=1e-6)


def test_names_are_read_as_text(tmp_path):
    (tmp_path / "table.csv").write_text("policy,minus,terrain\n1.10,NA,007\n1.1,True,1e3\n")
    assert read_table(tmp_path / "table.csv").to_numpy().tolist() == [["1.10", "NA", "007"], ["1.1", "True", "1e3"]]


def test_binning_weighs_returns_by_their_episodes():
    columns = {"steps": [1, 2, 3], "seconds": [1, 2, 3], "episodes": [1, 0, 3], "falls": 0, "diverged": 0}
    curve = binned(pd.DataFrame(columns | {"return": [10, np.nan, 2], "episode_length": [5, np.nan, 1]}), 1)
    assert curve[["steps", "episodes", "return", "episode_length"]].to_numpy().tolist() == [[3, 4, 4, 2]]
