"""The G1's weight, feet and joints, in SI units and Playground's order."""

from typing import Any

import numpy as np

MASS, GRAVITY = 33.34, 9.81
BODY_WEIGHT = MASS * GRAVITY
BEARING_CAP = 2 * BODY_WEIGHT  # ground that bears this is as good as firm
SOLE_LENGTH, SOLE_WIDTH = 0.18, 0.06
SOLE_AREA = SOLE_LENGTH * SOLE_WIDTH
FOOT_HEIGHT = 0.055
SHIN_WIDTH = 0.08
SHIN_SEGMENT = 0.075  # a quarter of the way from the knee to the ankle

SIDES = ("left", "right")
PELVIS, TORSO, IMU = "pelvis", "torso_link", "imu_in_pelvis"
SOLE_GEOMS = tuple(f"{side}_foot" for side in SIDES)
SHIN_BODIES = tuple(f"{side}_knee_link" for side in SIDES)

_LEG = "hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll"
_UPPER_LIMB = "shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow", "wrist_roll", "wrist_pitch", "wrist_yaw"
JOINTS = (
    *(f"{side}_{joint}_joint" for side in SIDES for joint in _LEG),
    *(f"waist_{axis}_joint" for axis in ("yaw", "roll", "pitch")),
    *(f"{side}_{joint}_joint" for side in SIDES for joint in _UPPER_LIMB),
)

STANDING_HEIGHT = 0.755
STANDING_POSE = np.array(
    [*[-0.312, 0, 0, 0.669, -0.363, 0] * 2, 0, 0, 0.073, 0.2, 0.2, 0, 0.6, 0, 0, 0, 0.2, -0.2, 0, 0.6, 0, 0, 0],
    np.float32,
)
ACTION_SCALE = 0.5  # rad from that pose, for an action of 1


def joints(*parts: str) -> np.ndarray:
    """The indices of the joints whose names hold any of `parts`."""
    return np.flatnonzero([any(part in name for part in parts) for name in JOINTS])


def by_joint(values: dict[str, Any]) -> np.ndarray:
    """Each joint's is that of the last key that its name holds."""
    return np.array([[value for part, value in values.items() if part in name][-1] for name in JOINTS])


LEGS = joints("hip", "knee", "ankle")
KNEES = joints("knee")
HIP_ROLLS_AND_YAWS = joints("hip_roll", "hip_yaw")
UPPER_LIMBS = joints("shoulder", "elbow", "wrist")
UPPER_BODY = np.concatenate([joints("waist"), UPPER_LIMBS])

# Playground's, for an export, which loads no model.
STIFFNESS, DAMPING = by_joint({"": (75, 2), "ankle_pitch": (20, 1), "ankle_roll": (2, 0.2), "wrist": (2, 0.2)}).T
JOINT_RANGES = by_joint(
    {
        "hip_pitch": (-2.5307, 2.8798),
        "hip_roll": (-0.5236, 2.9671),
        "hip_yaw": (-2.7576, 2.7576),
        "knee": (-0.087267, 2.8798),
        "ankle_pitch": (-0.87267, 0.5236),
        "ankle_roll": (-0.2618, 0.2618),
        "waist": (-0.52, 0.52),
        "waist_yaw": (-2.618, 2.618),
        "shoulder_pitch": (-3.0892, 2.6704),
        "left_shoulder_roll": (-1.5882, 2.2515),
        "right_shoulder_roll": (-2.2515, 1.5882),
        "shoulder_yaw": (-2.618, 2.618),
        "elbow": (-1.0472, 2.0944),
        "wrist": (-1.61443, 1.61443),
        "wrist_roll": (-1.97222, 1.97222),
    }
)


def targets(action: Any) -> Any:
    return (STANDING_POSE + ACTION_SCALE * action).clip(*JOINT_RANGES.T)
