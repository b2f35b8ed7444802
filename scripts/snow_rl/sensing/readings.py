"""What the robot's instruments report in one control step, in SI units. Pairs are (left, right)."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

SPIKES, BEAMS = 4, 4
IMPLAUSIBLE = 1e5  # in any of a crampon's units


class Body(NamedTuple):
    """The pelvis's IMU and the encoders."""

    quaternion: Any  # (4,) w, x, y, z
    gyro: Any  # (3,)
    acceleration: Any  # (3,) as an accelerometer reads it, so upward at rest
    joint_position: Any  # (29,)
    joint_velocity: Any  # (29,)


class Crampon(NamedTuple):
    """One raw reading of both feet. Horizontal pairs are (towards the toe, leftward). NaN marks a foot's as lost."""

    force: Any  # (2, 4) on the spikes: front left, front right, rear left, rear right
    penetration: Any  # (2, 4) of each below the undisturbed surface
    velocity: Any  # (2, 2) of the sole over the ground
    spot: Any  # (2, 4, 2) where each beam of the radar looked, from the sole's middle
    depth: Any  # (2, 4) at each spot, from the surface's echo to the one from under the snow
    hollow: Any  # (2, 4) from that to the last echo
    density: Any  # (2, 4) from the surface's permittivity
    crust: Any  # (2, 4) the surface echo's strength, as a breaking load
    ice: Any  # (2, 4) the last echo's strength: 1 for ice, 0 for soil

    @classmethod
    def absent(cls) -> Crampon:
        shapes = [(SPIKES,), (SPIKES,), (2,), (BEAMS, 2), *[(BEAMS,)] * 5]
        return cls(*(np.full((2, *shape), np.nan, np.float32) for shape in shapes))

    @property
    def received(self) -> jax.Array:
        """By foot, whether all of it is plausible."""
        return (jnp.abs(jnp.hstack([part.reshape(2, -1) for part in self])) < IMPLAUSIBLE).all(axis=1)

    def kept(self, feet: jax.Array, otherwise: float) -> Crampon:
        return Crampon(*(jax.vmap(jnp.where, (0, 0, None))(feet, part, otherwise) for part in self))


class Radar(struct.PyTreeNode):
    spot: jax.Array
    depth: jax.Array
    hollow: jax.Array
    density: jax.Array
    crust: jax.Array
    ice: jax.Array


class Reading(struct.PyTreeNode):
    """A crampon's reading, placed on the map. A foot's is zero where it was not `received`."""

    force: jax.Array
    penetration: jax.Array
    velocity: jax.Array
    position: jax.Array
    radar: Radar
    received: jax.Array


def along_world(pairs: jax.Array, toe: jax.Array) -> jax.Array:
    """From (towards the toe, leftward) to the world's axes. `toe` is a horizontal unit vector."""
    return pairs[..., :1] * toe + pairs[..., 1:] * toe[..., ::-1] * np.array([-1, 1], np.float32)


def placed(crampon: Crampon, position: jax.Array, toe: jax.Array) -> Reading:
    received = crampon.received
    force, penetration, velocity, spot, *echoes = crampon.kept(received, 0.0)
    radar = Radar(position[:, None] + along_world(spot, toe[:, None]), *echoes)
    return Reading(force, penetration, along_world(velocity, toe), position, radar, received)
