"""PPO's two clipped losses, per sample."""

import jax
import jax.numpy as jnp


def policy_loss(ratio: jax.Array, advantage: jax.Array, clip: float) -> jax.Array:
    return -jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - clip, 1 + clip) * advantage)


def value_loss(value: jax.Array, old_value: jax.Array, target: jax.Array, clip: float | None) -> jax.Array:
    error = jnp.square(value - target)
    if clip is None:
        return error
    return jnp.maximum(error, jnp.square(jnp.clip(value, old_value - clip, old_value + clip) - target))
