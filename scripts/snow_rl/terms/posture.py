"""How the body is held."""

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl.robot import body
from snow_rl.robot.step import Step

STANDING_TORSO_AXIS = np.array([0.073, 0, 1], np.float32)
TARGET_HEIGHT = 0.5  # m


def orientation(step: Step) -> jax.Array:
    """Playground's: the squared distance of the torso's axis from the standing one."""
    return jnp.square(step.robot.torso_axis - STANDING_TORSO_AXIS).sum()


def base_height(step: Step) -> jax.Array:
    """Playground's: the squared distance of the pelvis from its target height."""
    return (step.robot.height - TARGET_HEIGHT) ** 2


def lin_vel_z(step: Step) -> jax.Array:
    """Playground's: the squared vertical speeds of the pelvis and the torso."""
    return step.robot.world_velocity[2] ** 2 + step.robot.torso_world_velocity[2] ** 2


def ang_vel_xy(step: Step) -> jax.Array:
    """Playground's: the torso's squared rate of tipping."""
    return jnp.square(step.robot.torso_world_spin[:2]).sum()


def pose(step: Step) -> jax.Array:
    """Playground's: the squared joint offsets."""
    return jnp.square(step.robot.joint_offset).sum()


def stand_still(step: Step) -> jax.Array:
    """Playground's: the absolute joint offsets, while told to stand."""
    return jnp.where(jnp.linalg.norm(step.command) < 0.01, jnp.abs(step.robot.joint_offset).sum(), 0.0)


def joint_deviation_hip(step: Step) -> jax.Array:
    """Playground's: four times the hips' absolute roll and yaw, or twice while told to go left.

    Its comments speak of excusing roll, but its weights broadcast over all four joints, and stock returns include that.
    """
    offsets = jnp.abs(step.robot.joint_offset[body.HIP_ROLLS_AND_YAWS]).sum()
    return jnp.where(step.command[1] > 0.1, 2, 4) * offsets


def joint_deviation_knee(step: Step) -> jax.Array:
    """Playground's: the knees' absolute offsets."""
    return jnp.abs(step.robot.joint_offset[body.KNEES]).sum()


def upper_body_pose(step: Step) -> jax.Array:
    """The absolute joint offsets above the pelvis."""
    return jnp.abs(step.robot.joint_offset[body.UPPER_BODY]).sum()


def dof_pos_limits(step: Step) -> jax.Array:
    """Playground's: how far the joints are outside the middle 95% of their ranges."""
    return step.robot.joint_overreach.sum()


def collision(step: Step) -> jax.Array:
    """Playground's: 1 while a hand touches its thigh."""
    return step.robot.hand_on_thigh.any()
