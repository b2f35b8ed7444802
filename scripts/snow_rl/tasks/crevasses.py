"""How training teaches a robot to stop before a weak bridge. No score uses any of it."""

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl import noise
from snow_rl.physics import Data
from snow_rl.robot.heading import commanded_velocity
from snow_rl.snow.terrain import Ground
from snow_rl.vectors import direction, total

# Seconds from the pelvis to the edge, and the share of the command. The map's farthest foothold is 0.7 s from a foot.
BRAKING_TIMES, BRAKING_SHARES = np.array([0.3, 0.6, 0.95]), np.array([-0.4, 0.0, 1.0])
DISTANCES = 0.35, 0.7  # times a terrain's own
NEAREST = 0.7  # m


def nearer(distance: jax.Array, draw: jax.Array) -> jax.Array:
    """So that more of an episode is spent at the crevasse."""
    return jnp.maximum(distance * noise.between(DISTANCES, draw), NEAREST)


def safe_command(command: jax.Array, data: Data, ground: Ground) -> jax.Array:
    """What the rewards ask for. It slows to a stop, and then backs away, as the time to a weak bridge runs out."""
    outward = direction(data.qpos[:2] - ground.start)
    closing = total(commanded_velocity(data.orientation, command) * outward)
    gap = -ground.past_crevasse_edge(data.qpos[:2])
    share = jnp.interp(gap / jnp.maximum(closing, 1e-3), BRAKING_TIMES, BRAKING_SHARES)
    is_ahead = ground.has_weak_bridge & (closing > 0) & (gap > -ground.crevasse_width / 2)
    return command.at[:2].mul(jnp.where(is_ahead, share, 1.0))
