"""Aids that make the G1 learn in fewer steps. Training may use them; no score ever does."""

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl.physics import Data
from snow_rl.robot import body, observation
from snow_rl.robot.readout import Readout
from snow_rl.robot.step import RobotRecord
from snow_rl.tasks.interface import Idle

HARNESS_TILT_STIFFNESS, HARNESS_TILT_DAMPING = 200.0, 3.0
HARNESS_LIFT_STIFFNESS, HARNESS_MAX_LIFT, HARNESS_HEIGHT = 1000.0, 300.0, 0.76
LOST_HEIGHT, LOST_TILT_COSINE = 0.45, 0.7
STILL_ARMS = Idle(
    inputs={
        observation.ACTOR_KEY: observation.rows_of(body.UPPER_LIMBS, observation.ACTOR_PARTS),
        observation.CRITIC_KEY: observation.rows_of(body.UPPER_LIMBS, observation.CRITIC_PARTS),
    },
    actions=tuple(body.UPPER_LIMBS.tolist()),
)


def exploration() -> np.ndarray:
    """Each joint's share of the initial action noise. Those that a walk keeps steady get less."""
    shares = np.ones(len(body.JOINTS))
    shares[body.HIP_ROLLS_AND_YAWS] = 0.6
    shares[body.UPPER_BODY] = 0.3
    return shares


def harness(readout: Readout, data: Data) -> jax.Array:
    """The wrench of a gantry that holds the pelvis up and level, but lets it travel and turn."""
    tilt = jnp.cross(readout.sensor(data, "upvector_pelvis"), data.up)
    rocking = readout.sensor(data, "global_angvel_pelvis").at[2].set(0.0)
    lift = jnp.clip(HARNESS_LIFT_STIFFNESS * (HARNESS_HEIGHT - data.qpos[2]), 0, HARNESS_MAX_LIFT)
    return jnp.hstack([0.0, 0.0, lift, HARNESS_TILT_STIFFNESS * tilt - HARNESS_TILT_DAMPING * rocking])


def is_past_saving(robot: RobotRecord) -> jax.Array:
    """The stock task waits until the torso is horizontal, and those steps teach nothing."""
    return (robot.height < LOST_HEIGHT) | (robot.torso_axis[2] < LOST_TILT_COSINE)
