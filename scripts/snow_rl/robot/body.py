"""The G1's weight, feet and joints, in SI units and Playground's order."""

import numpy as np

MASS = 33.34
BODY_WEIGHT = MASS * 9.81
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


KNEES = joints("knee")
HIP_ROLLS_AND_YAWS = joints("hip_roll", "hip_yaw")
UPPER_LIMBS = joints("shoulder", "elbow", "wrist")
UPPER_BODY = np.concatenate([joints("waist"), UPPER_LIMBS])
