"""What a runner must know of a G1 policy. An export holds each entry as JSON in its metadata."""

from typing import Any

import numpy as np

from snow_rl.config.training import CONTROL_PERIOD
from snow_rl.robot import body
from snow_rl.robot.observation import ACTOR_NAMES, ACTOR_UNITS, GAIT_FREQUENCIES
from snow_rl.sensing import layout

USES_CRAMPON, USES_TRIM = "uses_crampon", "uses_trim"


def describe(inputs: int) -> dict[str, Any]:
    return {
        "joint_names": list(body.JOINTS),
        "default_pose": body.STANDING_POSE.astype(float).round(6).tolist(),
        "joint_ranges": body.JOINT_RANGES.tolist(),
        "stiffness": body.STIFFNESS.tolist(),
        "damping": body.DAMPING.tolist(),
        "action_scale": body.ACTION_SCALE,
        "control_rate": round(1 / CONTROL_PERIOD),
        "gait_clock": {"frequencies": list(GAIT_FREQUENCIES), "first_phases": [0, np.pi], "lag_steps": 1},
        "last_action_lag_steps": 2,
        "inputs": _inputs()[:inputs],
    }


def _inputs() -> list[dict[str, Any]]:
    """The graph takes (value - centre) / scale, held within ±clip where there is one."""
    described: list[dict[str, Any]] = []
    for name in ACTOR_NAMES:
        part, index = name.split("/")
        unit = ACTOR_UNITS[part][int(index)] if part in ACTOR_UNITS else "1"
        described.append({"name": name, "unit": unit, "centre": 0, "scale": 1, "clip": None})
    for channel in layout.SENSED:
        scaling = {name: getattr(channel.quantity, name) for name in ("unit", "centre", "scale")}
        described.append({"name": channel.name, **scaling, "clip": layout.CHANNEL_LIMIT})
    return described
