"""Playground's observation of the G1, by name, with each part's mirror image."""

from typing import Any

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
TRUTH_PARTS = {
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
CRITIC_PARTS = ACTOR_PARTS | TRUTH_PARTS
MIRROR = Mirror(
    observations={
        ACTOR_KEY: Reflection.joined(list(ACTOR_PARTS.values())),
        CRITIC_KEY: Reflection.joined(list(CRITIC_PARTS.values())),
    },
    action=_JOINTS,
)
STOCK_SIZES = {key: len(reflection.source) for key, reflection in MIRROR.observations.items()}
ACTOR_NAMES = [f"{name}/{index}" for name, part in ACTOR_PARTS.items() for index in range(len(part.source))]
ACTOR_UNITS = {
    "linear_velocity": ["m/s"] * 3,
    "gyro": ["rad/s"] * 3,
    "command": ["m/s", "m/s", "rad/s"],
    "joint_offset": ["rad"] * len(JOINTS),
    "joint_velocity": ["rad/s"] * len(JOINTS),
}  # the other parts have none
NOISE = {"linear_velocity": 0.1, "gyro": 0.2, "gravity": 0.05, "joint_offset": 0.03, "joint_velocity": 1.5}  # ±, evenly
ACTOR_NOISE = np.array([NOISE.get(name.partition("/")[0], 0) for name in ACTOR_NAMES], np.float32)
GAIT_FREQUENCIES = 1.25, 1.5  # Hz


def intent(command: Any, last_action: Any, phase: Any) -> dict[str, Any]:
    """The actor's parts that no sensor measures."""
    arrays = phase.__array_namespace__()
    clock = {"phase_cos": arrays.cos(phase), "phase_sin": arrays.sin(phase)}
    return {"command": command, "last_action": last_action} | clock


def rows_of(joints: np.ndarray, parts: dict[str, Reflection]) -> tuple[int, ...]:
    """Where an observation made of `parts` describes these joints."""
    chosen = np.isin(np.arange(len(JOINTS)), joints)
    masks = [chosen if part is _JOINTS else np.zeros(len(part.source), bool) for part in parts.values()]
    return tuple(np.flatnonzero(np.concatenate(masks)).tolist())
