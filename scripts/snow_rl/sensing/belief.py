"""The belief map: a Gaussian for each of four properties in every cell, and what follows from them."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax.scipy.special import erf

from snow_rl.robot.body import BEARING_CAP, BODY_WEIGHT, SOLE_AREA
from snow_rl.sensing.readings import Radar
from snow_rl.snow.constants import BRIDGE_STRENGTH, COMPACTED_DENSITY, SAFE_SINKAGE, THINNEST_CRUST
from snow_rl.snow.grid import CELL, Grid


class Properties(NamedTuple):
    """What a cell describes. In an array, they lie along the last axis in this order."""

    depth: Any  # m
    travel: Any  # m, from the surface to the firm layer
    crust: Any  # its breaking load, in N
    ice: Any  # 0 or 1

    @classmethod
    def of(cls, array: jax.Array) -> Properties:
        return cls(*jnp.unstack(array, axis=-1))

    def stacked(self) -> jax.Array:
        return jnp.stack(jnp.broadcast_arrays(*self), axis=-1)


def _constants(**properties: float) -> np.ndarray:
    return np.array(Properties(**properties), np.float32)


MAP_CELLS = 40
NOMINAL_EXPONENT = 1.6
PRIOR_MEAN = _constants(depth=0.13, travel=0.09, crust=0, ice=0.1)
PRIOR_STD = _constants(depth=0.12, travel=0.09, crust=0.5 * BODY_WEIGHT, ice=0.5)
RADAR_STD = _constants(depth=0.016, travel=0.02, crust=0.11 * BODY_WEIGHT, ice=0.4)
# Echoes from one stance repeat their rounding error, and a cell is not uniform, so certainty has a limit.
SETTLED_STD = _constants(depth=0.006, travel=0.005, crust=0.04 * BODY_WEIGHT, ice=0.15)
ROUGHNESS = _constants(depth=0.025, travel=0.025, crust=0.1, ice=0)  # further std, as a share of the mean
SHALLOWEST_HOLLOW = 0.05  # m of travel beyond the snow's depth
CREVASSE_HOLLOW = 0.5  # m, past which a hollow is taken for one
LOOSE_COVER = 0.1  # m at the top of its bridge that are taken to bear nothing
NEIGHBOURS = np.array([[1, 0], [-1, 0], [0, 1], [0, -1], [0, 0]], np.float32)
DILUTION = 1 + 0.6 * np.square(NEIGHBOURS).sum(axis=1, keepdims=True)  # of evidence, in the cells around it
# As products, these take XLA a fifth of the time that it needs to join or repeat the same numbers.
PRECISION_TWICE = np.kron([[1, 1], [0, 0]], np.eye(len(PRIOR_MEAN))).astype(np.float32)  # a cell's first half, twice
SPREAD = np.kron(1 / DILUTION.T, np.eye(2 * len(PRIOR_MEAN))).astype(np.float32)  # a cell, for each neighbour


def probability_above(mean: jax.Array, std: jax.Array, threshold: jax.Array | float) -> jax.Array:
    return 0.5 + 0.5 * erf((mean - threshold) / (std * np.sqrt(2)))


class Bearing(struct.PyTreeNode):
    mean: jax.Array
    std: jax.Array
    p_gives_way: jax.Array  # under the robot's weight


class Belief(struct.PyTreeNode):
    mean: Properties
    std: Properties

    @property
    def depth(self) -> jax.Array:
        return jnp.maximum(self.mean.depth, 0)

    @property
    def travel(self) -> jax.Array:
        return jnp.maximum(self.mean.travel, 0)

    @property
    def p_crust(self) -> jax.Array:
        return probability_above(self.mean.crust, self.std.crust, THINNEST_CRUST)

    @property
    def p_ice(self) -> jax.Array:
        return probability_above(self.mean.ice, self.std.ice, 0.5)

    def bearing(self, log_modulus: jax.Array, log_modulus_std: jax.Array) -> Bearing:
        """A mixture of three cases: a crust, soft snow past the safe sinkage, or a firm layer within it."""
        crust, crust_std = jnp.maximum(self.mean.crust, THINNEST_CRUST), self.std.crust
        p_no_hollow = probability_above(self.depth + SHALLOWEST_HOLLOW, self.std.travel, self.travel)
        soft = p_no_hollow * jnp.minimum(SOLE_AREA * jnp.exp(log_modulus) * SAFE_SINKAGE**NOMINAL_EXPONENT, BEARING_CAP)
        soft_std = soft * log_modulus_std + 1.0
        p_crust = self.p_crust
        p_soft = (1 - p_crust) * probability_above(self.mean.travel, self.std.travel, SAFE_SINKAGE)
        p_firm = 1 - p_crust - p_soft
        mean = p_crust * crust + p_soft * soft + p_firm * BEARING_CAP
        variance = (
            p_crust * (crust_std**2 + (crust - mean) ** 2)
            + p_soft * (soft_std**2 + (soft - mean) ** 2)
            + p_firm * (BEARING_CAP - mean) ** 2
        )
        p_crust_breaks = 1 - probability_above(crust, crust_std, BODY_WEIGHT)
        p_soft_yields = 1 - probability_above(soft, soft_std, BODY_WEIGHT)
        return Bearing(mean, jnp.sqrt(jnp.maximum(variance, 0)), p_crust * p_crust_breaks + p_soft * p_soft_yields)


class Evidence(struct.PyTreeNode):
    xy: jax.Array  # (..., 2)
    value: jax.Array  # (..., property)
    precision: jax.Array  # the same shape: 1 / variance, and 0 for what was not measured


def blank_map() -> Grid:
    """A cell holds what evidence has added to the prior: precision, and precision times the offset from its mean.

    Both are sums, so any number of readings can share a cell, in any order.
    """
    return Grid.empty(MAP_CELLS, 2 * len(PRIOR_MEAN))


def _read(belief_map: Grid, xy: jax.Array) -> jax.Array:
    """The cells, held to be no surer than SETTLED_STD about the same means."""
    cells, prior, settled = belief_map.read(xy), np.tile(PRIOR_STD**-2, 2), np.tile(SETTLED_STD**-2, 2)
    precision = prior + cells @ PRECISION_TWICE
    share = jnp.minimum(settled / precision, 1)
    return jnp.where(PRECISION_TWICE.any(axis=1), share * precision - prior, share * cells)


def believe(belief_map: Grid, xy: jax.Array) -> Belief:
    added_precision, weighted_offset = jnp.split(_read(belief_map, xy), 2, axis=-1)
    precision = PRIOR_STD**-2 + added_precision
    mean = PRIOR_MEAN + weighted_offset / precision
    std = jnp.sqrt(1 / precision + jnp.square(ROUGHNESS * mean))
    return Belief(Properties.of(mean), Properties.of(std))


def radar_evidence(radar: Radar) -> Evidence:
    """A bridge that is thick enough to be as good as firm ground counts as that."""
    is_sound = (radar.hollow > CREVASSE_HOLLOW) & (BRIDGE_STRENGTH * (radar.depth - LOOSE_COVER) > BEARING_CAP)
    depth, hollow = jnp.where(is_sound, LOOSE_COVER, radar.depth), jnp.where(is_sound, 0.0, radar.hollow)
    travel = depth * jnp.maximum(1 - radar.density / COMPACTED_DENSITY, 0) + hollow
    value = Properties(depth, travel, radar.crust, radar.ice).stacked()
    return Evidence(radar.spot, value, jnp.broadcast_to(RADAR_STD**-2, value.shape))


def fuse(belief_map: Grid, evidence: Evidence) -> Grid:
    """A Kalman update, in information form, of the cells at and around each piece of evidence."""
    xy = evidence.xy[..., None, :] + CELL * NEIGHBOURS
    news = jnp.concatenate([evidence.precision, evidence.precision * (evidence.value - PRIOR_MEAN)], axis=-1)
    cells = _read(belief_map, xy)
    return belief_map.add(xy, cells, (news @ SPREAD).reshape(cells.shape))
