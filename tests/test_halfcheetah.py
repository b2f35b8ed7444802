import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from snow_rl.tasks.halfcheetah import HalfCheetah


def test_every_step_matches_gymnasium():
    task, theirs = HalfCheetah(), gymnasium.make("HalfCheetah-v5")
    theirs.reset(seed=0)
    theirs.action_space.seed(0)
    state, step, data = task.reset(jax.random.PRNGKey(0)), jax.jit(task.step), theirs.unwrapped.data
    for count in range(1, task.episode_length + 1):
        # Rounding to float32 would grow chaotically, so each step starts from the same state.
        theirs.unwrapped.set_state(np.array(state.data.qpos, float), np.array(state.data.qvel, float))
        state = state.replace(data=state.data.replace(qacc_warmstart=jnp.array(data.qacc_warmstart)))
        action = theirs.action_space.sample()
        state = step(state, action)
        obs, reward, terminated, truncated, _ = theirs.step(action)
        np.testing.assert_allclose(state.obs["state"], obs, atol=1e-4)
        np.testing.assert_allclose(state.reward, reward, atol=1e-4)
        assert state.done == terminated and truncated == (count == task.episode_length)


def test_resets_spread_like_gymnasiums():
    theirs = gymnasium.make("HalfCheetah-v5")
    expected = np.array([theirs.reset(seed=seed)[0] for seed in range(1000)])
    ours = jax.vmap(HalfCheetah().reset)(jax.random.split(jax.random.PRNGKey(0), 1000)).obs["state"]
    np.testing.assert_allclose(ours.std(axis=0), expected.std(axis=0), rtol=0.12)
    np.testing.assert_allclose(ours.mean(axis=0), 0, atol=0.012)
