"""Following the command."""

import jax
import jax.numpy as jnp

from snow_rl.robot.step import Step

TOLERANCE = 0.25  # the squared error at which tracking earns 1/e
SMALL_DRIFT = 0.1  # below which its cost is quadratic


def tracking_lin_vel(step: Step) -> jax.Array:
    """Playground's: 1 at the commanded velocity, as the tilted pelvis sees it."""
    error = step.robot.velocity[:2] - step.command[:2]
    return jnp.exp(-(error @ error) / TOLERANCE)


def tracking_ang_vel(step: Step) -> jax.Array:
    """Playground's: 1 at the commanded turn rate."""
    return jnp.exp(-turn_error(step) / TOLERANCE)


def turn_error(step: Step) -> jax.Array:
    """The squared error of the turn rate."""
    return (step.robot.gyro[2] - step.command[2]) ** 2


def velocity_match(step: Step) -> jax.Array:
    """1 less the error of the velocity over the ground. It keeps its slope both near the command and far from it."""
    return 1 - jnp.linalg.norm(step.robot.ground_velocity - step.command[:2])


def speed_error(step: Step) -> jax.Array:
    """The absolute error of the forward speed alone. A walk's sway blunts the terms that mix in the sideways one."""
    return jnp.abs(step.robot.ground_velocity[0] - step.command[0])


def speed_drift(step: Step) -> jax.Array:
    """The velocity's error, along the way that it has lately erred.

    Over time that sums to the size of the mean error, which a walk's sway does not blunt. Unlike that mean, it answers
    at once to each action.
    """
    return step.motion_error[:2] @ step.drift[:2] / jnp.sqrt(step.drift[:2] @ step.drift[:2] + SMALL_DRIFT**2)


def turn_drift(step: Step) -> jax.Array:
    """The same, of the turn rate."""
    return step.motion_error[2] * step.drift[2] / jnp.hypot(step.drift[2], SMALL_DRIFT)


def alive(step: Step) -> jax.Array:
    """Playground's: always 1."""
    return jnp.ones(())


def termination(step: Step) -> jax.Array:
    """Playground's: 1 in the step that ends with a fall."""
    return step.fell
