"""The actor's stock inputs on the real robot, from its instruments alone. Training and the controller both use this."""

import jax
import jax.numpy as jnp

from snow_rl.robot import body, kinematics, observation
from snow_rl.sensing.odometry import Odometry
from snow_rl.sensing.readings import Body

DOWN = 0.0, 0.0, -1.0


def stock_inputs(
    sensed: Body, odometry: Odometry, command: jax.Array, last_action: jax.Array, phase: jax.Array
) -> jax.Array:
    parts = observation.intent(command, last_action, phase) | {
        "linear_velocity": kinematics.unrotated(sensed.quaternion, odometry.velocity),
        "gyro": sensed.gyro,
        "gravity": kinematics.unrotated(sensed.quaternion, jnp.array(DOWN)),
        "joint_offset": sensed.joint_position - body.STANDING_POSE,
        "joint_velocity": sensed.joint_velocity,
    }
    return jnp.concatenate([parts[name] for name in observation.ACTOR_PARTS])
