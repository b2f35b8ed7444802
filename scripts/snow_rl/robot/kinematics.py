"""Where the soles are, from what the robot itself measures. Arrays are (leg, ...)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl.vectors import direction, total

X, Y, Z = range(3)
THIGH_RAKE = 0.1749  # rad by which the hip's roll axis is pitched up, and the knee's frame back down


class Link(NamedTuple):
    origin: tuple[float, float, float]  # in its parent, for the left leg
    axis: int
    pitch: float = 0.0  # of its frame, before its joint turns it


LEG = (
    Link((0, 0.064452, -0.1027), Y),
    Link((0, 0.052, -0.030465), X, -THIGH_RAKE),
    Link((0.025001, 0, -0.12412), Z),
    Link((-0.078273, 0.0021489, -0.17734), Y, THIGH_RAKE),
    Link((0, -9.4445e-05, -0.30001), Y),
    Link((0, 0, -0.017558), X),
)
SOLE = 0.04, 0, -0.037  # the middle of its underside, in the last link
IMU = 0.04525, 0, -0.08339  # in the pelvis
LEFTWARD = np.array([1, -1], np.float32)

Vector = list[jax.Array]  # by axis, which XLA fuses where it would not fuse products of small matrices


def rotated(quaternion: jax.Array, vector: jax.Array) -> jax.Array:
    twice = 2 * jnp.cross(quaternion[1:], vector)
    return vector + quaternion[0] * twice + jnp.cross(quaternion[1:], twice)


def unrotated(quaternion: jax.Array, vector: jax.Array) -> jax.Array:
    return rotated(quaternion * np.array([1, -1, -1, -1], np.float32), vector)


def composed(second: jax.Array, first: jax.Array) -> jax.Array:
    w, axis = second[0] * first[0] - total(second[1:] * first[1:]), jnp.cross(second[1:], first[1:])
    return jnp.hstack([w, second[0] * first[1:] + first[0] * second[1:] + axis])


def levelling(up: jax.Array) -> jax.Array:
    """The shortest rotation that takes this unit vector to z."""
    return direction(jnp.array([1 + up[2], up[1], -up[0], 0]))


def _turned(vector: Vector, axis: int, angle: jax.Array | float) -> Vector:
    first, second, turned = (axis + 1) % 3, (axis + 2) % 3, list(vector)
    cos, sin = jnp.cos(angle), jnp.sin(angle)
    turned[first] = cos * vector[first] - sin * vector[second]
    turned[second] = sin * vector[first] + cos * vector[second]
    return turned


def soles(quaternion: jax.Array, joint_position: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Each sole's middle from the IMU, and the unit vector towards its toe, along the world's axes."""
    angles = joint_position[: 2 * len(LEG)].reshape(2, len(LEG))
    place, toe = [jnp.full(2, each) for each in SOLE], [jnp.ones(2), jnp.zeros(2), jnp.zeros(2)]
    for index, link in reversed(list(enumerate(LEG))):
        place, toe = (_turned(vector, link.axis, angles[:, index]) for vector in (place, toe))
        if link.pitch:
            place, toe = (_turned(vector, Y, link.pitch) for vector in (place, toe))
        place = [place[X] + link.origin[X], place[Y] + link.origin[Y] * LEFTWARD, place[Z] + link.origin[Z]]
    from_imu = jnp.stack(place, axis=1) - np.array(IMU, np.float32)
    return rotated(quaternion, from_imu), rotated(quaternion, jnp.stack(toe, axis=1))
