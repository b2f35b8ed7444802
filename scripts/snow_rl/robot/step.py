"""The record of one control step that every reward term reads. Units are SI, and pairs are (left, right).

On a slope, heights, "horizontal" and "the world" go by the ground.
"""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array


@dataclass(frozen=True)
class RobotRecord:
    height: Array  # () of the pelvis, above the level that the feet would stand at
    ground_velocity: Array  # (2,) of the pelvis: horizontal, forward and leftward of its heading
    velocity: Array  # (3,) of the pelvis's IMU, in its frame
    gyro: Array  # (3,) the same frame's rate of turn
    world_velocity: Array  # (3,) of the pelvis's IMU
    world_spin: Array  # (3,)
    torso_axis: Array  # (3,) the torso's upward unit vector, with z against gravity
    torso_world_velocity: Array  # (3,)
    torso_world_spin: Array  # (3,)
    joint_offset: Array  # (29,) from the standing pose
    joint_overreach: Array  # (29,) how far outside the middle 95% of the joint's range
    joint_velocity: Array  # (29,)
    joint_acceleration: Array  # (29,)
    spring_torque: Array  # (29,) of the servos, without their dampers and caps
    hand_on_thigh: Array  # (2,)


@dataclass(frozen=True)
class FeetRecord:
    height: Array  # (2,) above the level that each would stand at, and shrunk in deep snow to ask for higher steps
    velocity: Array  # (2, 3) in the world
    gap: Array  # () how far the left one is leftward of the right one
    contact: Array  # (2,)
    landed: Array  # (2,) whether a swing ended in this step
    air_time: Array  # (2,) since the last contact
    swing_peak: Array  # (2,) the greatest `height` since then
    slip: Array  # (2,) on snow the sole's horizontal speed; on flat ground the pelvis's, as Playground has it
    ankle_load: Array  # (2,)


@dataclass(frozen=True)
class SnowRecord:
    """The truth under each foot. Pretraining's floor reads as bare, firm ground."""

    depth: Array  # (2,)
    sinkage: Array  # (2,) of the sole, below the undisturbed surface
    bearing: Array  # (2,) the load that the ground carries
    icy: Array  # (2,)


@dataclass(frozen=True)
class Step:
    action: Array  # (29,)
    last_action: Array  # (29,) of the step before
    command: Array  # (3,) forward and leftward speed, and turn rate; the speeds fall to zero before a weak bridge
    drift: Array  # (3,) how far the motion has lately been above the command, averaged over about a stride
    phase: Array  # (2,) of the gait clock, from -π to π; 0 is mid-swing
    fell: Array  # ()
    robot: RobotRecord
    feet: FeetRecord
    snow: SnowRecord

    @property
    def motion_error(self) -> Array:
        """(3,) the speeds over the ground and the turn rate, less the command."""
        return jnp.append(self.robot.ground_velocity, self.robot.world_spin[2]) - self.command
