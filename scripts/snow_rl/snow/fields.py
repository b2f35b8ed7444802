"""Unbounded random fields, computed from a hash of position and seed instead of being stored."""

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl.snow.vectors import total

SPACINGS = np.array([0.2, 0.55, 1.5], np.float32)  # m
AMPLITUDES = np.sqrt(SPACINGS / SPACINGS.sum())
LATTICE_NOISE_STD = 0.743 / np.sqrt(3)  # of uniform corner values under smoothstep interpolation


def _scramble(bits: jax.Array) -> jax.Array:
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


def streams(seed: jax.Array, count: int) -> jax.Array:
    """Independent seeds derived from one."""
    return _scramble(_scramble(seed)[..., None] + np.arange(1, count + 1, dtype=np.uint32) * np.uint32(0x9E3779B9))


def unit(bits: jax.Array) -> jax.Array:
    """A scrambled seed as a number in [0, 1)."""
    return (bits >> 8).astype(jnp.float32) / 2**24


def cell_seed(seed: jax.Array, cell: jax.Array) -> jax.Array:
    x, y = (cell[..., axis].astype(jnp.int32).astype(jnp.uint32) for axis in range(2))
    return _scramble(seed + x * np.uint32(0x27D4EB2F) + y * np.uint32(0x165667B1))


def smooth_field(seed: jax.Array, xy: jax.Array) -> jax.Array:
    """Close to uniform on (-1, 1), and correlated over SPACINGS. `seed` broadcasts against `xy[..., 0]`."""
    seeds = streams(seed, len(SPACINGS))
    position = xy[..., None, :] / SPACINGS[:, None] + unit(streams(seeds, 2))
    cell = jnp.floor(position)
    offset = position - cell
    blend = (offset**2 * (3 - 2 * offset))[..., None, :]
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.float32)
    weights = jnp.multiply(*jnp.unstack(jnp.where(corners, blend, 1 - blend), axis=-1))
    values = 2 * unit(cell_seed(seeds[..., None], cell[..., None, :] + corners)) - 1
    noise = total(total(weights * values) * AMPLITUDES)
    return jax.scipy.special.erf(noise / (LATTICE_NOISE_STD * np.sqrt(2)))
