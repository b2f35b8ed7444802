"""What the joystick asks of a robot in training: forward and leftward speed, and turn rate."""

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl import noise
from snow_rl.config.training import Simulation

RESTING_SHARE = 0.1
FORWARD_SPEEDS = 0.4, 1.0
STEERING_WHILE_FORWARD = 0.3  # of the usual


def draw(seed: jax.Array, settings: Simulation, must_go_forward: jax.Array | bool = False) -> jax.Array:
    """With default settings, Playground's draw."""
    stock, rests, goes_forward, speed, zeroes = noise.streams(seed, 5)
    is_zero = (noise.unit(rests) < RESTING_SHARE) | (noise.unit(noise.streams(zeroes, 3)) < settings.zero_share)
    command = jnp.where(is_zero, 0.0, np.array(settings.command_limits) * noise.uniform(stock, 3))
    forward = jnp.hstack([noise.between(FORWARD_SPEEDS, noise.unit(speed)), STEERING_WHILE_FORWARD * command[1:]])
    return jnp.where(must_go_forward | (noise.unit(goes_forward) < settings.forward_share), forward, command)
