"""Sums over axes of two to four entries, written out: XLA fuses additions, but runs each reduction as a slow kernel."""

import functools

import jax
import jax.numpy as jnp


def total(values: jax.Array, axis: int = -1) -> jax.Array:
    return functools.reduce(jnp.add, jnp.unstack(values, axis=axis))


def length(vector: jax.Array) -> jax.Array:
    """Never quite zero, so that it can divide."""
    return jnp.sqrt(total(jnp.square(vector)) + 1e-18)


def direction(vector: jax.Array) -> jax.Array:
    return vector / length(vector)[..., None]
