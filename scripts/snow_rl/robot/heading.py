"""Horizontal directions, as the robot faces."""

import jax
import jax.numpy as jnp

from snow_rl.physics import Data


def heading(data: Data) -> jax.Array:
    """The horizontal unit vector that the pelvis faces."""
    w, x, y, z = data.qpos[3:7]
    forward = jnp.array([1 - 2 * (y * y + z * z), 2 * (x * y + w * z)])
    return forward / (jnp.linalg.norm(forward) + 1e-9)


def leftward(forward: jax.Array) -> jax.Array:
    return jnp.array([-forward[1], forward[0]])


def commanded_velocity(data: Data, command: jax.Array) -> jax.Array:
    forward = heading(data)
    return command[0] * forward + command[1] * leftward(forward)
