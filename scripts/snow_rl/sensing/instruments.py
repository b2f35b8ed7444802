"""The IMU and the encoders: where the true state becomes noisy measurements, with Playground's noise."""

import jax
import jax.numpy as jnp

from snow_rl import noise
from snow_rl.physics import Data
from snow_rl.robot import body
from snow_rl.robot.kinematics import composed, levelling
from snow_rl.robot.observation import NOISE
from snow_rl.robot.readout import Readout, every_joint
from snow_rl.sensing.readings import Body
from snow_rl.vectors import direction

ACCELERATION_NOISE = 0.5  # ± m/s²; Playground's actor has no accelerometer


def measure(seed: jax.Array, readout: Readout, data: Data, level: float = 1.0) -> Body:
    seeds = iter(noise.streams(seed, len(Body._fields)))

    def noisy(values: jax.Array, most: float) -> jax.Array:
        return values + level * most * noise.uniform(next(seeds), len(values))

    # A small turn about each axis, in rad, moves the unit vector of gravity by as much.
    error = jnp.hstack([1.0, noisy(jnp.zeros(3), NOISE["gravity"]) / 2])
    quaternion = composed(composed(levelling(data.up), data.orientation), error)
    return Body(
        quaternion=direction(quaternion),
        gyro=noisy(readout.sensor(data, "gyro_pelvis"), NOISE["gyro"]),
        acceleration=noisy(readout.sensor(data, "accelerometer_pelvis"), ACCELERATION_NOISE),
        joint_position=noisy(readout.joint_offset(data) + body.STANDING_POSE, NOISE["joint_offset"]),
        joint_velocity=noisy(every_joint(data.qvel[6:]), NOISE["joint_velocity"]),
    )
