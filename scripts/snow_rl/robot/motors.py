"""The G1's position servos. Playground's model splits each into an actuator, the spring, and joint damping."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from snow_rl.physics import Data
from snow_rl.robot import body

GAIN_SPREAD = 0.1
# Unitree's figures, at second hand: N·m, the speed up to which a motor drives with that, and its no-load speed.
PEAK_TORQUE, FULL_TORQUE_SPEED, NO_LOAD_SPEED = body.by_joint(
    dict.fromkeys(["hip", "waist"], (71, 22.6, 35.5))
    | dict.fromkeys(["hip_roll", "knee"], (111, 14.5, 22.7))
    | dict.fromkeys(["ankle", "waist_pitch", "waist_roll"], (49.6, 30.9, 40.1))
    | dict.fromkeys(["shoulder", "elbow", "wrist_roll"], (24.8, 30.9, 40.1))
    | dict.fromkeys(["wrist_pitch", "wrist_yaw"], (4.8, 15.3, 24.8))
).T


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


def available(wanted: jax.Array, joint_velocity: jax.Array) -> jax.Array:
    """The most that each real motor gives in the direction of `wanted`. It can always brake with its peak."""
    peak, full, none = (curve[: wanted.shape[-1]] for curve in (PEAK_TORQUE, FULL_TORQUE_SPEED, NO_LOAD_SPEED))
    return peak * jnp.clip((none - jnp.sign(wanted) * joint_velocity) / (none - full), 0, 1)


def remove_caps(model: mujoco.MjModel) -> None:
    """So that `drive` alone limits the motors."""
    model.actuator_ctrllimited[:] = model.jnt_actfrclimited[:] = False
    model.jnt_actfrcrange[:] = -np.inf, np.inf


def drive(targets: jax.Array, gains: jax.Array, data: Data) -> Data:
    """Set the controls at which the model's springs and dampers together give the real motors' torque for one substep.

    `gains` has the factors of each joint's stiffness, then those of its damping.
    """
    angle, velocity = data.qpos[7:], data.qvel[6:]
    stiffness, damping = body.STIFFNESS[: len(angle)], body.DAMPING[: len(angle)]
    wanted = gains[0] * stiffness * (targets - angle) - gains[1] * damping * velocity
    most = available(wanted, velocity)
    return data.replace(ctrl=angle + (jnp.clip(wanted, -most, most) + damping * velocity) / stiffness)
