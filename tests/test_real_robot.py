"""The real robot: its motors, delay, kinematics and odometry."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from snow_rl.config.training import Simulation
from snow_rl.robot import body, kinematics, motors
from snow_rl.robot.model import g1_model
from snow_rl.sensing import odometry
from snow_rl.sensing.readings import Body, Crampon
from snow_rl.tasks.flat import FlatG1

MODEL = g1_model(Simulation())
soles = jax.jit(kinematics.soles)


def test_the_described_gains_and_ranges_are_the_models():
    np.testing.assert_array_equal(body.STIFFNESS, MODEL.actuator_gainprm[:, 0])
    np.testing.assert_array_equal(body.DAMPING, MODEL.dof_damping[6:])
    np.testing.assert_array_equal(body.JOINT_RANGES, MODEL.jnt_range[1:])


@given(st.integers(0, 1000))
def test_the_soles_are_where_mujoco_has_them(seed):
    random, data = np.random.default_rng(seed), mujoco.MjData(MODEL)
    data.qpos[3:] = random.normal(size=33)
    mujoco.mj_normalizeQuat(MODEL, data.qpos)
    mujoco.mj_kinematics(MODEL, data)
    for place, toe, name in zip(*soles(data.qpos[3:7], data.qpos[7:]), body.SOLE_GEOMS, strict=True):
        axes = data.geom(name).xmat.reshape(3, 3)
        underside = data.geom(name).xpos - MODEL.geom(name).size[2] * axes[:, 2]
        np.testing.assert_allclose([place, toe], [underside - data.site(body.IMU).xpos, axes[:, 0]], atol=1e-4)


@pytest.mark.parametrize(
    ("joint", "peak", "full", "none"),
    [
        ("left_hip_pitch", 71, 22.6, 35.5),
        ("waist_yaw", 71, 22.6, 35.5),
        ("right_hip_roll", 111, 14.5, 22.7),
        ("left_knee", 111, 14.5, 22.7),
        ("left_ankle_roll", 49.6, 30.9, 40.1),
        ("waist_pitch", 49.6, 30.9, 40.1),
        ("left_wrist_roll", 24.8, 30.9, 40.1),
        ("right_wrist_yaw", 4.8, 15.3, 24.8),
    ],
)
def test_a_motor_drives_along_its_curve_and_brakes_with_its_peak(joint, peak, full, none):
    speeds = np.outer([-none, 0, full, (full + none) / 2, none, 2 * none], np.ones(29))
    found = motors.available(np.ones_like(speeds), speeds)[:, body.JOINTS.index(f"{joint}_joint")]
    np.testing.assert_allclose(found, [peak, peak, peak, peak / 2, 0, 0], atol=1e-3)


def test_the_simulator_applies_the_real_torque():
    task, random = FlatG1(settings=Simulation(robot="real")), np.random.default_rng(0)
    model, start = task.physics.model, task.draw_start(jax.random.PRNGKey(0))[0]
    start = start.replace(qvel=jnp.array(random.uniform(-30, 30, 35), jnp.float32))
    targets, gains = random.uniform(*body.JOINT_RANGES.T), random.uniform(0.9, 1.1, (2, 29))
    data = mujoco.MjData(model)
    data.qpos, data.qvel, data.ctrl = start.qpos, start.qvel, motors.drive(targets, gains, start).ctrl
    mujoco.mj_forward(model, data)
    wanted = gains[0] * body.STIFFNESS * (targets - data.qpos[7:]) - gains[1] * body.DAMPING * data.qvel[6:]
    most = motors.available(wanted, data.qvel[6:])
    assert 3 < (np.abs(wanted) > most).sum() < 26
    np.testing.assert_allclose((data.qfrc_actuator + data.qfrc_damper)[6:], np.clip(wanted, -most, most), atol=1e-3)


def test_targets_arrive_a_step_late_and_the_body_varies():
    task, keys = (
        FlatG1(settings=Simulation(robot="real", prompt_share=0.25)),
        jax.random.split(jax.random.PRNGKey(0), 400),
    )

    def first_targets(key):
        state = task.reset(key)
        state = state.replace(info=state.info | {"last_act": jnp.full(29, 0.1)})
        return task.actuate(state, jnp.full(29, 0.2))[0].ctrl[0], state.info["gains"], state.data.overrides

    targets, gains, overrides = jax.jit(jax.vmap(first_targets))(keys)
    actions = np.round((targets - body.STANDING_POSE[0]) / body.ACTION_SCALE * 10).astype(int)
    assert set(actions.tolist()) == {1, 2} and (actions == 1).mean() == pytest.approx(0.75, abs=0.06)
    assert 0.9 <= gains.min() < 0.901 and 1.099 < gains.max() <= 1.1 and overrides["body_mass"].std(axis=0).any()


def settled_velocity(crampon):
    """Of a robot whose joints do not move, with nothing but gravity on its accelerometer."""
    sensed = Body(np.float32([0.5**0.5, 0, 0, 0.5**0.5]), np.zeros(3), np.float32([0, 0, 9.81]), body.STANDING_POSE, 0)

    def step(known, count):
        return odometry.update(known, sensed, crampon(count))[0], None

    return jax.lax.scan(step, odometry.Odometry.start(), jnp.arange(50))[0].velocity


def test_the_crampon_tells_odometry_of_feet_that_slide_and_sink():
    def sliding(count):
        still = Crampon(*(jnp.zeros_like(part) for part in Crampon.absent()))
        moving = {"penetration": still.penetration + 0.004 * count, "velocity": still.velocity + np.array([0.5, 0])}
        return still._replace(force=still.force + 40, **moving)

    np.testing.assert_allclose(settled_velocity(sliding), [0, 0.5, -0.2], atol=0.01)  # it faces along y
    np.testing.assert_allclose(settled_velocity(lambda _: Crampon.absent()), 0, atol=1e-3)
