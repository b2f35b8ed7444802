import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from builders import Probe, aim, probe_trainer
from hypothesis import given
from hypothesis import strategies as st
from snow_rl.checkpoint import inference
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.config.training import Curriculum
from snow_rl.ppo import agent, losses, rollout
from snow_rl.ppo.advantages import RewardScaler, generalised_advantages
from snow_rl.ppo.loop import train
from snow_rl.ppo.narrowing import is_silent
from snow_rl.symmetry import Mirror, Reflection
from snow_rl.tasks import episodes
from snow_rl.tasks.interface import Idle


def test_gae_by_hand_with_a_time_out_and_a_failure():
    rewards, values, following = np.array([[1.0, 2, 3, 4], [10, 20, 30, 40], [20, 50, 40, 60]])[..., None]
    timed_out, failed = np.array([[0, 1, 0, 0], [0, 0, 0, 1]], bool)[..., None]
    # Errors: 1+10-10, 2+25-20, 3+20-30, 4-40. Each carries a quarter of the next, within its episode.
    found = generalised_advantages(rewards, values, following, failed, timed_out, 0.5, 0.5)
    np.testing.assert_allclose(found[:, 0], [1 + 7 / 4, 7, -7 - 36 / 4, -36])


@given(st.integers(0, 1000), st.floats(0, 1))
def test_gae_with_lambda_one_is_the_discounted_return(seed, discount):
    random = np.random.default_rng(seed)
    rewards, values = random.normal(size=6), random.normal(size=7)
    never = np.zeros(6, bool)
    found = generalised_advantages(rewards, values[:-1], values[1:], never, never, discount, 1.0)
    expected = rewards @ discount ** np.arange(6) + discount**6 * values[-1] - values[0]
    assert found[0] == pytest.approx(expected, abs=1e-4)


@given(st.integers(0, 1000), st.sampled_from([1, 3, 12, 50]))
def test_skipping_the_critic_where_it_can_changes_no_next_value(seed, episode_length):
    random = np.random.default_rng(seed)
    age, (obs, next_obs) = random.integers(episode_length, size=4), random.normal(size=(2, 12, 4)).astype(np.float32)
    failed, timed_out = random.random((12, 4)) < 0.1, np.zeros((12, 4), bool)
    for step in range(12):
        timed_out[step] = (age + 1 == episode_length) & ~failed[step]
        age = np.where(failed[step] | timed_out[step], 0, age + 1)
    obs[1:] = np.where((failed | timed_out)[:-1], obs[1:], next_obs[:-1])
    outcome = SimpleNamespace(next_obs=jnp.array(next_obs), timed_out=jnp.array(timed_out))
    found = rollout.next_values(jnp.negative, -obs, outcome, episode_length)
    np.testing.assert_array_equal(found[~failed], -next_obs[~failed])


@given(st.integers(0, 1000))
def test_the_pull_towards_neighbours_is_the_gradient_of_the_squared_changes(seed):
    random = np.random.default_rng(seed)
    means, ended = jnp.array(random.normal(size=(6, 3, 2)), jnp.float32), random.random((6, 3)) < 0.3
    changes = jax.grad(lambda means: jnp.sum(jnp.diff(means, axis=0) ** 2, where=~ended[:-1, :, None]))(means)
    np.testing.assert_allclose(4 * (means - rollout.neighbours(means, ended)), changes, atol=1e-5)


def test_clipped_losses_by_hand():
    ratio, advantage = jnp.array([1.5, 1.5, 0.5, 0.5, 1.1]), jnp.array([2.0, -2, 2, -2, 1])
    np.testing.assert_allclose(losses.policy_loss(ratio, advantage, 0.2), [-2.4, 3, -1, 1.6, -1.1], rtol=1e-6)
    value, old, target = jnp.array([1.0, 1, 0.1]), jnp.zeros(3), jnp.array([1.0, -1, 1])
    np.testing.assert_allclose(losses.value_loss(value, old, target, 0.2), [0.64, 4, 0.81], rtol=1e-6)
    np.testing.assert_allclose(losses.value_loss(value, old, target, None), [0, 4, 0.81], rtol=1e-6)


