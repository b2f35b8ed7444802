"""A batch of environments that run for ever: resets, time-outs and divergence."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct

from snow_rl.tasks.interface import Observation, State, Task

DIVERGED_ABOVE = 1e4


class Environments(struct.PyTreeNode):
    """A reset costs a physics call for the whole batch, so each environment keeps one start in reserve."""

    state: State
    spare: State
    has_spare: jax.Array
    finished: jax.Array
    length: jax.Array
    total_reward: jax.Array


class Outcome(struct.PyTreeNode):
    next_obs: Observation  # before any reset, so that a time-out can be bootstrapped
    reward: jax.Array
    failed: jax.Array
    timed_out: jax.Array
    diverged: jax.Array
    length: jax.Array
    total_reward: jax.Array
    metrics: dict[str, jax.Array]


def select(mask: jax.Array, chosen: Any, other: Any) -> Any:
    """Per environment, the leaves of `chosen` where `mask` holds, else those of `other`."""
    return jax.vmap(lambda m, a, b: jax.tree.map(functools.partial(jnp.where, m), a, b))(mask, chosen, other)


def has_diverged(state: State) -> jax.Array:
    sane = [(jnp.abs(values) < DIVERGED_ABOVE).all(axis=-1) for values in state.obs.values()]
    return ~(jnp.stack(sane).all(axis=0) & jnp.isfinite(state.reward))


def unstarted(task: Task, count: int) -> Environments:
    """Environments that are all waiting for their first reset."""
    shapes = jax.eval_shape(task.reset, jax.random.PRNGKey(0))

    def blank(tree: Any) -> Any:
        return jax.tree.map(lambda leaf: jnp.zeros((count, *leaf.shape), leaf.dtype), tree)

    return Environments(
        state=blank(shapes),
        spare=blank(shapes.replace(memory=None)),
        has_spare=jnp.zeros(count, bool),
        finished=jnp.ones(count, bool),
        length=jnp.zeros(count, jnp.int32),
        total_reward=jnp.zeros(count),
    )


def restart_finished(task: Task, envs: Environments, key: jax.Array, difficulty: jax.Array) -> Environments:
    def draw_spares() -> State:
        keys = jax.random.split(key, len(envs.finished))
        return jax.vmap(task.reset, (0, None))(keys, difficulty).replace(memory=None)

    ran_out = (envs.finished & ~envs.has_spare).any()
    spare = jax.lax.cond(ran_out, draw_spares, lambda: envs.spare)
    state = select(envs.finished, spare, envs.state.replace(memory=None))
    return Environments(
        state=state.replace(memory=jax.vmap(task.forget)(envs.state.memory, envs.finished)),
        spare=spare,
        has_spare=(envs.has_spare | ran_out) & ~envs.finished,
        finished=jnp.zeros_like(envs.finished),
        length=jnp.where(envs.finished, 0, envs.length),
        total_reward=jnp.where(envs.finished, 0.0, envs.total_reward),
    )


def advance(task: Task, envs: Environments, action: jax.Array) -> tuple[Environments, Outcome]:
    state = jax.vmap(task.step)(envs.state, action)
    diverged = has_diverged(state)
    results = state.obs, state.reward, state.metrics
    next_obs, reward, metrics = select(diverged, jax.tree.map(jnp.zeros_like, results), results)
    failed = state.done | diverged
    length, total_reward = envs.length + 1, envs.total_reward + reward
    timed_out = (length >= task.episode_length) & ~failed
    envs = envs.replace(state=state, finished=failed | timed_out, length=length, total_reward=total_reward)
    return envs, Outcome(next_obs, reward, failed, timed_out, diverged, length, total_reward, metrics)
