"""Collect experience with the current policy."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from brax.training.agents.ppo.networks import PPONetworks
from flax import struct

from snow_rl.ppo.agent import exploration
from snow_rl.tasks import episodes
from snow_rl.tasks.interface import Observation, Task


class Rollout(struct.PyTreeNode):
    obs: Observation
    raw_action: jax.Array  # before tanh
    log_prob: jax.Array
    mean: jax.Array
    std: jax.Array
    outcome: episodes.Outcome


def collect(
    task: Task,
    networks: PPONetworks,
    params: tuple[Any, Any],
    envs: episodes.Environments,
    difficulty: jax.Array,
    noise: jax.Array,
    key: jax.Array,
    length: int,
) -> tuple[episodes.Environments, Rollout]:
    distribution = networks.parametric_action_distribution
    reset_key, noise_key = jax.random.split(key)
    draws = jax.random.normal(noise_key, (length, len(envs.finished), task.action_size))

    def step(envs: episodes.Environments, random: Any) -> tuple[episodes.Environments, Any]:
        reset_key, draw = random
        envs = episodes.restart_finished(task, envs, reset_key, difficulty)
        obs = envs.state.obs
        logits = networks.policy_network.apply(*params, obs)
        gaussian = exploration(networks, logits, noise)
        raw_action = gaussian.loc + gaussian.scale * draw
        envs, outcome = episodes.advance(task, envs, distribution.postprocess(raw_action))
        return envs, (obs, raw_action, logits, outcome)

    envs, (obs, raw_action, logits, outcome) = jax.lax.scan(step, envs, (jax.random.split(reset_key, length), draws))
    gaussian = exploration(networks, logits, noise)
    log_prob = gaussian.log_prob(raw_action).sum(axis=-1)  # tanh's Jacobian cancels in every ratio
    return envs, Rollout(obs, raw_action, log_prob, gaussian.loc, gaussian.scale, outcome)


def next_values(
    critic: Callable[[Observation], jax.Array], values: jax.Array, outcome: episodes.Outcome, episode_length: int
) -> jax.Array:
    """The value of each step's outcome, where it did not fail.

    That is the next step's value, so the critic has to run only on time-outs and on the last step.
    """
    length, count = values.shape
    needed = outcome.timed_out.at[-1].set(True)
    rows = jax.lax.top_k(needed.T.astype(jnp.float32), min(length, -(-length // episode_length) + 1))[1].T
    places = rows, jnp.arange(count)
    return jnp.roll(values, -1, axis=0).at[places].set(critic(jax.tree.map(lambda obs: obs[places], outcome.next_obs)))


def neighbours(values: jax.Array, ended: jax.Array) -> jax.Array:
    """Halfway between the steps before and after each. One in another episode or rollout counts as the step itself."""
    changes = jnp.where(ended[:-1, :, None], 0.0, jnp.diff(values, axis=0))
    return values + jnp.diff(changes, axis=0, prepend=0.0, append=0.0) / 2


def summarise(outcome: episodes.Outcome) -> dict[str, jax.Array]:
    """Means over the episodes that ended (NaN if none did), and over steps for the task's own metrics."""
    ended = outcome.failed | outcome.timed_out
    return {
        "episodes": ended.sum(),
        "return": jnp.mean(outcome.total_reward, where=ended),
        "episode_length": jnp.mean(outcome.length, where=ended),
        "falls": outcome.failed.sum(),
        "diverged": outcome.diverged.sum(),
    } | jax.tree.map(jnp.mean, outcome.metrics)
