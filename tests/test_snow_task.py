"""The G1 on snow, and what it senses."""

import os

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from snow_rl.checkpoint import storage
from snow_rl.config.load import load_config
from snow_rl.config.terrain import BENCHMARK, Terrain
from snow_rl.config.training import Sensors
from snow_rl.evaluation import benchmark
from snow_rl.evaluation.play import episode_keys, g1_policy, play, recorded_observations, started
from snow_rl.robot.heading import heading
from snow_rl.robot.model import g1_model
from snow_rl.sensing import crampon, layout
from snow_rl.snow.terrain import Ground
from snow_rl.tasks import episodes
from snow_rl.tasks.flat import FlatG1
from snow_rl.tasks.snow import HELD_OUT, HarnessedSnowG1, SnowG1

KEYS = episode_keys(7, 16)


def each(tree):
    return jax.tree.map(lambda leaf: np.stack([leaf] * len(KEYS)), tree)


@pytest.fixture(scope="module")
def task():
    return benchmark.benchmark_task("native")


@pytest.fixture(scope="module")
def walk(task, baseline):
    def record(state):
        data = state.data
        work = state.info.get("gauges", {})
        return work | {
            "qpos": data.qpos,
            "qvel": data.qvel,
            "ctrl": data.ctrl,
            "speed": data.qvel[:2] @ heading(data.orientation),
        }

    def on(ground):
        return play(task, g1_policy(baseline), started(SnowG1.reset_on, task, KEYS, each(ground)), 150, record)

    flat = FlatG1("native", benchmark.RULES, task.command)
    return on, play(flat, g1_policy(baseline), started(FlatG1.reset, flat, KEYS), 150, record)


def test_zero_depth_is_the_stock_floor(walk):
    on, stock = walk
    ours = on(Ground.of(BENCHMARK["flat"]))
    assert np.median(np.abs(ours["qpos"][25] - stock["qpos"][25]).max(axis=1)) < 5e-3  # rounding, after 0.5 s
    assert ours["speed"].mean() == pytest.approx(stock["speed"].mean(), rel=0.02)


def test_work_is_what_the_joints_get_in_plain_mujoco(walk):
    ours = jax.tree.map(lambda leaf: leaf[:, 0], walk[0](Ground.of(BENCHMARK["flat"])))
    model = g1_model(benchmark.RULES)
    data, net, springs = mujoco.MjData(model), 0, 0
    for step in range(50, 150):
        data.qpos, data.qvel, data.ctrl = ours["qpos"][step - 1], ours["qvel"][step - 1], ours["ctrl"][step]
        for _ in range(10):
            angles = data.qpos[7:].copy()
            mujoco.mj_step(model, data)
            net += np.abs((data.qfrc_actuator + data.qfrc_damper)[6:] * (data.qpos[7:] - angles)).sum()
            springs += np.abs(data.actuator_force * (data.qpos[7:] - angles)).sum()
    assert ours["work"][50:].sum() == pytest.approx(net, rel=0.05) and springs > 1.2 * net


def test_very_hard_snow_walks_like_the_stock_floor(walk):
    on, stock = walk
    hard = {"n": 1, "kc": 0, "kphi": 1e6, "cohesion": 0, "friction_angle": np.degrees(np.arctan(0.6))}
    ours = on(Ground.of(Terrain(depth=0.3, depth_variation=0, snow=hard)))
    assert ours["fell"].sum() <= stock["fell"].sum() + 1
    assert ours["speed"].mean() == pytest.approx(stock["speed"].mean(), rel=0.05)
    assert np.median(ours["qpos"][..., 2]) - 0.3 == pytest.approx(np.median(stock["qpos"][..., 2]), abs=0.005)


def test_deep_snow_stops_a_flat_ground_policy(walk):
    on, stock = walk
    assert on(Ground.of(BENCHMARK["powder"]))["speed"].mean() < 0.5 * stock["speed"].mean()


def test_the_harness_holds_a_limp_robot_until_difficulty_is_full():
    # It holds the pelvis. A limp real robot's waist may fold so far that `end_early` would call it a fall.
    settings = load_config().finetune.simulation.model_copy(update={"end_early": False})
    task = HarnessedSnowG1([(BENCHMARK["deep"], 1)], settings=settings)

    def walk(difficulty):
        states = started(HarnessedSnowG1.reset, task, KEYS, each(difficulty))
        return play(task, lambda obs: jnp.zeros((len(obs), 29)), states, 150, lambda s: {"pull": s.data.wrench[-1]})

    held, free = walk(0.0), walk(1.0)
    assert not held["fell"].any() and free["fell"].sum() == len(KEYS)
    assert held["pull"].any() and not free["pull"].any()


def test_ground_that_no_sensor_has_reached_does_not_move_the_observation(task, baseline):
    class Altered(Ground):
        """Further than `variation[2]` from the origin, the snow is deeper, crusted and icy."""

        def column(self, xy):
            far, plain = jnp.linalg.norm(xy, axis=-1) > self.variation[2], self.replace(variation=self.variation * 0)
            column = Ground.column(plain, xy)
            return column.replace(depth=column.depth + 0.1 * far, crust=200.0 * far, icy=far)

    def record(state):
        return {"obs": state.obs["state"], "feet": state.info["snow"].feet.sole.position[:, :2]}

    def walk(radius):
        ground = Altered(**vars(Ground.of(Terrain(depth=0.02)))).replace(variation=jnp.array([0, 0, radius]))
        return play(task, g1_policy(baseline), started(SnowG1.reset_on, task, KEYS, each(ground)), 200, record)

    plain, altered = walk(1e3), walk(2.0)
    reach = np.maximum.accumulate(np.linalg.norm(plain["feet"], axis=-1).max(axis=-1)) + np.hypot(
        *(crampon.RADAR_SCAN + crampon.RADAR_BANDS[-1])
    )
    moved = (plain["obs"] != altered["obs"]).any(axis=-1)
    assert (reach < 2).mean() > 0.2 and not moved[reach < 2].any()
    assert moved[(reach > 2.4) & plain["counted"]].mean() > 0.95


