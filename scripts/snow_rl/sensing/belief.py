"""The belief map: a Gaussian for each of four properties in every cell, and what follows from them."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax.scipy.special import erf

from snow_rl.sensing.crampon import Radar
from snow_rl.snow import constants as c
from snow_rl.snow.grid import CELL, Grid

MAP_CELLS = 40
NOMINAL_EXPONENT = 1.6
NO_EVIDENCE = 1e6  # a measurement with this many prior variances changes nothing

# Depth (m), travel to the firm layer (m), the crust's breaking load (N), and ice (0 or 1).
PRIOR_MEAN = np.array([0.13, 0.09, 0.0, 0.1], np.float32)
PRIOR_STD = np.array([0.12, 0.09, 0.5 * c.BODY_WEIGHT, 0.5], np.float32)
RADAR_STD = np.array([0.016, 0.02, 0.11 * c.BODY_WEIGHT, 0.4], np.float32)
# Echoes from one stance repeat their rounding error, and a cell is not uniform, so certainty has a limit.
SETTLED_STD = np.array([0.006, 0.005, 0.04 * c.BODY_WEIGHT, 0.15], np.float32)
ROUGHNESS = np.array([0.025, 0.025, 0.1, 0.0], np.float32)  # further std, as a share of the mean
THINNEST_CRUST = 0.2 * c.BODY_WEIGHT
NEIGHBOURS = np.array([[1, 0], [-1, 0], [0, 1], [0, -1], [0, 0]], np.float32)
DILUTION = 1 + 0.6 * np.square(NEIGHBOURS).sum(axis=1, keepdims=True)  # of evidence, in the cells around it


def probability_above(mean: jax.Array, std: jax.Array, threshold: jax.Array | float) -> jax.Array:
    return 0.5 + 0.5 * erf((mean - threshold) / (std * np.sqrt(2)))


class Bearing(struct.PyTreeNode):
    mean: jax.Array
    std: jax.Array
    p_gives_way: jax.Array  # under the robot's weight


class Belief(struct.PyTreeNode):
    mean: jax.Array
    std: jax.Array

    @property
    def depth(self) -> jax.Array:
        return jnp.maximum(self.mean[..., 0], 0)

    @property
    def travel(self) -> jax.Array:
        return jnp.maximum(self.mean[..., 1], 0)

    @property
    def p_crust(self) -> jax.Array:
        return probability_above(self.mean[..., 2], self.std[..., 2], THINNEST_CRUST)

    @property
    def p_ice(self) -> jax.Array:
        return probability_above(self.mean[..., 3], self.std[..., 3], 0.5)

    def bearing(self, log_modulus: jax.Array, log_modulus_std: jax.Array) -> Bearing:
        """A mixture of three cases: a crust, soft snow past the safe sinkage, or a firm layer within it."""
        crust, crust_std = jnp.maximum(self.mean[..., 2], THINNEST_CRUST), self.std[..., 2]
        soft = jnp.minimum(c.SOLE_AREA * jnp.exp(log_modulus) * c.SAFE_SINKAGE**NOMINAL_EXPONENT, c.BEARING_CAP)
        soft = soft * probability_above(self.depth + 0.05, self.std[..., 1], self.travel)  # none over a hollow
        soft_std = soft * log_modulus_std + 1.0
        p_crust = self.p_crust
        p_soft = (1 - p_crust) * probability_above(self.mean[..., 1], self.std[..., 1], c.SAFE_SINKAGE)
        p_firm = 1 - p_crust - p_soft
        mean = p_crust * crust + p_soft * soft + p_firm * c.BEARING_CAP
        variance = (
            p_crust * (crust_std**2 + (crust - mean) ** 2)
            + p_soft * (soft_std**2 + (soft - mean) ** 2)
            + p_firm * (c.BEARING_CAP - mean) ** 2
        )
        p_gives_way = p_crust * probability_above(-crust, crust_std, -c.BODY_WEIGHT)
        p_gives_way += p_soft * probability_above(-soft, soft_std, -c.BODY_WEIGHT)
        return Bearing(mean, jnp.sqrt(jnp.maximum(variance, 0)), p_gives_way)


class Evidence(struct.PyTreeNode):
    xy: jax.Array
    value: jax.Array
    variance: jax.Array


def blank_map() -> Grid:
    return Grid.empty(MAP_CELLS, 2 * len(PRIOR_MEAN))


def _cells(belief_map: Grid, xy: jax.Array) -> list[jax.Array]:
    return jnp.split(belief_map.read(xy, np.concatenate([PRIOR_MEAN, PRIOR_STD**2])), 2, axis=-1)


def believe(belief_map: Grid, xy: jax.Array) -> Belief:
    mean, variance = _cells(belief_map, xy)
    return Belief(mean, jnp.sqrt(variance + jnp.square(ROUGHNESS * mean)))


def radar_evidence(radar: Radar) -> Evidence:
    travel = radar.depth * jnp.maximum(1 - radar.density / c.COMPACTED_DENSITY, 0) + radar.hollow
    value = jnp.stack([radar.depth, travel, radar.crust, radar.ice], axis=-1)
    return Evidence(radar.spot, value, jnp.broadcast_to(RADAR_STD**2, value.shape))


def fuse(belief_map: Grid, evidence: Evidence) -> Grid:
    """One Kalman update of the cells at and around each piece of evidence."""
    xy = evidence.xy[..., None, :] + CELL * NEIGHBOURS
    mean, variance = _cells(belief_map, xy)
    gain = variance / (variance + evidence.variance[..., None, :] * DILUTION)
    mean += gain * (evidence.value[..., None, :] - mean)
    variance = jnp.maximum((1 - gain) * variance, SETTLED_STD**2)
    return belief_map.write(xy, jnp.concatenate([mean, variance], axis=-1))
