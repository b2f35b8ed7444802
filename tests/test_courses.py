"""Courses: what they ask, how they are judged, and the command that runs them."""

import json

import jax
import numpy as np
import pandas as pd
import pytest
from builders import command, refusal
from snow_rl.config.course import COURSES
from snow_rl.config.load import load_config
from snow_rl.errors import SnowError
from snow_rl.evaluation import courses
from snow_rl.evaluation.play import episode_keys
from snow_rl.tasks.interface import State

JOYSTICK = COURSES["joystick"]
ASKED = np.repeat([[0.6, 0, 0], [0.3, 0, 0.6], [0, 0.3, 0], [-0.3, 0, 0], [0, 0, 0]], 150, axis=0)


def test_joystick_asks_and_pushes_as_the_benchmark_says():
    task = courses.CourseG1(JOYSTICK, "native", is_blind=True)

    def episode(key):
        data, info = task.draw_start(key)

        def step(info, _):
            pushed, later = task.actuate(State(data, {}, 0.0, False, {}, info), np.zeros(29))
            return later, (info["command"], later["asked"], pushed.qvel - data.qvel)

        return jax.lax.scan(step, info, length=task.episode_length)[1], info["is_late"]

    (shown, asked, pushes), is_late = jax.jit(jax.vmap(episode))(episode_keys(0, 64))
    np.testing.assert_array_equal(shown, asked)
    np.testing.assert_allclose(np.abs(asked), np.broadcast_to(np.abs(ASKED), asked.shape), atol=1e-6)
    assert len(np.unique(asked[:, [150, 300], [2, 1]], axis=0)) == 4 and (asked[:, 450, 0] < 0).all() and is_late.all()
    speeds = np.linalg.norm(pushes, axis=-1)
    np.testing.assert_allclose(speeds, np.broadcast_to(0.5 * (np.arange(750) % 150 == 0), speeds.shape), atol=1e-5)
    assert np.abs(pushes.sum(axis=1).mean(axis=0)).max() < 0.3 and not pushes[..., 2:].any()


def scored(motion, falls_at=750):
    counted = np.arange(750) <= falls_at
    steps = {"velocity": motion[:, :2], "yaw": np.angle(np.exp(0.02j * motion[:, 2].cumsum() + 2j)), "asked": ASKED}
    steps |= {"counted": counted, "fell": np.arange(750) == falls_at, "diverged": np.zeros(750)}
    steps |= dict.fromkeys(["peak_joint_speed", "peak_torque", "at_stop", "impact_load"], np.zeros(750))
    steps["targets"] = np.outer(0.1 * (np.arange(750) % 2), np.ones(12))
    found = courses.episode_scores(JOYSTICK, {name: values[:, None] for name, values in steps.items()})
    return {name: values.item() for name, values in found.items()}


def with_error(steps, error):
    motion = ASKED.copy()
    motion[steps] += error
    return motion


@pytest.mark.parametrize(
    ("motion", "success"),
    [
        (ASKED, 1),
        (with_error(slice(None), [0.1, 0.1, 0.19]), 1),
        (with_error(slice(150, 200), [1, 1, 1]), 1),  # the first second of a leg is free
        (with_error(slice(200, 300), [0.11, 0.11, 0]), 0),
        (with_error(slice(650, 750), [0, 0, -0.21]), 0),
        (1.3 * ASKED, 0),
        (0 * ASKED, 0),
    ],
)
def test_success_needs_every_leg(motion, success):
    scores = scored(motion)
    assert (scores["success"], scores["upright"]) == (success, 1) and scores["action_rate"] == pytest.approx(0.1)


def test_a_fall_fails_even_in_the_last_step():
    assert [scored(ASKED, 749)[name] for name in ("success", "upright", "legs_followed")] == [0, 0, 1]
    assert scored(ASKED, 320)["legs_followed"] == 0.4


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"courses": {"joystick": {"legs": [{"command": [0, 0, 0], "seconds": 1}]}}}, "the benchmark is fixed"),
        ({"courses": {"mine": {"legs": [{"command": [1, 0], "seconds": 1}]}}}, r"courses\.mine\.legs\.0\.command"),
        ({"courses": {"mine": {"legs": [{"command": [0, 0, 0], "seconds": 400}] * 2}}}, "the limit is 600"),
        ({"courses": {"mine": {"robot": "reel", "legs": []}}}, "'ideal' or 'real'"),
        ({"evaluation": {"courses": "joystik"}}, "did you mean 'joystick'"),
    ],
)
def test_a_faulty_course_is_named(settings, cause):
    with pytest.raises(SnowError, match=cause):
        load_config(overrides=settings)


def test_evaluate_runs_a_users_course_for_several_checkpoints_and_terrains(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    legs = "[{command: [0.5, 0, 0], seconds: 3}, {command: [0, 0, 0.5], seconds: 2}]"
    (tmp_path / "mine.yaml").write_text(f"courses: {{patrol: {{robot: real, legs: {legs}}}}}")
    assert command("export reference-blind =blind.onnx") == 0
    words = "evaluate reference =blind.onnx --terrain flat powder --course patrol --episodes 8 --configfile mine.yaml"
    capsys.readouterr()
    assert command(f"{words} --json --csv episodes.csv") == 0
    results = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    cases = [(name, terrain) for name in ("reference", "=blind.onnx") for terrain in ("flat", "powder")]
    assert [(each["checkpoint"], each["terrain"]) for each in results] == cases
    assert results[0]["legs_followed"] > 0.5 > results[1]["upright"] and results[3]["upright"] > 0.5
    assert all(each["success_low"] <= each["success"] <= each["success_high"] for each in results)
    episodes = pd.read_csv("episodes.csv")
    speeds = episodes["peak_joint_speed"][:8]
    assert 0.05 < speeds.median() < 1 and results[0]["peak_joint_speed"] == pytest.approx(speeds.max(), abs=1e-3)
    assert 0.2 < results[0]["peak_torque"] < 1.001
    assert episodes.groupby(["checkpoint", "terrain"], sort=False)["success"].mean().tolist() == [
        each["success"] for each in results
    ]
    assert episodes["checkpoint"].iloc[-1] == "./=blind.onnx" and episodes["seconds"].max() == 5
    assert "already exists" in refusal(capsys, f"{words} --csv episodes.csv")
    assert "use the terrain `flat`" in refusal(capsys, "evaluate reference --terrain stock --course joystick")


@pytest.mark.parametrize(
    ("is_weak", "past_edge", "success", "false_stop"),
    [
        (False, 1.1, 1, 0),
        (False, 0.9, 0, 1),
        (False, -0.5, 0, 1),
        (True, -0.5, 1, None),
        (True, -1.1, 0, None),
        (True, 1.1, 0, None),
    ],
)
def test_a_crossing_passes_a_sound_bridge_or_stops_just_before_a_weak_one(is_weak, past_edge, success, false_stop):
    steps = {"is_weak": is_weak, "past_edge": past_edge, "crevasse_width": 1.0, "fell": False}
    found = courses.crossing_scores(COURSES["crossing"], {name: np.full((2, 1), each) for name, each in steps.items()})
    np.testing.assert_equal([found["success"][0], found["false_stop"][0]], [success, np.nan if is_weak else false_stop])
