"""How the feet move."""

import jax
import jax.numpy as jnp

from snow_rl.robot import body
from snow_rl.robot.step import Step

SWING_HEIGHT = 0.15  # m
SHORTEST_SWING, LONGEST_SWING = 0.2, 0.5  # s
SWING_BEND = 0.6  # rad that a knee bends further in mid-swing
FEET_APART = 0.18  # m


def _swing(step: Step) -> jax.Array:
    """By foot: 0 when the gait clock or the command wants it down, rising to 1 in mid-swing."""
    return step.command.any() * jnp.maximum(jnp.cos(step.phase) - 0.1, 0) / 0.9


def feet_phase(step: Step) -> jax.Array:
    """Playground's: 1 when both feet are at the gait clock's heights, and 0 for a robot at rest as told."""
    rise = 1 - jnp.abs(step.phase) / jnp.pi
    error = step.feet.height - SWING_HEIGHT * rise**2 * (3 - 2 * rise)
    is_moving = (jnp.linalg.norm(step.robot.world_velocity[:2]) > 0.1) | (jnp.abs(step.robot.world_spin[2]) > 0.1)
    should_move = jnp.linalg.norm(step.command) > 0.01
    return jnp.where(is_moving | should_move, jnp.exp(-(error @ error) / 0.01), 0.0)


def feet_air_time(step: Step) -> jax.Array:
    """Playground's: at a landing, how much longer the swing was than the shortest."""
    credited = jnp.minimum(step.feet.air_time, LONGEST_SWING) - SHORTEST_SWING
    return jnp.sum(credited, where=step.feet.landed)


def feet_height(step: Step) -> jax.Array:
    """Playground's: at a landing, the squared relative error of the swing's peak."""
    return jnp.sum((step.feet.swing_peak / SWING_HEIGHT - 1) ** 2, where=step.feet.landed)


def feet_clearance(step: Step) -> jax.Array:
    """Playground's: each foot's distance from the swing height, weighted by the root of its speed."""
    speed = jnp.linalg.norm(step.feet.velocity[:, :2], axis=1)
    return jnp.abs(step.feet.height - SWING_HEIGHT) @ jnp.sqrt(speed)


def feet_slip(step: Step) -> jax.Array:
    """Playground's: the slip of the feet that are down."""
    return jnp.sum(step.feet.slip, where=step.feet.contact)


def feet_crossing(step: Step) -> jax.Array:
    """From 0 to 1 as the feet close in sideways. The task ends when the legs touch, with no warning of its own."""
    return jnp.clip(1 - step.feet.gap / FEET_APART, 0, 1)


def knee_rhythm(step: Step) -> jax.Array:
    """0.5 less the error, in rad, of the difference between the knees from the gait clock's."""
    left, right = step.robot.joint_offset[body.KNEES] - SWING_BEND * _swing(step)
    return 0.5 - jnp.abs(left - right)


def contact_rhythm(step: Step) -> jax.Array:
    """1 when both feet are up or down as the gait clock says, and -1 when neither is."""
    should_be_down = _swing(step) < 0.2
    return (step.feet.contact == should_be_down).sum() - 1.0
