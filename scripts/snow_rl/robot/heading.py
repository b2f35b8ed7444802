"""Horizontal directions, as the robot faces."""

import jax
import jax.numpy as jnp

from snow_rl.vectors import direction, total


def heading(quaternion: jax.Array) -> jax.Array:
    """The horizontal unit vector that a pelvis with this orientation faces."""
    w, x, y, z = quaternion
    return direction(jnp.array([1 - 2 * (y * y + z * z), 2 * (x * y + w * z)]))


def leftward(forward: jax.Array) -> jax.Array:
    return jnp.array([-forward[1], forward[0]])


def ground_velocity(quaternion: jax.Array, velocity: jax.Array) -> jax.Array:
    """A horizontal velocity in the world, as forward and leftward."""
    forward = heading(quaternion)
    return total(jnp.stack([forward, leftward(forward)]) * velocity)


def commanded_velocity(quaternion: jax.Array, command: jax.Array) -> jax.Array:
    forward = heading(quaternion)
    return command[0] * forward + command[1] * leftward(forward)
