"""The firm layer: one plane under each sole, which MuJoCo's solver carries. Arrays are (leg, ...)."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from snow_rl.physics import Data
from snow_rl.snow import rig
from snow_rl.snow.column import Column
from snow_rl.vectors import direction, length, total


class Plane(NamedTuple):
    point: jax.Array
    normal: jax.Array

    @classmethod
    def of(cls, data: Data) -> Plane:
        w, x, y, _ = data.mocap_quat.T
        return cls(data.mocap_pos, jnp.stack([2 * w * y, -2 * w * x, 2 * w**2 - 1], axis=1))

    @property
    def quaternion(self) -> jax.Array:
        """The shortest rotation from vertical to the normal."""
        x, y, z = self.normal.T
        return direction(jnp.stack([1 + z, -y, x, jnp.zeros_like(x)], axis=1))

    def clearances(self, points: jax.Array) -> jax.Array:
        return total((points - self.point[:, None]) * self.normal[:, None])

    def kept_below(self, corners: jax.Array, previous: Plane) -> Plane:
        """Lowered until the sole is no deeper in it than it was in the previous one."""
        allowed = jnp.minimum(previous.clearances(corners).min(axis=1), 0)
        excess = jnp.maximum(allowed - self.clearances(corners).min(axis=1), 0)
        return Plane(self.point - self.normal * excess[:, None], self.normal)


def plane_under(sole: rig.Motion, under: Column, relative_slope: jax.Array) -> Plane:
    height = jnp.where(under.crust > 0, under.depth, under.depth - under.travel)
    gradient = relative_slope * jnp.maximum(height, 0)[:, None]
    normal = jnp.concatenate([-gradient, jnp.ones((len(height), 1))], axis=1)
    return Plane(sole.position.at[:, 2].set(height), direction(normal))


class FirmLayer:
    def __init__(self, model: mujoco.MjModel, legs: Sequence[rig.Leg]) -> None:
        planes = [leg.plane for leg in legs]
        self._pair_friction = np.array(model.pair_friction, np.float32)
        self._pairs = np.array([model.pair(name).id for name in planes])
        contacts = rig.sensor_addresses(model, planes).reshape(len(legs), rig.CONTACTS, -1)
        self._normal_forces, self._positions = contacts[..., 0], contacts[..., 3:]

    def friction(self, data: Data) -> jax.Array:
        """Until the planes are first placed, this is bare ground's."""
        return jnp.asarray(data.overrides.get("pair_friction", self._pair_friction))[self._pairs, 0]

    def placed(self, data: Data, plane: Plane, friction: jax.Array) -> Data:
        pair_friction = jnp.asarray(self._pair_friction).at[self._pairs, :2].set(friction[:, None])
        overrides = data.overrides | {"pair_friction": pair_friction}
        return data.replace(mocap_pos=plane.point, mocap_quat=plane.quaternion, overrides=overrides)

    def load(self, data: Data) -> jax.Array:
        return total(data.sensordata[self._normal_forces])

    def load_by_spike(self, data: Data, sole: rig.Motion) -> jax.Array:
        """Each contact's load goes to the spike at its corner."""
        distance = length(data.sensordata[self._positions][:, :, None] - sole.points(rig.CORNERS)[:, None])
        at_corner = jax.nn.one_hot(distance.argmin(axis=-1), len(rig.CORNERS))  # (leg, contact, corner)
        return total(at_corner * data.sensordata[self._normal_forces][..., None], axis=1)
