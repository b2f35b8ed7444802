"""The flat task against Playground's own `reset` and `step` on MJX."""

import dataclasses
import operator
import os

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from mujoco_playground._src.locomotion.g1 import joystick, randomize
from scipy import stats
from snow_rl.checkpoint import storage
from snow_rl.config.course import COURSES
from snow_rl.config.terrain import FIELD
from snow_rl.config.training import Simulation
from snow_rl.errors import SnowError
from snow_rl.evaluation.benchmark import walks
from snow_rl.evaluation.courses import CourseG1
from snow_rl.evaluation.play import episode_keys, g1_policy
from snow_rl.evaluation.stock import stock_episodes
from snow_rl.physics import choose_backend, make_data
from snow_rl.physics.interface import INPUTS, OUTPUTS
from snow_rl.robot import body, observation
from snow_rl.robot.playground import Joystick
from snow_rl.robot.randomisation import random_dynamics
from snow_rl.tasks.flat import FlatG1
from snow_rl.tasks.interface import State
from snow_rl.tasks.snow import SnowG1

COUNT = 32
SLOW = pytest.mark.skipif(os.environ.get("SNOW_RL_TEST_SLOW") != "1", reason="SNOW_RL_TEST_SLOW is not 1")
STOCK_TERMS = list(joystick.default_config().reward_config.scales)
EVERY_TERM = Simulation(rewards=dict.fromkeys(STOCK_TERMS, 1.0))


@pytest.fixture(scope="module")
def stock():
    return Joystick()


@pytest.fixture(scope="module")
def walk(baseline):
    """(before, action, after) from the stock task: half the robots walk, half flail, and some are pushed."""
    stock, policy = Joystick(), g1_policy(baseline)
    stock.config.noise_config.level = 0.0
    stock.config.reward_config.scales.update(EVERY_TERM.rewards)
    state = jax.jit(jax.vmap(stock.reset))(jax.random.split(jax.random.PRNGKey(0), COUNT))
    state.info.update(step=jnp.arange(COUNT) + 470, push_interval_steps=jnp.arange(COUNT) + 20)
    state = jax.tree.map(np.asarray, state)
    step, random, steps = jax.jit(jax.vmap(stock.step)), np.random.default_rng(0), []
    for _ in range(60):
        action = np.array(policy(state.obs["state"]))
        action[::2] = random.uniform(-1, 1, action[::2].shape)
        steps.append((state, action, jax.tree.map(np.asarray, step(state, action))))
        state = steps[-1][2]
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *steps)


def our_data(task, stock_data):
    data = make_data(task.physics, stock_data.qpos, stock_data.qvel)
    return data.replace(**{name: getattr(stock_data, name) for name in {*INPUTS, *OUTPUTS}})


def our_state(task, stock_state):
    own = task.draw_start(jax.random.PRNGKey(0))[1]
    info = {name: stock_state.info[name] for name in own.keys() & stock_state.info.keys()}
    info |= {"seed": own["seed"], "drift": own["drift"], "elapsed": stock_state.info["push_step"]}
    return State(our_data(task, stock_state.data), {}, 0.0, False, {}, info)


def test_observations_rewards_termination_and_books_match_from_the_same_states(walk):
    task, (before, _, after) = FlatG1(settings=EVERY_TERM), walk
    task.robot.noise_level = 0

    def score(before, action, after):
        start, info = task.actuate(our_state(task, before), action)
        data = our_data(task, after.data)
        scored = task.score(data, info, action, task.readout.feet_on_floor(data), task.readout.has_fallen(data))
        return scored, (start.qvel != before.data.qvel).any()

    ours, pushed = jax.jit(jax.vmap(score))(*walk)
    redrawn = before.info["step"] >= 500
    assert after.done.any() and pushed.any() and redrawn.any()
    np.testing.assert_array_equal(ours.done, after.done)
    np.testing.assert_array_equal(pushed, after.info["push"].any(axis=1))
    np.testing.assert_allclose(ours.reward, after.reward, rtol=1e-5)
    assert set(ours.metrics) == {f"reward/{term}" for term in STOCK_TERMS}
    del ours.info["seed"], ours.info["drift"]
    ours.info["push_step"] = ours.info.pop("elapsed")
    command = ours.info.pop("command")
    assert (command == after.info["command"])[~redrawn].all() and (command != before.info["command"])[redrawn].any()
    for field in ("obs", "metrics", "info"):
        for name, value in getattr(ours, field).items():
            np.testing.assert_allclose(value, getattr(after, field)[name], rtol=1e-5, atol=1e-5, err_msg=name)


