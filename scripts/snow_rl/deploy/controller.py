"""From a G1's raw readings to its joint targets."""

import functools
import json
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
from flax import struct
from numpy.typing import ArrayLike

from snow_rl.config.training import CONTROL_PERIOD
from snow_rl.deploy.description import USES_CRAMPON, USES_TRIM, describe
from snow_rl.errors import SnowError
from snow_rl.files import first_line
from snow_rl.resources import user_path
from snow_rl.robot import body
from snow_rl.robot.heading import commanded_velocity
from snow_rl.robot.observation import GAIT_FREQUENCIES
from snow_rl.sensing import belief, estimator, layout, odometry, onboard, perception
from snow_rl.sensing.readings import Body, Crampon
from snow_rl.sensing.trim import Trim
from snow_rl.snow.grid import Grid

JOINTS = len(body.JOINTS)
AT_REST = Body(
    np.array([1, 0, 0, 0]), np.zeros(3), np.array([0, 0, body.GRAVITY]), body.STANDING_POSE, np.zeros(JOINTS)
)
QUATERNION_TOLERANCE = 0.1  # of its length


class Estimates(struct.PyTreeNode):
    odometry: odometry.Odometry
    touch: estimator.Touch
    belief_map: Grid
    trim: Trim


@functools.partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def _observe(
    uses_crampon: bool,
    uses_trim: bool,
    known: Estimates,
    sensed: Body,
    crampon: Crampon,
    asked: Any,
    last_action: Any,
    phase: Any,
) -> tuple[Estimates, jax.Array]:
    moved, reading = odometry.update(known.odometry, sensed, crampon, uses_crampon)
    command = known.trim.applied(asked)
    trim = known.trim.after(asked, sensed, moved) if uses_trim else known.trim
    touch, belief_map, snow = known.touch, known.belief_map, jnp.zeros(len(layout.SENSED))
    if uses_crampon:
        touch, belief_map = perception.perceive(touch, belief_map, reading)
        snow = perception.snow_inputs(touch, belief_map, commanded_velocity(sensed.quaternion, command))
    stock = onboard.stock_inputs(sensed, moved, command, last_action, phase)
    return Estimates(moved, touch, belief_map, trim), jnp.concatenate([stock, snow])


class Controller:
    """Runs a policy that `snow-rl export` wrote. Call `step` at 50 Hz, and `reset` before each walk."""

    def __init__(self, path: str | Path, gait_frequency: float = sum(GAIT_FREQUENCIES) / 2) -> None:
        if not GAIT_FREQUENCIES[0] <= gait_frequency <= GAIT_FREQUENCIES[1]:
            raise SnowError(f"gait_frequency is {gait_frequency} Hz, outside the trained {GAIT_FREQUENCIES}")
        self._session, self._gait_frequency = _session(user_path(path)), gait_frequency
        self._input = self._session.get_inputs()[0]
        metadata = self._session.get_modelmeta().custom_metadata_map
        expected = describe(self._input.shape[-1])
        for key, value in expected.items():
            if metadata.get(key) != json.dumps(value):
                problem = "describes another" if key in metadata else "does not describe its"
                raise SnowError(f"{path} {problem} {key}; write it from a G1 checkpoint with `snow-rl export`")
        self.joint_names: list[str] = expected["joint_names"]
        self.stiffness, self.damping = np.array(expected["stiffness"]), np.array(expected["damping"])
        self.default_pose = np.array(expected["default_pose"])
        self.uses_crampon = metadata.get(USES_CRAMPON) == "true"
        self.uses_trim = metadata.get(USES_TRIM) == "true"
        self.reset()
        for _ in range(2):  # compile now, and not while the robot waits
            self.step(np.zeros(3), *AT_REST)
        self.reset()

    def reset(self) -> None:
        start = Estimates(odometry.Odometry.start(), estimator.Touch.start(), belief.blank_map(), Trim.start())
        self._known = jax.tree.map(lambda leaf: jax.device_put(np.array(leaf), jax.devices("cpu")[0]), start)
        self._steps, self._last_crampon = 0, Crampon.absent()
        self._actions = [np.zeros(JOINTS, np.float32)] * 2  # the one before the latest, which is an input, comes first

    @property
    def velocity(self) -> np.ndarray:
        """The estimate of the IMU's, along the axes of its world."""
        return np.array(self._known.odometry.velocity)

    def step(
        self,
        command: ArrayLike,
        quaternion: ArrayLike,
        gyro: ArrayLike,
        acceleration: ArrayLike,
        joint_position: ArrayLike,
        joint_velocity: ArrayLike,
        crampon: Crampon | None = None,
    ) -> np.ndarray:
        """The 29 joint targets. A faulty reading of the robot's own raises SnowError, and changes nothing."""
        given = Body(quaternion, gyro, acceleration, joint_position, joint_velocity)
        sensed = Body(*map(_finite, Body._fields, given, AT_REST, strict=True))
        command, size = _finite("command", command, np.zeros(3)), np.linalg.norm(sensed.quaternion)
        if abs(size - 1) > QUATERNION_TOLERANCE:
            raise SnowError(f"quaternion must be a unit (w, x, y, z), but its length is {size:.3g}")
        sensed, fresh = sensed._replace(quaternion=sensed.quaternion / size), self._fresh(crampon)

        turns = self._gait_frequency * CONTROL_PERIOD * max(self._steps - 1, 0)
        phase = np.float32(2 * np.pi * (turns % 1) + np.array([0, np.pi]))
        self._known, obs = _observe(
            self.uses_crampon, self.uses_trim, self._known, sensed, fresh, command, self._actions[0], phase
        )
        action = self._session.run(None, {self._input.name: np.asarray(obs)[None, : self._input.shape[-1]]})[0][0]
        if not np.isfinite(action).all():
            raise SnowError("the policy's action is not finite; check the readings' units, and call reset()")
        self._actions, self._steps = [self._actions[1], action], self._steps + 1
        return body.targets(action.astype(float))

    def _fresh(self, crampon: Crampon | None) -> Crampon:
        """A foot's reading that repeats in every number comes from an instrument that has hung."""
        absent = Crampon.absent()
        if crampon is None or not self.uses_crampon:
            return absent
        if not isinstance(crampon, Crampon):
            raise SnowError(f"crampon must be a snow_rl.deploy.Crampon or None, not a {type(crampon).__name__}")
        latest = Crampon(*map(_shaped, [f"crampon.{name}" for name in Crampon._fields], crampon, absent, strict=True))
        now, before = (np.hstack([part.reshape(2, -1) for part in each]) for each in (latest, self._last_crampon))
        self._last_crampon = latest
        return latest._replace(force=np.where((now == before).all(axis=1)[:, None], absent.force, latest.force))


def _session(path: Path) -> onnxruntime.InferenceSession:
    if not path.is_file():
        raise SnowError(f"{path} is not a file; `snow-rl export CKPT policy.onnx` writes one")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a pool would spin between steps
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower class
        raise SnowError(f"{path} cannot be run as ONNX: {first_line(error)}") from None


def _shaped(name: str, values: ArrayLike, like: np.ndarray) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            array = np.array(values, np.float32)
    except TypeError, ValueError:
        raise SnowError(f"{name} must be numbers of shape {like.shape}") from None
    if array.shape != like.shape:
        raise SnowError(f"{name} must have shape {like.shape}, not {array.shape}")
    return array


def _finite(name: str, values: ArrayLike, like: np.ndarray) -> np.ndarray:
    array = _shaped(name, values, like)
    if not np.isfinite(array).all():
        raise SnowError(f"{name} is not finite")
    return array
