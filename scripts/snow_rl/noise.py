"""Random numbers hashed from a 32-bit seed.

XLA fuses these into the arithmetic around them. Each call of jax.random is a loop of its own on a CPU, which is slow to
compile and to run, so that is kept for what an episode draws once.
"""

import jax
import jax.numpy as jnp
import numpy as np

GOLDEN = np.uint32(0x9E3779B9)


def scramble(bits: jax.Array) -> jax.Array:
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


def _root(seed: jax.Array) -> jax.Array:
    """The barrier keeps a chain of hashes from fusing: LLVM's vectoriser takes 8 times as long for each one more."""
    return jax.lax.optimization_barrier(scramble(seed))


def streams(seed: jax.Array, count: int) -> jax.Array:
    """Independent seeds derived from one."""
    return scramble(_root(seed)[..., None] + np.arange(1, count + 1, dtype=np.uint32) * GOLDEN)


def stream(seed: jax.Array, purpose: int) -> jax.Array:
    """One such seed, for one purpose."""
    return scramble(_root(seed) + np.uint32(purpose * int(GOLDEN) % 2**32))


def unit(bits: jax.Array) -> jax.Array:
    """A scrambled seed as a number in [0, 1)."""
    return (bits >> 8).astype(jnp.float32) / 2**24


def uniform(seed: jax.Array, count: int) -> jax.Array:
    """In (-1, 1)."""
    return (2 * (streams(seed, count) >> 9) + 1).astype(jnp.float32) / 2**23 - 1


def normal(seed: jax.Array, count: int) -> jax.Array:
    return np.float32(np.sqrt(2)) * jax.lax.erf_inv(uniform(seed, count))


def between(bounds: tuple[float, float] | jax.Array, share: jax.Array) -> jax.Array:
    return bounds[0] + (bounds[1] - bounds[0]) * share