def test_noise_and_pushes_are_drawn_like_the_stock_ones(walk, stock):
    task, start = FlatG1(), jax.tree.map(operator.itemgetter(0), walk[0])
    state, contact = our_state(task, start), start.info["last_contact"]

    def ours(seed):
        due = state.replace(info=state.info | {"seed": seed, "push_interval_steps": 1})
        push = task.actuate(due, jnp.zeros(29))[0].qvel[:2] - state.data.qvel[:2]
        return task.observe(state.data, due.info, contact)["state"], push

    def theirs(key):
        return stock._get_obs(start.data, start.info | {"rng": key}, contact)["state"]

    seen, pushes = jax.jit(jax.vmap(ours))(np.arange(2000, dtype=np.uint32))
    expected = jax.jit(jax.vmap(theirs))(jax.random.split(jax.random.PRNGKey(0), 2000))
    assert stats.ks_2samp(*np.round([seen, expected], 5)).pvalue.min() > 1e-4
    noisy = seen[:, observation.ACTOR_NOISE > 0]
    in_turn = np.corrcoef(np.hstack([noisy[1:], noisy[:-1]]).T)  # seeds count up from step to step
    assert np.abs(in_turn - np.eye(len(in_turn))).max() < 0.1
    least, most = stock.config.push_config.magnitude_range
    assert stats.kstest(np.hypot(*pushes.T), stats.uniform(least, most - least).cdf).pvalue > 1e-3
    assert stats.kstest(np.arctan2(*pushes.T), stats.uniform(-np.pi, 2 * np.pi).cdf).pvalue > 1e-3


def test_bodies_are_drawn_like_the_stock_ones(stock):
    ours = jax.jit(jax.vmap(lambda seed: random_dynamics(stock.mj_model, seed)))(np.arange(2000, dtype=np.uint32))
    theirs, varied = randomize.domain_randomize(stock.mjx_model, jax.random.split(jax.random.PRNGKey(0), 2000))
    assert len(jax.tree.leaves(varied)) == len(ours)
    for name, drawn in ours.items():
        assert stats.ks_2samp(*np.round([drawn, getattr(theirs, name)], 6)).pvalue.min() > 1e-4, name


def has_the_same_contacts_on_mjx(model, start):
    """MJX drops a sole's corners that are 1 mm above the deepest, and has its own ways for limbs that touch."""
    data = mujoco.MjData(model)
    data.qpos, data.qvel, data.ctrl, data.qacc_warmstart = start.qpos, start.qvel, start.ctrl, start.qacc_warmstart
    for _ in range(10):
        mujoco.mj_step(model, data)
        contact = data.contact
        if (contact.geom1 != model.geom("floor").id).any():
            return False
        if any(np.ptp(contact.dist[contact.geom2 == sole]) > 1e-3 for sole in contact.geom2):
            return False
    return True