def test_a_reset_leaves_nothing_of_the_last_episode(task):
    restart = jax.jit(lambda envs, seed: episodes.restart_finished(task, envs, jax.random.PRNGKey(seed), 1.0))
    advance = jax.jit(lambda envs: episodes.advance(task, envs, jnp.zeros((8, 29)))[0])

    def run(envs):
        envs = restart(envs.replace(finished=jnp.ones(8, bool), has_spare=jnp.zeros(8, bool)), 0)
        for _ in range(30):
            envs = advance(envs)
        return envs

    # The same start again, on top of the footprints and the map that the first run left.
    first = run(episodes.unstarted(task, 8))
    second = run(first)
    assert first.state.memory.footprints.values.any()
    for a, b in zip(*(jax.tree.leaves(envs.state.replace(memory=None)) for envs in (first, second)), strict=True):
        np.testing.assert_array_equal(a, b)
    assert sum(leaf.nbytes for leaf in jax.tree.leaves(first)) / 8 * 8192 < 1e9


def test_random_actions_under_randomised_dynamics_give_the_learner_only_finite_numbers():
    task = SnowG1(settings=load_config().finetune.simulation.model_copy(update={"randomise_dynamics": True}))

    def step(envs, key):
        envs = episodes.restart_finished(task, envs, key, 1.0)
        envs, outcome = episodes.advance(task, envs, jax.random.uniform(key, (64, 29), minval=-1))
        seen = jnp.hstack([outcome.next_obs["privileged_state"], outcome.reward[:, None]])
        return envs, (jnp.isfinite(seen).all(), outcome.diverged, outcome.failed)

    steps = int(os.environ.get("SNOW_RL_TEST_STEPS", 32_000))
    finite, diverged, failed = jax.lax.scan(step, episodes.unstarted(task, 64), episode_keys(0, steps // 64))[1]
    assert finite.all() and diverged.mean() < 1e-5 and failed.sum() > 64
    print(f"{diverged.sum()} of {diverged.size} steps diverged")


def test_every_channel_is_live_and_blanking_idles_only_the_actors():
    config = load_config()
    terrains = [(config.all_terrains[name], weight) for name, weight in config.finetune.terrains.items()]
    task = SnowG1(terrains, settings=config.finetune.simulation, blanked=["map"])
    seen = recorded_observations(task, storage.load("reference-snow"), episodes=96, steps=300)
    actor, critic = seen["state"], seen["privileged_state"]
    assert (actor.shape[1], critic.shape[1], len(layout.SENSED)) == (156, 273, 53)
    np.testing.assert_array_equal(actor[:, :103], critic[:, :103])
    assert task.idle == ({"state": tuple(range(127, 151))}, ())
    np.testing.assert_array_equal(actor[:, 103:], critic[:, 216:269])
    added = critic[:, 216:]
    assert np.abs(added.mean(axis=0)).max() < 1.5 and 0.4 < added.std(axis=0).min() < added.std(axis=0).max() < 2


def test_the_mirror_swaps_feet_and_undoes_itself(task):
    obs = {key: np.arange(size, dtype=np.float32) for key, size in task.observation_size.items()}
    image = task.mirror.observe(obs)
    jax.tree.map(np.testing.assert_array_equal, task.mirror.observe(image), obs)
    index = layout.actor_channel_names().index
    assert image["state"][index("map/left/far_hazard")] == index("map/right/far_hazard")
    assert image["state"][index("reserve/sinkage_difference")] == -index("reserve/sinkage_difference")


def test_training_and_evaluation_never_share_ground(task):
    keys = episode_keys(0, 256)
    training = jax.vmap(lambda key: task.draw_ground(key, 1.0).seed)(keys)
    held_out = jax.jit(
        jax.vmap(lambda key: benchmark.held_out_start(task, key, Ground.of(Terrain(depth=0))).info["snow"].ground.seed)
    )(keys)
    assert not (training & HELD_OUT).any() and (held_out & HELD_OUT).all() and len(set(held_out.tolist())) == 256
    np.testing.assert_array_equal(keys[:5], episode_keys(0, 5))


def test_the_crampon_has_its_specified_noise(task):
    snow = jax.tree.map(lambda leaf: leaf[0], started(SnowG1.reset, task, KEYS).info["snow"])

    def measured(sensors):
        measure = jax.vmap(lambda seed: (raw := crampon.measure(seed, snow.feet, snow.ground, sensors), raw.received))
        readings, received = jax.device_get(jax.jit(measure)(np.arange(20_000, dtype=np.uint32)))
        assert 1 - received.mean() == pytest.approx(0.003, abs=0.001)
        return jax.tree.map(lambda leaf: leaf[received.all(axis=1)], readings)

    readings = measured(Sensors())
    assert (readings.force - snow.feet.spike_force).std() == pytest.approx(1.2, rel=0.02)
    assert (readings.penetration - snow.feet.penetration).std() == pytest.approx(0.35e-3, rel=0.02)
    np.testing.assert_allclose(readings.depth / 0.04, np.round(readings.depth / 0.04), atol=1e-4)

    louder = measured(Sensors(noise=2, radar_noise=1.5))
    assert (louder.force - snow.feet.spike_force).std() == pytest.approx(2.4, rel=0.02)
    assert louder.density.std() == pytest.approx(90, rel=0.02)
    np.testing.assert_allclose(louder.depth / 0.12, np.round(louder.depth / 0.12), atol=1e-4)