def test_rewards_are_scaled_by_the_std_of_their_discounted_sum():
    rewards, ended = jnp.array([[2.0], [2], [2], [2]]), jnp.array([[False], [True], [False], [False]])
    scaler, scaled = RewardScaler.create(1).scale(rewards, ended, 0.5)
    np.testing.assert_allclose(scaled, 2 / np.std([2, 3, 2, 3]), rtol=1e-5)
    assert scaler.discounted == 3


def outputs_after_training(task, folder, obs, **changes):
    trained, metrics = train(probe_trainer(task, **changes), 0, folder)
    return inference.outputs(trained, {"state": np.array(obs)}), trained, metrics


def test_a_time_out_is_bootstrapped(tmp_path):
    task = Probe(lambda cue, action, step: (1.0, False), episode_length=3, clock=False)
    outputs, _, metrics = outputs_after_training(task, tmp_path, [[0.0, 0]])
    assert outputs["value"] == pytest.approx(1 / (1 - 0.8), abs=0.05)
    assert not metrics["falls"].any() and (metrics["episode_length"] == 3).all() and (metrics["return"] == 3).all()


def test_a_failure_is_not_bootstrapped(tmp_path):
    task = Probe(lambda cue, action, step: (1.0, step == 3))
    outputs, _, _ = outputs_after_training(task, tmp_path, [[0.0, 0], [0, 1], [0, 2]])
    np.testing.assert_allclose(outputs["value"], [2.44, 1.8, 1], atol=0.05)


@pytest.mark.parametrize(
    "changes",
    [{}, {"schedule": "kl", "normalise_rewards": True, "value_clip": 0.2}, {"head": "normal", "critic_share": 0.5}],
)
def test_the_actor_finds_the_best_action(tmp_path, changes):
    task = Probe(aim, clock=False)
    task.mirror = Mirror({"state": Reflection.in_place(-1, 1)}, Reflection.in_place(-1))
    outputs, _, _ = outputs_after_training(task, tmp_path, [[-0.3, 0], [0.3, 0]], **changes)
    np.testing.assert_allclose(outputs["action"][:, 0], [-0.3, 0.3], atol=0.06)
    assert outputs["action_std"][0] == outputs["action_std"][1] < 0.4


def test_the_noise_fades_so_that_the_mean_action_is_the_one_that_was_trained(tmp_path):
    """Overshooting costs little and falling short much, so a noisy actor does best to aim high."""
    task = Probe(lambda cue, action, step: (jnp.minimum(5 * action, -action), False), clock=False)
    settings = {"head": "normal", "entropy_coefficient": 0.5, "iterations": 100, "discount": 0, "mirror": False}
    noisy, _, _ = outputs_after_training(task, tmp_path / "noisy", [[0.0, 0]], **settings)
    faded, _, metrics = outputs_after_training(task, tmp_path / "faded", [[0.0, 0]], final_noise=0.1, **settings)
    assert abs(faded["action"].item()) < noisy["action"].item() / 3
    assert metrics["action_std"].iloc[-1] == pytest.approx(0.1 * faded["action_std"].item(), rel=0.05)


@pytest.mark.parametrize("head", ["normal", "tanh_normal"])
def test_what_is_idle_stays_zero_while_the_rest_learns(tmp_path, head):
    class Spare(Probe):
        action_size, idle = 2, Idle({"state": (1,)}, actions=(0,))

        def step(self, state, action):
            state = super().step(state, action[1:])
            return state.replace(reward=jnp.where(action[0] == 0, state.reward, jnp.nan))

    trainer = probe_trainer(Spare(aim), head=head, mirror=False)
    trained, metrics = train(trainer, 0, tmp_path, starts_as=weights_digest(trainer.start))
    actions = inference.outputs(trained, {"state": np.array([[-0.3, 0], [0.3, 0], [0.3, 9]])})["action"]
    np.testing.assert_allclose(actions[:, 1], [-0.3, 0.3, 0.3], atol=0.06)
    assert is_silent(trained, Spare.idle) and not actions[:, 0].any() and not metrics["diverged"].any()
    assert not is_silent(trained, Idle({"state": (0,)})) and not is_silent(trained, Idle(actions=(1,)))
    statistics = trained.normaliser
    implied = np.sqrt(statistics.summed_variance["state"] / statistics.count + statistics.std_eps)
    np.testing.assert_allclose(implied, statistics.std["state"], rtol=1e-4)


