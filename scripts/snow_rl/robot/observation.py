"""Playground's observation of the G1, by name, with each part's mirror image."""

import numpy as np

from snow_rl.robot.body import JOINTS
from snow_rl.symmetry import Mirror, Reflection

ACTOR_KEY, CRITIC_KEY = "state", "privileged_state"


def _opposite(joint: str) -> str:
    other_side = {"left": "right", "right": "left"}
    return "_".join(other_side.get(word, word) for word in joint.split("_"))


_JOINTS = Reflection(
    source=np.array([JOINTS.index(_opposite(joint)) for joint in JOINTS]),
    sign=np.array([-1 if "roll" in joint or "yaw" in joint else 1 for joint in JOINTS]),
)
_VECTOR, _SPIN = Reflection.in_place(1, -1, 1), Reflection.in_place(-1, 1, -1)
_FEET = Reflection.swapped(1)

ACTOR_PARTS = {
    "linear_velocity": _VECTOR,
    "gyro": _SPIN,
    "gravity": _VECTOR,
    "command": Reflection.in_place(1, -1, -1),
    "joint_offset": _JOINTS,
    "joint_velocity": _JOINTS,
    "last_action": _JOINTS,  # the one before the latest
    "phase_cos": _FEET,
    "phase_sin": _FEET,
}
CRITIC_PARTS = ACTOR_PARTS | {
    "true_gyro": _SPIN,
    "acceleration": _VECTOR,
    "true_gravity": _VECTOR,
    "true_linear_velocity": _VECTOR,
    "world_spin": _SPIN,
    "true_joint_offset": _JOINTS,
    "true_joint_velocity": _JOINTS,
    "height": Reflection.in_place(1),
    "spring_torque": _JOINTS,
    "contact": _FEET,
    "foot_velocity": Reflection.swapped(1, -1, 1),
    "air_time": _FEET,
}
MIRROR = Mirror(
    observations={
        ACTOR_KEY: Reflection.joined(list(ACTOR_PARTS.values())),
        CRITIC_KEY: Reflection.joined(list(CRITIC_PARTS.values())),
    },
    action=_JOINTS,
)
STOCK_SIZES = {key: len(reflection.source) for key, reflection in MIRROR.observations.items()}
ACTOR_NAMES = [f"{name}/{index}" for name, part in ACTOR_PARTS.items() for index in range(len(part.source))]
