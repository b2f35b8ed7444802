import numpy as np
import pandas as pd
import pytest
from snow_rl.evaluation.benchmark import episode_scores
from snow_rl.evaluation.statistics import GAIT, binned, compare, summarise


def test_progress_is_distance_before_a_fall_capped_at_one():
    counted = np.arange(400)[:, None] < np.array([400, 400, 100, 400])
    steps = dict.fromkeys(("counted", "velocity_error", "power", "standing", "lift", "sinkage", "slip"), counted)
    steps |= {"speed": counted * np.array([0.4, 1.0, 0.8, -0.1]), "diverged": np.zeros_like(counted)}
    scores = episode_scores(steps | {"fell": np.eye(400, dtype=bool)[99, :, None] & ~counted[-1]})
    np.testing.assert_allclose(scores["progress"], [0.5, 1, 0.25, 0], atol=1e-6)
    assert scores["upright"].tolist() == [1, 1, 0, 1]


def test_intervals_are_over_seeds_once_there_are_three():
    rows = [("full", "deep", seed, episode, 0.2 * seed, 1) for seed in range(3) for episode in range(50)]
    episodes = pd.DataFrame(rows, columns=["policy", "terrain", "seed", "episode", "progress", "upright"])
    episodes[GAIT] = 0.0
    many, one = summarise(episodes).iloc[0], summarise(episodes.query("seed == 1")).iloc[0]
    assert (many["interval_over"], one["interval_over"]) == ("seed", "episode")
    assert many["progress_low"] < 0.1 < many["progress"] == pytest.approx(0.2) and many["progress_high"] > 0.3


def test_a_difference_between_arms_is_judged_by_their_seeds():
    means = {"full": [0.5, 0.6, 0.7], "blind": [0.3, 0.4, 0.5]}
    rows = [
        (arm, "ice", seed, episode, mean, 1)
        for arm in means
        for seed, mean in enumerate(means[arm])
        for episode in range(9)
    ]
    episodes = pd.DataFrame(rows, columns=["policy", "terrain", "seed", "episode", "progress", "upright"])
    found = compare(episodes, "full").iloc[0]
    margin = 2.776 * 0.1 * (2 / 3) ** 0.5  # Student's t with four degrees of freedom
    assert found[["difference", "low", "high"]].tolist() == pytest.approx([0.2, 0.2 - margin, 0.2 + margin], abs=1e-3)
    assert compare(episodes, "no_map").empty


def test_binning_weighs_returns_by_their_episodes():
    columns = {"steps": [1, 2, 3], "seconds": [1, 2, 3], "episodes": [1, 0, 3], "falls": 0, "diverged": 0}
    curve = binned(pd.DataFrame(columns | {"return": [10, np.nan, 2], "episode_length": [5, np.nan, 1]}), 1)
    assert curve[["steps", "episodes", "return", "episode_length"]].to_numpy().tolist() == [[3, 4, 4, 2]]