def test_an_output_that_ignores_the_observation_goes_on_doing_so(tmp_path):
    trainer = probe_trainer(Probe(aim, clock=False), iterations=5)
    trained, _ = train(trainer, 0, tmp_path)
    assert agent.constant_outputs(trained).tolist() == [False, True]  # the mean, and the std


def test_the_actor_and_its_inputs_stay_put_while_the_critic_warms_up():
    trainer = probe_trainer(Probe(aim), critic_warmup_steps=512)
    state, iterate, obs, seen = trainer.initial_state(0), trainer.compiled(), {"state": np.ones((1, 2))}, []
    for _ in range(4):
        seen.append(inference.outputs(trainer.checkpoint(state), obs))
        state, _ = iterate(state)
    assert seen[0]["action"] == seen[2]["action"] != seen[3]["action"]
    assert seen[0]["value"] != seen[2]["value"]


def test_divergence_is_counted_and_never_reaches_the_learner(tmp_path):
    task = Probe(lambda cue, action, step: (jnp.where(cue > 0.3, jnp.nan, 1.0), False))
    outputs, _, metrics = outputs_after_training(task, tmp_path, [[0.0, 0]], iterations=5)
    assert metrics["diverged"].sum() > 0 and (metrics["diverged"] == metrics["falls"]).all()
    assert np.isfinite(outputs["value"]).all()


@pytest.mark.parametrize(("fails", "full_by", "end"), [(False, None, 1.0), (True, None, 0.0), (True, 2048, 1.0)])
def test_difficulty_follows_the_falls(tmp_path, fails, full_by, end):
    task, curriculum = Probe(lambda *_: (0.0, fails)), Curriculum(start=0.5, rate=0.3, full_by=full_by)
    _, metrics = train(probe_trainer(task, 10, curriculum), 0, tmp_path)
    assert (metrics["difficulty"].iloc[0], metrics["difficulty"].iloc[-1]) == (0.5, end)


def test_every_episode_starts_clean_and_from_a_new_draw():
    task, cues = Probe(lambda cue, action, step: (1.0, cue * step > 0.3)), []
    envs = episodes.unstarted(task, 8)
    restart = jax.jit(lambda envs, key: episodes.restart_finished(task, envs, key, 1.0))
    for key in jax.random.split(jax.random.PRNGKey(0), 40):
        finished, envs = np.array(envs.finished), restart(envs, key)
        for counter in (envs.state.info["step"], envs.length, envs.total_reward):
            assert not counter[finished].any()
        cues += envs.state.info["cue"][finished].tolist()
        envs, _ = episodes.advance(task, envs, jnp.zeros((8, 1)))
    assert len(set(cues)) == len(cues) > 40


SHARDED = """
import jax, numpy as np
from builders import probe_trainer
from snow_rl.tasks.halfcheetah import HalfCheetah

task, results = HalfCheetah("mjx"), []
for devices in (None, jax.devices()):
    trainer = probe_trainer(task, devices=devices, unroll=2, epochs=1, learning_rate=1e-3, adam_epsilon=1e-3)
    state, _ = trainer.compiled()(trainer.initial_state(0))
    results.append(state)
assert results[1].envs.state.data.qpos.addressable_shards[0].data.shape == (8, 9)
for one, many in zip(*(jax.tree.leaves(state.weights) for state in results)):
    np.testing.assert_allclose(one, many, atol=1e-4)
"""


def test_a_run_sharded_over_four_devices_matches_one_on_a_single_device():
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, "-c", SHARDED], cwd=Path(__file__).parent, env=environment, check=True)
