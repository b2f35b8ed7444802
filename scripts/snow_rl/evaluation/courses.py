"""Whether a robot goes where it is told."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from snow_rl import noise
from snow_rl.checkpoint.model import Checkpoint
from snow_rl.config.course import Course
from snow_rl.config.terrain import Terrain
from snow_rl.config.training import CONTROL_PERIOD, Sensors, Simulation
from snow_rl.evaluation import gauges
from snow_rl.evaluation.benchmark import RULES, walks
from snow_rl.evaluation.play import batch_size, episode_keys, g1_policy
from snow_rl.physics import Data
from snow_rl.robot.heading import ground_velocity, heading
from snow_rl.sensing import crampon, identity, layout
from snow_rl.tasks.flat import pushed
from snow_rl.tasks.interface import State
from snow_rl.tasks.streams import Noise

PUSH = 0.5  # m/s, on the real robot as each leg starts
JUDGED_STEPS, JUDGED_SHARE = 100, 2 / 3  # the end of a leg: its last 2 s, or this share of a shorter one
SPEED_TOLERANCE, TURN_TOLERANCE = 0.15, 0.2


class CourseG1(gauges.GaugedG1):
    def __init__(self, course: Course, backend: str, rules: Simulation, is_blind: bool, sensors: Sensors) -> None:
        self.course, self.ends = course, np.cumsum([leg.steps for leg in course.legs])
        settings = rules.model_copy(update={"robot": course.robot, "episode_length": int(self.ends[-1])})
        blanked = layout.BLOCKS if is_blind else ()
        super().__init__(backend=backend, settings=settings, command=(0, 0, 0), blanked=blanked, sensors=sensors)

    def draw_start(self, key: jax.Array) -> tuple[Data, dict[str, Any]]:
        data, info = super().draw_start(key)
        legs = self.course.legs
        is_mirrored = noise.uniform(noise.stream(info["seed"], Noise.WAYS), len(legs)) < 0
        flips = is_mirrored[:, None] & np.outer([leg.either_way for leg in legs], [False, True, True])
        commands = jnp.where(flips, -1, 1) * jnp.array([leg.command for leg in legs], jnp.float32)
        return data, info | {"commands": commands, "command": commands[0], "asked": commands[0]}

    def actuate(self, state: State, action: jax.Array) -> tuple[Data, dict[str, Any]]:
        """`asked` is the command of this step, and `command` the one that the policy is shown next."""
        (data, info), step = super().actuate(state, action), state.info["elapsed"]
        if self.settings.is_real:
            data = pushed(data, info["seed"], (step == np.r_[0, self.ends[:-1]]).any(), (PUSH, PUSH))
        leg = (step + 1 >= self.ends[:-1]).sum()
        return data, info | {"asked": info["command"], "command": info["commands"][leg]}


def record(state: State) -> dict[str, jax.Array]:
    forward = heading(state.data.orientation)
    velocity = ground_velocity(state.data.orientation, state.data.qvel[:2])
    motion = {"velocity": velocity, "yaw": jnp.arctan2(forward[1], forward[0]), "asked": state.info["asked"]}
    return motion | gauges.record(state)


def leg_errors(course: Course, steps: dict[str, np.ndarray]) -> np.ndarray:
    """(leg, episode, 3): the mean motion less the command over the end of each leg, or NaN if the robot fell before."""
    yaw, errors, end = np.unwrap(steps["yaw"], axis=0), [], 0
    for leg in course.legs:
        judged, end = min(JUDGED_STEPS, round(JUDGED_SHARE * leg.steps)), end + leg.steps
        turn_rate = (yaw[end - 1] - yaw[end - 1 - judged]) / (judged * CONTROL_PERIOD)
        motion = np.column_stack([steps["velocity"][end - judged : end].mean(axis=0), turn_rate])
        errors.append(np.where(steps["counted"][end - 1, :, None], motion - steps["asked"][end - 1], np.nan))
    return np.array(errors)


def episode_scores(course: Course, steps: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    errors, upright = leg_errors(course, steps), ~steps["fell"].any(axis=0)
    speed_errors, turn_errors = np.hypot(errors[..., 0], errors[..., 1]), np.abs(errors[..., 2])
    followed = (speed_errors <= SPEED_TOLERANCE) & (turn_errors <= TURN_TOLERANCE)
    return {
        "success": (upright & followed.all(axis=0)).astype(int),
        "upright": upright.astype(int),
        "legs_followed": followed.mean(axis=0),
        "speed_error": np.fmax.reduce(speed_errors),
        "turn_error": np.fmax.reduce(turn_errors),
        "seconds": steps["counted"].sum(axis=0) * CONTROL_PERIOD,
        **jax.jit(gauges.checks)(steps),
        "diverged": steps["diverged"].sum(axis=0),
    }


class Trial:
    """One policy on one course, on any terrain. A policy that reads no snow input gets no crampon."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        course: Course,
        backend: str = "native",
        rules: Simulation = RULES,
        sensors: Sensors = crampon.NOMINAL,
    ) -> None:
        self.policy = g1_policy(checkpoint)
        self.task = CourseG1(course, backend, rules, not identity.reads_crampon(checkpoint), sensors)

    def episodes(self, terrain: Terrain, count: int, seed: int = 0) -> pd.DataFrame:
        task, keys, summary = self.task, episode_keys(seed, count), functools.partial(episode_scores, self.task.course)
        scores = walks(
            task, self.policy, keys, [terrain] * count, task.episode_length, record, summary, batch_size(count)
        )
        first = ["success", "upright"]
        return pd.DataFrame(scores)[first + [name for name in scores if name not in first]].assign(episode=range(count))
