"""What the joystick asks of a robot in training: forward and leftward speed, and turn rate."""

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl import noise

STEPS = 500  # between draws
LARGEST = np.array([1.0, 0.5, 1.0], np.float32)
RESTING_SHARE = 0.1
FORWARD_SPEEDS = 0.4, 1.0
STEERING_WHILE_FORWARD = 0.3  # of the usual


def draw(seed: jax.Array, forward_share: float) -> jax.Array:
    """Playground's draw, or in `forward_share` of cases one that is mainly forward."""
    stock, rests, goes_forward, speed = noise.streams(seed, 4)
    command = jnp.where(noise.unit(rests) < RESTING_SHARE, 0.0, LARGEST * noise.uniform(stock, 3))
    forward = jnp.hstack([noise.between(FORWARD_SPEEDS, noise.unit(speed)), STEERING_WHILE_FORWARD * command[1:]])
    return jnp.where(noise.unit(goes_forward) < forward_share, forward, command)
