"""Unbounded random fields, computed from a hash of position and seed instead of being stored."""

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl.noise import scramble, streams, unit

VECTOR_WIDTH = 8
SPACINGS = np.array([0.2, 0.55, 1.5], np.float32)  # m
AMPLITUDES = np.sqrt(SPACINGS / SPACINGS.sum())
LATTICE_NOISE_STD = 0.743 / np.sqrt(3)  # of uniform corner values under smoothstep interpolation


def cell_seed(seed: jax.Array, x: jax.Array, y: jax.Array) -> jax.Array:
    x, y = (cell.astype(jnp.int32).astype(jnp.uint32) for cell in (x, y))
    return scramble(seed + x * np.uint32(0x27D4EB2F) + y * np.uint32(0x165667B1))


def smooth_fields(seeds: jax.Array, xy: jax.Array) -> jax.Array:
    """One field a seed, along a new last axis. Each is close to uniform on (-1, 1), and correlated over SPACINGS."""
    octaves = streams(seeds, len(SPACINGS)).ravel()
    # XLA uses vector instructions only along a last axis that fills them.
    lanes = -(-len(octaves) // VECTOR_WIDTH) * VECTOR_WIDTH
    octaves, spacings = jnp.pad(octaves, (0, lanes - len(octaves))), np.resize(SPACINGS, lanes)
    origins = unit(streams(octaves, 2))
    x, y = (xy[..., axis, None] / spacings + origins[:, axis] for axis in range(2))
    west, south = jnp.floor(x), jnp.floor(y)

    def corner(east: int, north: int) -> jax.Array:
        return 2 * unit(cell_seed(octaves, west + east, south + north)) - 1

    west_edge, east_edge = (_blended(corner(east, 0), corner(east, 1), y - south) for east in range(2))
    amplitudes = np.kron(np.eye(lanes, len(seeds)), AMPLITUDES[:, None])[:lanes].astype(np.float32)
    noise = _blended(west_edge, east_edge, x - west) @ amplitudes
    return jax.scipy.special.erf(noise / (LATTICE_NOISE_STD * np.sqrt(2)))


def _blended(first: jax.Array, second: jax.Array, share: jax.Array) -> jax.Array:
    return first + (second - first) * share**2 * (3 - 2 * share)
