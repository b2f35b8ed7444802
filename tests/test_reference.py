"""The committed results: they open, they do what the docs say, and their figures can be rebuilt."""

import json
import subprocess

import jax
import numpy as np
import pytest
from brax.training.agents.ppo.checkpoint import load_policy
from snow_rl import cli
from snow_rl.checkpoint import storage
from snow_rl.config.course import COURSES
from snow_rl.config.terrain import BENCHMARK, FIELD
from snow_rl.evaluation.benchmark import RULES, Benchmark
from snow_rl.evaluation.courses import Trial
from snow_rl.evaluation.play import g1_policy
from snow_rl.evaluation.sensing import sensor_errors
from snow_rl.evaluation.stock import stock_episodes
from snow_rl.files import file_digests
from snow_rl.resources import ROOT
from snow_rl.sensing import identity

REFERENCE = ROOT / "results/reference"


@pytest.fixture(scope="module")
def snow():
    return storage.load("reference-snow")


@pytest.mark.parametrize(("name", "size"), [("baseline", 103), ("snow", 156), ("blind", 156)])
def test_stock_brax_opens_them(name, size):
    obs = np.random.default_rng(0).normal(size=(4, size)).astype(np.float32)
    action, _ = load_policy(REFERENCE / name)({"state": obs}, jax.random.PRNGKey(0))
    np.testing.assert_allclose(action, g1_policy(storage.load(REFERENCE / name))(obs), atol=1e-5)


def test_the_checkpoints_of_the_first_release_open_whole(tmp_path):
    archive = subprocess.run(["git", "archive", "58f9f48", "results/reference"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("this copy has no git history")
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=tmp_path, check=True)
    for name, size in (("baseline", 103), ("snow", 156)):
        folder, obs = tmp_path / "results/reference" / name, np.ones((1, size), np.float32)
        old = storage.load(folder)
        assert old.manifest and old.value and identity.has_snow_layout(old) == (name == "snow")
        np.testing.assert_allclose(
            g1_policy(old)(obs), load_policy(folder)({"state": obs}, jax.random.PRNGKey(0))[0], atol=1e-4
        )


def test_the_baseline_walks(baseline, capsys):
    assert stock_episodes(baseline, 64)["return"].mean() >= 22  # the target is 25, and 64 episodes err by 1.1
    assert cli.main(["evaluate", "reference", "--terrain", "flat", "--episodes", "32", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["progress"] >= 0.75 and 0.9 <= scores["upright"] <= 1


@pytest.fixture(scope="module")
def benchmark(snow):
    return Benchmark(snow)


def test_the_snow_policy_crosses_ground_that_stops_the_baseline(baseline, benchmark):
    def crosses(scores):
        return scores["progress"].mean() > 0.5 and scores["upright"].mean() > 0.7

    before = Benchmark(baseline)
    for terrain in ("powder", "crust"):
        assert crosses(benchmark.episodes(BENCHMARK[terrain], 32))
        assert not crosses(before.episodes(BENCHMARK[terrain], 32))


def test_the_shipped_policies_go_where_they_are_told_in_deep_snow(snow):
    for policy in (snow, storage.load("reference-blind")):
        scores = Trial(policy, COURSES["joystick"]).episodes(BENCHMARK["deep"], 16).mean()
        assert scores["upright"] > 0.8 and scores["legs_followed"] > 0.45  # standing still follows one leg in five


def test_the_snow_policy_holds_its_commands_on_the_real_robot_and_never_rushes_on_the_ideal_one(snow, benchmark):
    """The ideal robot has no trim, so there it falls short of 0.8 m/s."""
    assert Trial(snow, COURSES["joystick"]).episodes(BENCHMARK["flat"], 16)["success"].mean() > 0.6
    assert 0.65 < benchmark.episodes(BENCHMARK["flat"], 32)["settled_speed"].mean() < 0.85


def test_the_snow_policy_tells_a_weak_bridge_from_a_sound_one(snow):
    crossings = Trial(snow, COURSES["crossing"]).episodes(FIELD["glacier"], 16)
    assert crossings.groupby("sound")["success"].mean().between(0.7, 1).tolist() == [True, True]


def test_scores_hold_at_half_the_timestep_with_a_solver_run_to_the_end(snow, benchmark):
    exact = Benchmark(snow, rules=RULES.model_copy(update={"timestep": 0.001, "solver_iterations": 100}))
    for terrain in ("deep", "ice"):
        ours, theirs = (each.episodes(BENCHMARK[terrain], 32) for each in (benchmark, exact))
        assert ours["progress"].mean() > 0.35  # it walks, though on ice half of its episodes end in a fall
        for score in ("progress", "slip"):
            assert abs(ours[score].mean() - theirs[score].mean()) < 0.02 + 2 * np.hypot(
                ours[score].sem(), theirs[score].sem()
            )


def test_the_depth_sweep_repeats_the_same_episodes_and_blanking_reaches_the_actor(benchmark):
    sweep, flat = benchmark.by_depth(32), benchmark.episodes(BENCHMARK["flat"], 32)
    assert sweep.groupby("depth")["episode"].agg(list).tolist() == [list(range(8))] * 11
    np.testing.assert_allclose(sweep["distance"][:8], flat["distance"][:8], rtol=1e-3)
    assert sweep.groupby("depth")["sinkage"].mean()[:0.3].is_monotonic_increasing
    assert (benchmark.episodes(BENCHMARK["flat"], 32, blanked=["map"])["distance"] != flat["distance"]).all()


def test_the_sensors_are_accurate_on_held_out_ground(snow):
    errors, _ = sensor_errors(snow, "native", 32, seed=1)
    errors = errors.set_index(["terrain", "place"])
    for place in ("underfoot", "ahead"):
        # The targets are for the US snow. The other two are only deep, where bearing is hardest to tell.
        rows = errors.xs(place, level="place").drop(["all", "harrison", "sweden"])
        pooled = rows.mul(rows["samples"], axis=0).sum() / rows["samples"].sum()
        # Bearing is at its target of 10%, and errs more the longer that a policy stays up in powder.
        assert pooled["depth_error"] <= 0.017 and pooled["bearing_error"] <= 0.11
        assert 0.85 <= pooled["depth_coverage"] <= 0.95 and errors.loc[("all", place), "unsafe_read_as_safe"] <= 0.1
        for other_snow in ("harrison", "sweden"):
            assert errors.loc[(other_snow, place), "bearing_error"] < 1.25 * rows.loc["powder", "bearing_error"]


def test_figures_rebuild_from_the_tables_byte_for_byte(tmp_path):
    for name in ("first", "second"):
        assert cli.main(["figures", str(REFERENCE), str(tmp_path / name)]) == 0
    assert file_digests(tmp_path / "first") == file_digests(tmp_path / "second")
    assert {path.name for path in (REFERENCE / "figures").iterdir()} <= set(file_digests(tmp_path / "first"))


def test_evaluate_refuses_a_strangers_inputs(tmp_path, capsys):
    wider = ["--insert", "state:103:53", "privileged_state:216:57"]
    assert cli.main(["expand", "reference", str(tmp_path / "other"), *wider]) == 0
    assert cli.main(["evaluate", str(tmp_path / "other"), "--terrain", "flat"]) == 1
    assert "--assume-layout" in capsys.readouterr().err