@pytest.mark.parametrize("backend", ["mjx", "native", pytest.param("warp", marks=SLOW)])
def test_a_step_lands_where_the_stock_one_does(walk, backend):
    task, pushed = FlatG1(backend, Simulation(push_interval=None)), walk[2].info["push"].any(axis=1)
    chosen = pushed | (np.arange(len(pushed)) % 5 == 0)
    (before, action, after), pushed = jax.tree.map(lambda leaf: leaf[chosen], walk), pushed[chosen]

    def step(state, action, way):
        size = jax.random.uniform(jax.random.split(state.info["rng"], 3)[2], minval=0.1, maxval=2)  # as Playground drew
        state = our_state(task, state)
        state = state.replace(data=state.data.replace(qvel=state.data.qvel.at[:2].add(size * way)))
        return task.actuate(state, action)[0], task.step(state, action).data.qvel

    starts, qvel = jax.device_get(jax.jit(jax.vmap(step))(before, action, after.info["push"]))
    error = np.abs(qvel - after.data.qvel)
    assert np.median(error.max(axis=1)) < (1e-3 if backend == "mjx" else 0.05)
    each_start = (jax.tree.map(operator.itemgetter(row), starts) for row in range(len(pushed)))
    comparable = np.array([has_the_same_contacts_on_mjx(task.physics.model, start) for start in each_start])
    assert (comparable & pushed).sum() >= 5 and comparable.mean() > 0.3
    # A push is at least 0.1 m/s. Warp has a solver of its own, and the stock three iterations do not converge.
    assert error[comparable, :2].max() < (0.02 if backend == "warp" else 0.005)


@SLOW
@pytest.mark.parametrize("backend", ["mjx", "warp"])
def test_randomised_dynamics_act_alike_on_snow(backend):
    def walked(name, randomised):
        task = SnowG1(backend=name, settings=Simulation(randomise_dynamics=randomised, solver_iterations=10))

        def walk(key):
            states = jax.lax.scan(lambda s, _: (task.step(s, jnp.zeros(29)), None), task.reset(key), length=10)
            return states[0].data.qpos

        return jax.jit(jax.vmap(walk))(jax.random.split(jax.random.PRNGKey(0), 16))

    native = walked("native", True)
    error, effect = (np.abs(native - other).mean() for other in (walked(backend, True), walked("native", False)))
    print(f"error {error:.2g}, effect {effect:.2g}")
    assert error < effect / 5


@pytest.mark.skipif(not os.environ.get("SNOW_RL_TEST_SLOW"), reason="it compiles for minutes")
@pytest.mark.parametrize("backend", ["mjx", "warp"])
def test_the_real_robot_meets_the_field_terrains_alike(backend):
    keys = episode_keys(0, 6)

    def walked(name, names):
        task = CourseG1(COURSES["joystick"], name)
        terrains = [FIELD[each] for each in names] * 2
        return walks(task, lambda obs: jnp.zeros((6, 29)), keys, terrains, 10, _qpos, size=6)["qpos"][:, -1]

    names = ["slope", "slab", "layered"]
    native = walked("native", names)
    error, effect = (
        np.abs(native - other).mean() for other in (walked(backend, names), walked("native", ["glacier"] * 3))
    )
    print(f"error {error:.2g}, effect {effect:.2g}")
    assert error < effect / 5


def _qpos(state):
    return {"qpos": state.data.qpos}


def test_resets_are_drawn_like_the_stock_ones(stock):
    task, keys = FlatG1(), jax.random.split(jax.random.PRNGKey(1), 2000)

    def drawn(reset):
        def summary(key):
            state = reset(key)
            names = ("phase_dt", "command", "push_interval_steps")
            return jnp.hstack([state.data.qpos, state.data.qvel, state.data.ctrl, *(state.info[n] for n in names)])

        return np.asarray(jax.jit(jax.vmap(summary))(keys))

    assert stats.ks_2samp(drawn(task.reset).round(5), drawn(stock.reset).round(5)).pvalue.min() > 1e-4


def test_the_public_policy_returns_what_it_does_elsewhere(outside_data):
    assert 5 < stock_episodes(storage.load(outside_data / "g1_policy.onnx"), 64)["return"].mean() < 10  # 7.3 ± 0.9


