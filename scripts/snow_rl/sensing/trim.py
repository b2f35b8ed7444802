"""An outer loop that adds to the command whatever makes the estimated motion follow it.

A policy has no memory, so it cannot notice that a joint's zero is off, or that deep snow holds it back, and it drifts.
"""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from snow_rl.config.training import CONTROL_PERIOD
from snow_rl.robot import kinematics
from snow_rl.robot.heading import ground_velocity
from snow_rl.sensing.odometry import Odometry
from snow_rl.sensing.readings import Body

GAINS = np.array([1.2, 1.2, 1.6], np.float32)  # 1/s: forward, leftward and turning
LIMITS = np.array([0.3, 0.3, 0.5], np.float32)  # m/s and rad/s
RESPONSE_TIME = 0.35  # s that a walk takes to follow a new command, which is no error to make up for


class Trim(struct.PyTreeNode):
    offset: jax.Array
    expected: jax.Array  # motion

    @classmethod
    def start(cls) -> Trim:
        return cls(jnp.zeros(3), jnp.zeros(3))

    def applied(self, command: jax.Array) -> jax.Array:
        """A policy stands still only for exact zeros."""
        return command + self.offset * command.any()

    def after(self, command: jax.Array, sensed: Body, odometry: Odometry) -> Trim:
        turning = kinematics.rotated(sensed.quaternion, sensed.gyro)[2]
        motion = jnp.append(ground_velocity(sensed.quaternion, odometry.velocity[:2]), turning)
        expected = self.expected + CONTROL_PERIOD / RESPONSE_TIME * (command - self.expected)
        offset = self.offset + command.any() * CONTROL_PERIOD * GAINS * (expected - motion)
        return Trim(jnp.clip(offset, -LIMITS, LIMITS), expected)
