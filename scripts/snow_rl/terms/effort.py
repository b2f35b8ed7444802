"""What moving costs."""

import jax
import jax.numpy as jnp

from snow_rl.robot.motors import NO_LOAD_SPEED
from snow_rl.robot.step import Step

HARMLESS_LOAD = 500.0  # N
SAFE_SPEED = 0.45


def torques(step: Step) -> jax.Array:
    """Playground's: the absolute torques of the servos' springs."""
    return jnp.abs(step.robot.spring_torque).sum()


def energy(step: Step) -> jax.Array:
    """Playground's: the absolute power of the servos' springs."""
    return jnp.abs(step.robot.spring_torque * step.robot.joint_velocity).sum()


def action_rate(step: Step) -> jax.Array:
    """Playground's: the squared change of the action."""
    return jnp.square(step.action - step.last_action).sum()


def dof_acc(step: Step) -> jax.Array:
    """Playground's: the joints' squared accelerations."""
    return jnp.square(step.robot.joint_acceleration).sum()


def overspeed(step: Step) -> jax.Array:
    """The squares of how far the joints' speeds, as shares of their motors' no-load ones, are past a safe share."""
    shares = jnp.abs(step.robot.joint_velocity) / NO_LOAD_SPEED
    return jnp.square(jnp.maximum(shares - SAFE_SPEED, 0)).sum()


def contact_force(step: Step) -> jax.Array:
    """Playground's: the ankles' load past a harmless one."""
    return jnp.maximum(step.feet.ankle_load - HARMLESS_LOAD, 0).sum()