@SLOW
def test_the_public_policy_returns_the_same_on_both_back_ends(outside_data, optimised):
    policy = storage.load(outside_data / "g1_policy.onnx")
    native, mjx = stock_episodes(policy, 128)["return"], stock_episodes(policy, 16, backend="mjx")["return"]
    assert abs(native.mean() - mjx.mean()) < 2.5 * np.hypot(native.sem(), mjx.sem())


def test_the_mirror_matches_a_reflected_robot():
    task = FlatG1()
    task.robot.noise_level = 0
    data, info = task.draw_start(jax.random.PRNGKey(2))
    random, joints = np.random.default_rng(0), task.mirror.action
    qpos = data.qpos.at[2].set(2.0).at[3:].add(0.1 * random.normal(size=33))
    qvel, action = jnp.array(random.normal(size=35), jnp.float32), jnp.array(random.uniform(-1, 1, 29), jnp.float32)
    data = data.replace(qpos=qpos, qvel=qvel)
    info |= {"feet_air_time": jnp.array([0.1, 0.3]), "phase": jnp.array([0.4, 0.4 - np.pi]), "command": jnp.ones(3)}
    image = data.replace(
        qpos=jnp.hstack([qpos[:7] * np.array([1, -1, 1, 1, -1, 1, -1]), joints(qpos[7:])]),
        qvel=jnp.hstack([qvel[:6] * np.array([1, -1, 1, -1, 1, -1]), joints(qvel[6:])]),
    )
    swapped = {name: info[name][::-1] for name in ("feet_air_time", "phase")} | {"command": jnp.array([1.0, -1, -1])}
    step = jax.jit(lambda data, info, action: task.step(State(data, {}, 0.0, False, {}, info), action).obs)
    seen, expected = step(image, info | swapped, joints(action)), task.mirror.observe(step(data, info, action))
    for key in seen:
        np.testing.assert_allclose(seen[key], expected[key], atol=0.1, rtol=0.03)


def test_the_default_model_is_playgrounds(stock):
    FlatG1(settings=Simulation(timestep=0.004, push_interval=None, joint_friction=False), still_arms=True)
    ours, theirs = FlatG1("mjx").physics.model, stock.mj_model
    assert ours.opt == theirs.opt and ours.body_subtreemass[0] == pytest.approx(body.MASS, abs=0.01)
    for field in ("dof_frictionloss", "dof_armature", "dof_damping", "body_mass", "actuator_gainprm", "jnt_range"):
        np.testing.assert_array_equal(getattr(ours, field), getattr(theirs, field))
    np.testing.assert_allclose(theirs.key("knees_bent").qpos[[2, *range(7, 36)]], [0.755, *body.STANDING_POSE], 1e-6)
    assert (stock.config.action_scale, stock.config.ctrl_dt) == (body.ACTION_SCALE, 0.02)


def test_randomised_dynamics_act_alike_on_both_back_ends():
    native, mjx = (FlatG1(name, Simulation(randomise_dynamics=True)) for name in ("native", "mjx"))
    data, _ = jax.vmap(native.draw_start)(jax.random.split(jax.random.PRNGKey(0), 4))
    data = data.replace(qpos=data.qpos.at[:, 2].set(2.0), ctrl=data.ctrl + 0.3)

    def moved(task, data):
        return jax.jit(jax.vmap(lambda data: task.physics.step(data, 5).qvel))(data)

    effect = np.abs(moved(native, data) - moved(native, dataclasses.replace(data, overrides={}))).mean()
    assert np.abs(moved(native, data) - moved(mjx, data)).mean() < effect / 5


def test_an_absent_gpu_is_an_error():
    if jax.default_backend() != "cpu":
        pytest.skip("there is an accelerator")
    assert choose_backend() == "native"
    with pytest.raises(SnowError, match="no GPU"):
        choose_backend(device="gpu")
