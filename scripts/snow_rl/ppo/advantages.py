"""Generalised advantage estimation and reward normalisation. Arrays are (time, environment)."""

import jax
import jax.numpy as jnp
from brax.training.acme import running_statistics
from flax import struct

REWARD_CLIP = 10.0


def generalised_advantages(
    rewards: jax.Array,
    values: jax.Array,
    next_values: jax.Array,
    failed: jax.Array,
    timed_out: jax.Array,
    discount: float,
    gae_lambda: float,
) -> jax.Array:
    """A failure is worth nothing afterwards. A time-out ends the sum but keeps the next state's value."""
    errors = rewards + discount * jnp.where(failed, 0.0, next_values) - values
    decays = jnp.where(failed | timed_out, 0.0, discount * gae_lambda)

    def accumulate(later: jax.Array, step: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        advantage = step[0] + step[1] * later
        return advantage, advantage

    return jax.lax.scan(accumulate, jnp.zeros_like(errors[0]), (errors, decays), reverse=True)[1]


class RewardScaler(struct.PyTreeNode):
    """Divides rewards by the running std of their discounted sum."""

    discounted: jax.Array
    statistics: running_statistics.RunningStatisticsState

    @classmethod
    def create(cls, environments: int) -> RewardScaler:
        statistics = running_statistics.init_state(jnp.zeros(()), std_eps=jnp.float32(1e-8))
        return cls(jnp.zeros(environments), statistics)

    def scale(self, rewards: jax.Array, ended: jax.Array, discount: float) -> tuple[RewardScaler, jax.Array]:
        def accumulate(earlier: jax.Array, step: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            total = discount * earlier + step[0]
            return jnp.where(step[1], 0.0, total), total

        discounted, totals = jax.lax.scan(accumulate, self.discounted, (rewards, ended))
        statistics = running_statistics.update(self.statistics, totals)
        scaled = jnp.clip(rewards / statistics.std, -REWARD_CLIP, REWARD_CLIP)
        return RewardScaler(discounted, statistics), scaled
