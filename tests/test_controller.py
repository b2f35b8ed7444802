"""The controller: the same actions as in the simulator, from raw readings alone."""

import json
import operator
import runpy
import subprocess
import sys
import types

import jax
import numpy as np
import onnx
import pytest
from builders import command
from snow_rl.checkpoint import storage
from snow_rl.config.course import COURSES
from snow_rl.config.terrain import BENCHMARK
from snow_rl.config.training import Sensors
from snow_rl.deploy import Controller, Crampon
from snow_rl.deploy.controller import AT_REST
from snow_rl.errors import SnowError
from snow_rl.evaluation.benchmark import held_out_start, walks
from snow_rl.evaluation.courses import Trial
from snow_rl.evaluation.play import episode_keys, started
from snow_rl.resources import ROOT
from snow_rl.robot import body
from snow_rl.sensing.trim import Trim
from snow_rl.snow.terrain import Ground

STANDING = {"command": [0, 0, 0], **AT_REST._asdict()}


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for name in ("reference", "reference-snow", "reference-blind"):
        assert command(f"export {name}", folder / f"{name}.onnx") == 0
    return lambda name: folder / f"{name}.onnx"


@pytest.fixture(scope="module")
def recorded():
    """Walks of the shipped policy in deep snow, in which every crampon stops sooner or later."""
    trial = Trial(storage.load("reference-snow"), COURSES["joystick"], sensors=Sensors(failure_share=1))

    def record(state):
        info = state.info
        readings = {"sensed": info["sensed"], "crampon": trial.task.raw_reading(info, info["snow"])}
        known = {
            "estimated": info["odometry"].velocity,
            "true": trial.task.readout.sensor(state.data, "global_linvel_pelvis"),
        }
        untrimmed = info["commands"][(info["elapsed"] // 150).clip(max=4)]
        return readings | known | {"obs": state.obs["state"], "command": untrimmed, "phase_dt": info["phase_dt"]}

    keys = episode_keys(0, 16)
    return trial, keys, record, walks(trial.task, trial.policy, keys, [BENCHMARK["deep"]] * 16, 750, record, size=16)


def test_a_replayed_walk_gives_the_same_actions(exports, recorded):
    trial, keys, record, steps = recorded
    starts = jax.device_get(
        jax.vmap(record)(started(held_out_start, trial.task, keys, Ground.stacked([BENCHMARK["deep"]] * 16)))
    )
    works = np.isfinite(steps["crampon"].force).all(axis=(2, 3)) & steps["counted"]
    chosen = np.flatnonzero(steps["counted"][:, -1] & (works.sum(axis=1) > 150) & (works.sum(axis=1) < 650))[0]
    steps = {name: steps[name] for name in starts}
    walk = jax.tree.map(lambda first, later: np.concatenate([first[chosen, None], later[chosen]]), starts, steps)
    controller = Controller(exports("reference-snow"), walk["phase_dt"][0].item() / (2 * np.pi * 0.02))
    for _ in range(2):
        controller.reset()
        rows = (jax.tree.map(operator.itemgetter(index), walk) for index in range(751))
        targets = [controller.step(row["command"], *row["sensed"], row["crampon"]) for row in rows]
        errors = np.abs(np.array(targets) - body.targets(trial.policy(walk["obs"]))).max(axis=1)
        assert errors.max() < 2e-3
    assert walk["obs"][:100, 103:].any(axis=0).all() and not walk["obs"][-1, 103:].any()


def test_the_trim_makes_up_for_a_drift_within_its_limits_and_leaves_a_stop_alone():
    def settled(command, drift):
        def step(trim, _):
            odometry = types.SimpleNamespace(velocity=trim.applied(command) + drift)
            return trim.after(command, AT_REST, odometry), None

        return jax.lax.scan(step, Trim.start(), length=500)[0]

    forward = np.float32([0.6, 0, 0])
    trim = settled(forward, np.float32([-0.2, 0.5, 0]))
    np.testing.assert_allclose(trim.applied(forward), [0.8, -0.3, 0], atol=0.01)
    assert not trim.applied(np.zeros(3)).any()


def test_a_failed_crampon_does_not_topple_the_robot_nor_lose_its_velocity(recorded):
    steps = recorded[-1]
    assert steps["counted"][:, -1].mean() >= 0.8
    errors = (steps["estimated"] - steps["true"])[steps["counted"]]
    assert np.sqrt(np.square(errors).mean()) < 0.6 * np.sqrt(np.square(steps["true"][steps["counted"]]).mean())


@pytest.mark.parametrize("fault", [np.nan, np.inf, 1e30, 1.0])
def test_a_crampon_that_sends_nonsense_or_hangs_is_as_good_as_none(exports, fault):
    controller = Controller(exports("reference-snow"))
    broken = Crampon(*(np.full_like(part, fault) for part in Crampon.absent()))
    targets = []
    for crampon in (None, broken):
        controller.reset()
        targets.append([controller.step(**STANDING, crampon=crampon) for _ in range(20)])
    np.testing.assert_allclose(*targets, atol=0 if fault != 1 else 0.02)


@pytest.mark.parametrize("name", ["reference", "reference-blind", "reference-snow"])
def test_the_example_walks_a_plain_mujoco_g1(exports, name):
    example = runpy.run_path(str(ROOT / "examples/plain_mujoco.py"))
    controller, model = Controller(exports(name)), example["g1"]()
    assert controller.joint_names == [model.actuator(index).name for index in range(29)]
    assert controller.uses_crampon == (name == "reference-snow")
    np.testing.assert_allclose(example["walk"](controller, model), example["COMMANDS"], atol=0.2)


def test_targets_stay_in_range_whatever_it_reads(exports):
    controller, random, (lowest, highest) = (
        Controller(exports("reference")),
        np.random.default_rng(0),
        body.JOINT_RANGES.T,
    )
    wild = [{"joint_velocity": 100 * random.normal(size=29), "command": 9 * random.normal(size=3)} for _ in range(50)]
    targets = np.array([controller.step(**STANDING | each) for each in wild])
    assert (lowest <= targets).all() and (targets <= highest).all() and (targets == highest).any()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"gyro": [0, np.nan, 0]}, "gyro is not finite"),
        ({"joint_position": np.zeros(23)}, r"joint_position must have shape \(29,\)"),
        ({"quaternion": np.zeros(4)}, "must be a unit"),
        ({"command": "forward"}, "command must be numbers"),
        ({"crampon": {}}, "must be a snow_rl.deploy.Crampon"),
        ({"crampon": Crampon.absent()._replace(force=np.zeros(8))}, r"crampon\.force must have shape"),
    ],
)
def test_a_faulty_reading_is_named_and_changes_nothing(exports, given, cause):
    controller = Controller(exports("reference-snow"))
    expected = [controller.step(**STANDING) for _ in range(3)]
    controller.reset()
    with pytest.raises(SnowError, match=cause):
        controller.step(**STANDING | given)
    np.testing.assert_array_equal([controller.step(**STANDING) for _ in range(3)], expected)


def test_a_file_that_does_not_describe_this_robot_is_refused(exports, tmp_path):
    model = onnx.load(exports("reference"))
    described = {entry.key: entry.value for entry in model.metadata_props}
    assert len(json.loads(described["inputs"])) == 103 and json.loads(described["control_rate"]) == 50
    for metadata, cause in (({}, "does not describe"), (described | {"action_scale": "0.25"}, "another action_scale")):
        onnx.helper.set_model_props(model, metadata)
        onnx.save(model, tmp_path / "other.onnx")
        with pytest.raises(SnowError, match=cause):
            Controller(tmp_path / "other.onnx")
    with pytest.raises(SnowError, match="cannot be run as ONNX"):
        Controller(ROOT / "README.md")


def test_it_loads_no_simulator_task_or_trainer(exports):
    code = "import sys; from snow_rl.deploy import Controller; Controller(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, exports("reference-snow")], text=True).split()
    assert not {"mujoco", "brax", "mujoco_playground", "orbax", "snow_rl.tasks", "snow_rl.ppo"} & set(loaded)
