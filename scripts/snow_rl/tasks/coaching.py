"""Aids that make the G1 learn in fewer steps. Training may use them; no score ever does."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl.physics import Data
from snow_rl.tasks.heading import heading, leftward
from snow_rl.tasks.playground import Joystick

LEG_JOINTS = 12
ARM_JOINTS = slice(15, 29)
KNEES = np.array([3, 9])
SWING_BEND = 0.6  # rad that a knee bends further in mid-swing
FEET_APART = 0.18  # m; the stock task ends when the legs touch, with no warning before
SPEED_MARGIN = 1.1  # a policy walks about 6% slower at the stock timestep than at the one it trained with
HARNESS_TILT_STIFFNESS, HARNESS_TILT_DAMPING = 200.0, 3.0
HARNESS_LIFT_STIFFNESS, HARNESS_MAX_LIFT, HARNESS_HEIGHT = 1000.0, 300.0, 0.76
LOST_HEIGHT, LOST_TILT_COSINE = 0.45, 0.7
# Steadier joints explore less: hip roll and yaw, and everything above the pelvis.
EXPLORATION = np.array([1, 0.6, 0.6, 1, 1, 1] * 2 + [0.3] * 17)


def harness(stock: Joystick, data: Data) -> jax.Array:
    """The wrench of a gantry that holds the pelvis up and level, but lets it travel and turn."""
    tilt = jnp.cross(stock.get_gravity(data, "pelvis"), jnp.array([0.0, 0.0, 1.0]))
    rocking = stock.get_global_angvel(data, "pelvis").at[2].set(0.0)
    lift = jnp.clip(HARNESS_LIFT_STIFFNESS * (HARNESS_HEIGHT - data.qpos[2]), 0, HARNESS_MAX_LIFT)
    return jnp.hstack([0.0, 0.0, lift, HARNESS_TILT_STIFFNESS * tilt - HARNESS_TILT_DAMPING * rocking])


def is_past_saving(stock: Joystick, data: Data) -> jax.Array:
    """The stock task waits until the torso is horizontal, and those steps teach nothing."""
    return (data.qpos[2] < LOST_HEIGHT) | (stock.get_gravity(data, "torso")[2] < LOST_TILT_COSINE)


def reward_terms(stock: Joystick, data: Data, info: dict[str, Any], contact: jax.Array) -> dict[str, jax.Array]:
    """Terms that still have a slope far from good walking, where the stock ones are flat."""
    swing = info["command"].any() * jnp.maximum(jnp.cos(info["phase"]) - 0.1, 0) / 0.9
    bend = data.qpos[7:][KNEES] - SWING_BEND * swing
    velocity = stock.get_local_linvel(data, "pelvis")[:2]
    left, right = data.site_xpos[stock.foot_sites, :2]
    gap = (left - right) @ leftward(heading(data))
    return {
        "feet_crossing": jnp.clip(1 - gap / FEET_APART, 0, 1),
        "knee_rhythm": 0.5 - jnp.abs(bend[0] - bend[1]),
        "contact_rhythm": (contact == (swing < 0.2)).sum() - 1.0,
        "upper_body_pose": jnp.abs(data.qpos - stock.standing_pose)[7 + LEG_JOINTS :].sum(),
        "turn_error": jnp.square(stock.get_gyro(data, "pelvis")[2] - info["command"][2]),
        "velocity_match": 1 - jnp.linalg.norm(velocity - SPEED_MARGIN * info["command"][:2]),
    }
