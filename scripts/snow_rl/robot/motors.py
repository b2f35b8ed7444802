"""The G1's position servos. Playground's model splits each into an actuator, the spring, and joint damping."""

import jax
import jax.numpy as jnp
import mujoco


def torque(model: mujoco.MjModel, actuator_force: jax.Array, joint_velocity: jax.Array) -> jax.Array:
    """What each motor puts on its joint. MuJoCo reports the spring's force before it caps it."""
    least, most = model.jnt_actfrcrange[1:].T
    return jnp.clip(actuator_force, least, most) - model.dof_damping[6:] * joint_velocity


def work(model: mujoco.MjModel, actuator_forces: jax.Array, joint_velocities: jax.Array) -> jax.Array:
    """Each motor's work in each substep, from its force in each and its velocity before and after each.

    Euler's step holds the torque of its start, while the velocity changes evenly.
    """
    before, after = joint_velocities[:-1], joint_velocities[1:]
    return torque(model, actuator_forces, before) * (before + after) / 2 * model.opt.timestep
