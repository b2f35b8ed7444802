"""The true state of the robot, by name, from a simulator's data. A welded joint reads as resting in its pose."""

from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from snow_rl.physics import Data
from snow_rl.robot import body
from snow_rl.robot.heading import ground_velocity, heading, leftward
from snow_rl.robot.kinematics import levelling, rotated
from snow_rl.robot.step import FeetRecord, RobotRecord
from snow_rl.vectors import length, total

SOFT_RANGE = 0.95  # of a joint's, about its middle
LEG_CONTACTS = "right_foot_left_foot_found", "left_foot_right_shin_found", "right_foot_left_shin_found"


def every_joint(values: jax.Array) -> jax.Array:
    return jnp.pad(values, (0, len(body.JOINTS) - len(values)))


class Readout:
    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self.foot_sites = np.array([model.site(name).id for name in body.SOLE_GEOMS])
        lowest, highest = model.jnt_range[1:].T
        margin = (1 - SOFT_RANGE) * (highest - lowest) / 2
        self._soft_range = lowest + margin, highest - margin

    def sensor(self, data: Data, name: str) -> jax.Array:
        sensor = self._model.sensor(name)
        return data.sensordata[sensor.adr[0] : sensor.adr[0] + sensor.dim[0]]

    def by_side(self, data: Data, name: str) -> jax.Array:
        return jnp.stack([self.sensor(data, name.format(side=side)) for side in body.SIDES])

    def joint_offset(self, data: Data) -> jax.Array:
        return every_joint(data.qpos[7:] - body.STANDING_POSE[: self._model.nu])

    def feet_on_floor(self, data: Data) -> jax.Array:
        return self.by_side(data, "{side}_foot_floor_found")[:, 0] > 0

    def has_fallen(self, data: Data) -> jax.Array:
        """Playground's rule: the torso is past horizontal, or the legs touch."""
        legs_touch = sum(self.sensor(data, name)[0] for name in LEG_CONTACTS) > 0
        return (self.sensor(data, "upvector_torso")[2] < 0) | legs_touch

    def truth(self, data: Data, info: dict[str, Any], contact: jax.Array) -> dict[str, jax.Array]:
        """The parts that the critic's observation has beyond the actor's."""
        return {
            "true_gyro": self.sensor(data, "gyro_pelvis"),
            "acceleration": self.sensor(data, "accelerometer_pelvis"),
            "true_gravity": -total(data.site_xmat[self._model.site(body.IMU).id] * data.up[:, None], axis=0),
            "true_linear_velocity": self.sensor(data, "local_linvel_pelvis"),
            "world_spin": self.sensor(data, "global_angvel_pelvis"),
            "true_joint_offset": self.joint_offset(data),
            "true_joint_velocity": every_joint(data.qvel[6:]),
            "height": data.qpos[2:3],
            "spring_torque": every_joint(data.actuator_force),
            "contact": contact,
            "foot_velocity": self.by_side(data, "{side}_foot_global_linvel").ravel(),
            "air_time": info["feet_air_time"],
        }

    def robot(self, data: Data) -> RobotRecord:
        angles = data.qpos[7:]
        return RobotRecord(
            height=data.qpos[2],
            ground_velocity=ground_velocity(data.orientation, data.qvel[:2]),
            velocity=self.sensor(data, "local_linvel_pelvis"),
            gyro=self.sensor(data, "gyro_pelvis"),
            world_velocity=self.sensor(data, "global_linvel_pelvis"),
            world_spin=self.sensor(data, "global_angvel_pelvis"),
            torso_axis=rotated(levelling(data.up), self.sensor(data, "upvector_torso")),
            torso_world_velocity=self.sensor(data, "global_linvel_torso"),
            torso_world_spin=self.sensor(data, "global_angvel_torso"),
            joint_offset=self.joint_offset(data),
            joint_overreach=every_joint(jnp.abs(angles - jnp.clip(angles, *self._soft_range))),
            joint_velocity=every_joint(data.qvel[6:]),
            joint_acceleration=every_joint(data.qacc[6:]),
            spring_torque=every_joint(data.actuator_force),
            hand_on_thigh=self.by_side(data, "{side}_hand_{side}_thigh_found")[:, 0] > 0,
        )

    def feet(self, data: Data, info: dict[str, Any], contact: jax.Array, landed: jax.Array) -> FeetRecord:
        positions = data.site_xpos[self.foot_sites]
        return FeetRecord(
            height=positions[:, 2],
            velocity=self.by_side(data, "{side}_foot_global_linvel"),
            gap=total((positions[0, :2] - positions[1, :2]) * leftward(heading(data.orientation))),
            contact=contact,
            landed=landed,
            air_time=info["feet_air_time"],
            swing_peak=info["swing_peak"],
            slip=jnp.full(len(body.SIDES), length(self.sensor(data, "global_linvel_pelvis")[:2])),
            ankle_load=jnp.abs(self.by_side(data, "{side}_foot_force")[:, 2]),
        )
