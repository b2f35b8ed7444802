"""The call into MuJoCo, and what the motors and the ground do through it."""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from snow_rl.config.training import Simulation
from snow_rl.physics import host
from snow_rl.robot import body, motors
from snow_rl.robot.model import g1_model
from snow_rl.robot.randomisation import random_dynamics
from snow_rl.tasks.flat import FlatG1
from snow_rl.tasks.snow import SnowG1

FALL = """
import sys, jax, mujoco
from snow_rl.physics import make_data, make_physics

hits = []
jax.monitoring.register_event_listener(lambda event, **_: hits.append(event.endswith("cache_hits")))
for gravity in sys.argv[1:]:
    ball = '<worldbody><body><joint type="slide"/><geom size="1"/></body></worldbody>'
    model = mujoco.MjModel.from_xml_string(f'<mujoco><option gravity="0 0 {gravity}"/>{ball}</mujoco>')
    physics = make_physics("native", model)
    fall = jax.jit(lambda: physics.step(make_data(physics, jax.numpy.zeros(1), jax.numpy.zeros(1)), 500).qvel)
    print(round(fall().item()), any(hits))
    hits.clear()
"""


def test_a_stored_program_is_used_again_but_never_for_another_model(tmp_path):
    cache = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}

    def fall(*gravities):
        return subprocess.check_output([sys.executable, "-c", FALL, *gravities], env=os.environ | cache, text=True)

    assert fall("-3").split() == ["-3", "False"]
    assert fall("-7", "-3").split() == ["-7", "False", "-3", "True"]


def test_an_error_on_the_host_stops_the_program():
    one = {"x": jnp.ones(1)}
    with pytest.raises(Exception, match="ZeroDivisionError"):
        jax.block_until_ready(jax.jit(lambda: host.call("divides_by_zero", lambda *_: 1 / 0, one, one))())


def test_the_motors_net_work_is_the_energy_that_a_flying_robot_gains():
    model = g1_model(Simulation(timestep=0.0005, joint_friction=False))
    model.opt.gravity = 0
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("knees_bent").id)
    data.qpos[2] = 2
    data.ctrl[[0, 3, 6, 9]] += [-1.5, 1, -1.5, 1]  # far enough for the hips' springs to meet their cap
    forces, velocities = [], [data.qvel[6:].copy()]
    for _ in range(100):
        mujoco.mj_step(model, data)
        forces.append(data.actuator_force.copy())
        velocities.append(data.qvel[6:].copy())
    mujoco.mj_forward(model, data)
    mujoco.mj_energyVel(model, data)
    forces, velocities = np.array(forces), np.array(velocities)
    assert motors.work(model, forces, velocities).sum() == pytest.approx(data.energy[1], rel=0.02)
    assert (forces * velocities[1:]).sum() * model.opt.timestep > 1.3 * data.energy[1]  # the springs alone


@pytest.mark.parametrize("kind", [FlatG1, SnowG1])
def test_randomised_friction_reaches_the_soles_and_randomised_mass_the_torso(kind):
    task = kind(settings=Simulation(randomise_dynamics=True))
    model, seeds = task.physics.model, np.arange(200, dtype=np.uint32)
    drawn = jax.jit(jax.vmap(lambda seed: random_dynamics(model, seed)))(seeds)
    varied = np.flatnonzero(np.ptp(drawn["pair_friction"], axis=0).any(axis=1))
    assert [model.pair(index).dim for index in varied] == [3, 3]  # only the soles' pairs have friction
    friction = drawn["pair_friction"][:, varied, :2]
    assert 0.4 <= friction.min() < 0.45 and 0.95 < friction.max() <= 1
    assert model.body(int(drawn["body_mass"].std(axis=0).argmax())).name == "torso_link"
    assert np.ptp(drawn["body_mass"][:, model.body("torso_link").id]) > 2


def test_skipping_sensors_changes_neither_the_motion_nor_those_that_are_read():
    task = FlatG1()
    physics, start = task.physics, task.draw_start(jax.random.PRNGKey(0))[0]
    model, wanted = physics.model, np.arange(physics.model.nsensor) % 2 == 0
    ours = jax.jit(lambda: physics.step(start, 60, wanted))()
    data = mujoco.MjData(model)
    data.qpos, data.qvel, data.ctrl = start.qpos, start.qvel, start.ctrl
    mujoco.mj_step(model, data, 60)
    read = np.repeat(wanted, model.sensor_dim)
    np.testing.assert_array_equal(ours.qpos, np.float32(data.qpos))
    np.testing.assert_array_equal(ours.sensordata[read], np.float32(data.sensordata[read]))
    assert data.ncon and (ours.sensordata[~read] != np.float32(data.sensordata[~read])).any()


def test_welded_arms_leave_the_standing_robots_inertia_as_it_was():
    inertias = []
    for still_arms in (False, True):
        model = g1_model(Simulation(), still_arms=still_arms)
        data, inertia = mujoco.MjData(model), np.zeros((model.nv, model.nv))
        data.qpos[7:] = body.STANDING_POSE[: model.nu]
        mujoco.mj_forward(model, data)
        mujoco.mj_fullM(model, data, inertia)
        inertias.append(inertia)
    assert (model.nv, model.nbody) == (21, 17)
    np.testing.assert_allclose(inertias[0][:21, :21], inertias[1], atol=1e-5)


def test_the_call_that_an_accelerator_makes_takes_whole_batches():
    def scale(inputs, outputs):
        outputs["scaled"][...] = inputs["vector"] * inputs["factor"][..., None]

    def scaled(vector):
        shapes = {"scaled": jax.ShapeDtypeStruct((3,), np.float32)}
        return host.called_back(scale, ["vector", "factor"], shapes, vector, np.float32(2))[0]

    vectors = np.arange(24, dtype=np.float32).reshape(2, 4, 3)
    np.testing.assert_array_equal(jax.jit(jax.vmap(jax.vmap(scaled)))(vectors), 2 * vectors)
