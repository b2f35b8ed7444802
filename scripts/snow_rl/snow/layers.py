"""The law of layered snow. Arrays are (..., layer), from the surface down, and unused layers have no thickness.

A foot crushes snow into a plug, whose front runs ahead of it. Each layer resists in proportion to its strength and to
how much of it is within REACH below that front, and with a share of that once it is crushed. So a slab over soft snow
bears most before it breaks, and a buried crust is felt before the foot is on it.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from snow_rl.config.layer import Layer
from snow_rl.snow import fitted, hardness
from snow_rl.vectors import total

REACH = 0.06  # m
ROOM_STEP = 8  # layers are stored in multiples of this, so that most terrains share a compiled program


class Layers(struct.PyTreeNode):
    top: jax.Array  # below the surface
    thickness: jax.Array
    strength: jax.Array  # Pa/m
    squash: jax.Array
    reached_at: jax.Array  # the sinkage at which the plug's front meets its top

    @classmethod
    def of(cls, thickness: jax.Array, strength: jax.Array, squash: jax.Array) -> Layers:
        above = np.triu(np.ones((thickness.shape[-1],) * 2, np.float32), 1)
        strength, squash = (jnp.broadcast_to(each, thickness.shape) for each in (strength, squash))
        return cls(thickness @ above, thickness, strength, squash, (thickness * squash) @ above)

    @property
    def travel(self) -> jax.Array:
        """The sinkage at which all are crushed."""
        return self.reached_at[..., -1] + self.thickness[..., -1] * self.squash[..., -1]

    @property
    def surface_pressure(self) -> jax.Array:
        """What the surface bears before it yields at all."""
        return total(self.strength * jnp.clip(REACH - self.top, 0, self.thickness))

    def pressure(self, sinkage: jax.Array) -> jax.Array:
        front = total(jnp.clip((sinkage[..., None] - self.reached_at) / self.squash, 0, self.thickness))
        return jnp.where(sinkage > 0, self._pressure_at(front, fitted.RESIDUAL_SHARE), 0.0)

    def peak_pressure(self, sinkage: float) -> jax.Array:
        """The most that a foot meets on its way down that far."""
        fronts, pressures = self._corners(fitted.RESIDUAL_SHARE)
        is_passed = self._per_corner()._sinkage_at(fronts) <= sinkage
        return jnp.maximum(jnp.where(is_passed, pressures, 0.0).max(axis=-1), self.pressure(jnp.float32(sinkage)))

    def sinkage(self, pressure: float, residual_share: jax.Array | float = fitted.RESIDUAL_SHARE) -> jax.Array:
        """Where a foot that presses so hard first comes to rest."""
        fronts, pressures = self._corners(residual_share)
        bottom = self.top[..., -1:] + self.thickness[..., -1:]
        after = jnp.where(pressures >= pressure, fronts, bottom).min(axis=-1)
        before = jnp.where(fronts < after[..., None], fronts, 0.0).max(axis=-1)
        low, high = self._pressure_at(before, residual_share), self._pressure_at(after, residual_share)
        share = jnp.where(high >= pressure, (pressure - low) / jnp.maximum(high - low, 1e-3), 1.0)
        front = jnp.where(self.surface_pressure >= pressure, 0.0, before + share * (after - before))
        return self._sinkage_at(front)

    def _corners(self, residual_share: jax.Array | float) -> tuple[jax.Array, jax.Array]:
        """The fronts between which pressure is linear, in no order, and the pressure at each."""
        bottom = self.top + self.thickness
        fronts = jnp.concatenate([bottom, jnp.maximum(bottom - REACH, 0)], axis=-1)
        return fronts, self._per_corner()._pressure_at(fronts, residual_share)

    def _per_corner(self) -> Layers:
        return jax.tree.map(lambda leaf: leaf[..., None, :], self)

    def _above(self, front: jax.Array) -> jax.Array:
        return jnp.clip(front[..., None] - self.top, 0, self.thickness)

    def _pressure_at(self, front: jax.Array, residual_share: jax.Array | float) -> jax.Array:
        return total(self.strength * (self._above(front + REACH) - (1 - residual_share) * self._above(front)))

    def _sinkage_at(self, front: jax.Array) -> jax.Array:
        return total(self.squash * self._above(front))


def room_for(stacks: Sequence[Sequence[Layer]]) -> int:
    return ROOM_STEP * max(-(-max(map(len, stacks)) // ROOM_STEP), 1)


def tabulated(stacks: Sequence[Sequence[Layer]]) -> np.ndarray:
    """Thickness, strength and squash, each as (stack, layer)."""
    table = np.zeros((3, len(stacks), room_for(stacks)), np.float32)
    table[2] = 1
    for row, stack in enumerate(stacks):
        for column, layer in enumerate(stack):
            table[:, row, column] = layer.thickness, hardness.strength(layer), hardness.squash(layer)
    return table
