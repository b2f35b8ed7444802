"""Our own reward terms, a user's, and the aids to training. test_parity holds Playground's terms to Playground."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from mujoco_playground._src.locomotion.g1 import joystick
from scipy import signal
from snow_rl import terms
from snow_rl.config.training import Simulation
from snow_rl.errors import SnowError
from snow_rl.robot import body
from snow_rl.tasks import coaching
from snow_rl.tasks.flat import DRIFT_TIME, FlatG1

LEFT_SWINGS = np.array([0, np.pi])


def value(term, command=(0.8, 0, 0), robot=None, feet=None):
    parts = {"robot": robot or {}, "feet": feet or {}}
    parts = {
        name: SimpleNamespace(**{key: jnp.array(each) for key, each in part.items()}) for name, part in parts.items()
    }
    return float(terms.load(term)(SimpleNamespace(command=jnp.array(command), phase=LEFT_SWINGS, **parts)))


def offsets(**angles):
    return {"joint_offset": [angles.get(joint.removesuffix("_joint"), 0.0) for joint in body.JOINTS]}


@pytest.mark.parametrize(("speed", "error"), [(0.8, 0), (0.88, 0.08), (0.72, 0.08)])
def test_the_commanded_speed_itself_earns_most(speed, error):
    assert value("velocity_match", robot={"ground_velocity": [speed, 0]}) == pytest.approx(1 - error)
    assert value("speed_error", robot={"ground_velocity": [speed, 0.3]}) == pytest.approx(error, abs=1e-6)


@pytest.mark.parametrize(("term", "axis"), [("speed_drift", 0), ("turn_drift", 2)])
def test_drift_costs_a_steady_error_and_not_a_sway(term, axis):
    def mean_cost(errors):
        errors = np.outer(errors, np.eye(3)[axis])
        drifts = signal.lfilter([0, 0.02 / DRIFT_TIME], [1, 0.02 / DRIFT_TIME - 1], errors, axis=0)
        cost = jax.vmap(lambda error, drift: terms.load(term)(SimpleNamespace(motion_error=error, drift=drift)))
        return cost(errors, drifts)[250:].mean()

    sway = 0.4 * np.sin(2 * np.pi * 1.4 * 0.02 * np.arange(500))
    assert abs(mean_cost(sway)) < 0.02 and mean_cost(sway - 0.4) == pytest.approx(0.4, abs=0.04)


def test_turning_posture_and_crossing_by_hand():
    knees_at_no_load = -22.7 * np.isin(np.arange(29), body.KNEES) + 2
    assert value("overspeed", robot={"joint_velocity": knees_at_no_load}) == pytest.approx(
        2 * (20.7 / 22.7 - 0.45) ** 2
    )
    assert value("turn_error", (0, 0, 0.5), robot={"gyro": [9, 9, 0.2]}) == pytest.approx(0.09)
    assert value("upper_body_pose", robot=offsets(left_knee=1, waist_yaw=-0.1, right_elbow=0.2)) == pytest.approx(0.3)
    assert [value("feet_crossing", feet={"gap": gap}) for gap in (0.3, 0.09, -0.1)] == [0, 0.5, 1]


def test_the_rhythms_follow_the_gait_clock_and_rest_without_a_command():
    assert value("knee_rhythm", robot=offsets(left_knee=0.6)) == pytest.approx(0.5)
    assert value("knee_rhythm", robot=offsets(right_knee=0.6)) == pytest.approx(-0.7)
    assert value("knee_rhythm", (0, 0, 0), robot=offsets()) == 0.5
    stances = [False, True], [True, True], [True, False]
    assert [value("contact_rhythm", feet={"contact": contact}) for contact in stances] == [1, 0, -1]
    assert value("contact_rhythm", (0, 0, 0), feet={"contact": [True, True]}) == 1


def test_the_default_scales_and_the_joints_are_playgrounds():
    scales = joystick.default_config().reward_config.scales.to_dict()
    assert Simulation().scales == {term: scale for term, scale in scales.items() if scale}
    model = FlatG1().physics.model
    assert tuple(model.actuator(index).name for index in range(model.nu)) == body.JOINTS


def test_the_harness_rights_and_lifts_and_a_lost_robot_ends_early():
    task = FlatG1()
    data, _ = task.draw_start(jax.random.PRNGKey(0))

    @jax.jit
    def posed(height, pitch):
        qpos = data.qpos.at[2:7].set(jnp.array([height, jnp.cos(pitch / 2), 0, jnp.sin(pitch / 2), 0]))
        placed = task.physics.forward(data.replace(qpos=qpos, qvel=0 * data.qvel))
        return coaching.harness(task.readout, placed), coaching.is_past_saving(task.readout.robot(placed))

    np.testing.assert_allclose(posed(0.8, 0.0)[0], 0, atol=1e-4)
    np.testing.assert_allclose(posed(0.66, 0.1)[0], [0, 0, 100, 0, -200 * np.sin(0.1), 0], atol=1e-3)
    assert [bool(posed(*pose)[1]) for pose in [(0.7, 0.3), (0.4, 0.0), (0.7, 1.0)]] == [False, True, True]


MINE = """
def calm(step):
    return (step.action ** 2).sum() + step.snow.depth.sum()

def per_joint(step):
    return step.action

def misspelt(step):
    return step.acton
"""


@pytest.fixture
def stepped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my terms.py").write_text(MINE)

    def with_term(name):
        task = FlatG1(settings=Simulation(rewards={f"my terms.py:{name}": -0.1}))
        return jax.jit(lambda key: task.step(task.reset(key), jnp.full(29, 0.5)).metrics)(jax.random.PRNGKey(0))

    return with_term


def test_a_users_term_is_weighed_like_any_other(stepped):
    assert stepped("calm")["reward/my terms.py:calm"] == pytest.approx(-0.1 * 29 * 0.25)


@pytest.mark.parametrize(
    ("name", "cause"), [("per_joint", "must return a scalar"), ("misspelt", "acton"), ("clam", "did you mean 'calm'")]
)
def test_a_faulty_term_is_named(stepped, name, cause):
    with pytest.raises(ValueError, match=cause):
        stepped(name)


def test_a_file_that_cannot_be_run_is_named(tmp_path):
    (tmp_path / "mine.py").write_text("import no_such_library\ndef calm(step): return 0")
    with pytest.raises(SnowError, match=r"mine\.py.*no_such_library"):
        terms.load(f"{tmp_path}/mine.py:calm")
