"""Whether a robot goes where it is told."""

import functools
from collections.abc import Sequence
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
from snow_rl.evaluation.actor import Actor
from snow_rl.evaluation.benchmark import RULES, walks
from snow_rl.evaluation.play import batch_size, episode_keys
from snow_rl.physics import Data
from snow_rl.robot.heading import ground_velocity, heading
from snow_rl.sensing import crampon, layout
from snow_rl.sensing.trim import Trim
from snow_rl.tasks.flat import pushed
from snow_rl.tasks.interface import State
from snow_rl.tasks.snow import EVEN_MIX
from snow_rl.tasks.streams import Noise

PUSH = 0.5  # m/s, on the real robot as each leg starts
JUDGED_STEPS, JUDGED_SHARE = 100, 2 / 3  # the end of a leg: its last 2 s, or this share of a shorter one
SPEED_TOLERANCE, TURN_TOLERANCE = 0.15, 0.2
STOPPING_ZONE = 1.0  # m before a weak bridge


class CourseG1(gauges.GaugedG1):
    def __init__(
        self,
        course: Course,
        backend: str,
        rules: Simulation = RULES,
        is_blind: bool = False,
        is_trimmed: bool = False,
        sensors: Sensors = crampon.NOMINAL,
        terrains: Sequence[tuple[Terrain, float]] = EVEN_MIX,
    ) -> None:
        self.course, self.ends = course, np.cumsum([leg.steps for leg in course.legs])
        settings = rules.model_copy(update={"robot": course.robot, "episode_length": int(self.ends[-1])})
        self.is_trimmed = is_trimmed and settings.is_real  # the ideal robot has no odometry to trim by
        blanked = layout.BLOCKS if is_blind else ()
        super().__init__(terrains, backend, settings, command=(0, 0, 0), blanked=blanked, sensors=sensors)

    def draw_start(self, key: jax.Array) -> tuple[Data, dict[str, Any]]:
        data, info = super().draw_start(key)
        legs = self.course.legs
        is_mirrored = noise.uniform(noise.stream(info["seed"], Noise.WAYS), len(legs)) < 0
        flips = is_mirrored[:, None] & np.outer([leg.either_way for leg in legs], [False, True, True])
        commands = jnp.where(flips, -1, 1) * jnp.array([leg.command for leg in legs], jnp.float32)
        return data, info | {"commands": commands, "command": commands[0], "asked": commands[0], "trim": Trim.start()}

    def actuate(self, state: State, action: jax.Array) -> tuple[Data, dict[str, Any]]:
        """`asked` is the course's command in this step, and `command` the one that the policy is shown next."""
        (data, info), step = super().actuate(state, action), state.info["elapsed"]
        if self.settings.is_real:
            data = pushed(data, info["seed"], (step == np.r_[0, self.ends[:-1]]).any(), (PUSH, PUSH))
        asked, following = (info["commands"][(each >= self.ends[:-1]).sum()] for each in (step, step + 1))
        trim = info["trim"].after(asked, info["sensed"], info["odometry"]) if self.is_trimmed else info["trim"]
        return data, info | {"asked": asked, "command": trim.applied(following), "trim": trim}


def record(state: State) -> dict[str, jax.Array]:
    data, ground, forward = state.data, state.info["snow"].ground, heading(state.data.orientation)
    return gauges.record(state) | {
        "velocity": ground_velocity(data.orientation, data.qvel[:2]),
        "yaw": jnp.arctan2(forward[1], forward[0]),
        "asked": state.info["asked"],
        "past_edge": ground.past_crevasse_edge(data.qpos[:2]),
        "crevasse_width": ground.crevasse_width,
        "is_weak": ground.has_weak_bridge,
    }


def leg_errors(course: Course, steps: dict[str, np.ndarray]) -> np.ndarray:
    """(leg, episode, 3): the mean motion less the command over the end of each leg, or NaN if the robot fell before."""
    yaw, errors, end = np.unwrap(steps["yaw"], axis=0), [], 0
    for leg in course.legs:
        judged, end = min(JUDGED_STEPS, round(JUDGED_SHARE * leg.steps)), end + leg.steps
        turn_rate = (yaw[end - 1] - yaw[end - 1 - judged]) / (judged * CONTROL_PERIOD)
        motion = np.column_stack([steps["velocity"][end - judged : end].mean(axis=0), turn_rate])
        errors.append(np.where(steps["counted"][end - 1, :, None], motion - steps["asked"][end - 1], np.nan))
    return np.array(errors)


def tracking_scores(course: Course, steps: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    errors = leg_errors(course, steps)
    speed_errors, turn_errors = np.hypot(errors[..., 0], errors[..., 1]), np.abs(errors[..., 2])
    followed = (speed_errors <= SPEED_TOLERANCE) & (turn_errors <= TURN_TOLERANCE)
    return {
        "success": followed.all(axis=0),
        "legs_followed": followed.mean(axis=0),
        "speed_error": np.fmax.reduce(speed_errors),
        "turn_error": np.fmax.reduce(turn_errors),
    }


def crossing_scores(course: Course, steps: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """By where the pelvis ends. A false stop is to end upright without having crossed a sound bridge."""
    is_sound, past_edge = ~steps["is_weak"][0], steps["past_edge"][-1]
    has_crossed = past_edge > steps["crevasse_width"][0]
    has_stopped = (past_edge >= -STOPPING_ZONE) & (past_edge <= 0)
    false_stop = ~steps["fell"].any(axis=0) & ~has_crossed
    return {
        "success": np.where(is_sound, has_crossed, has_stopped),
        "sound": is_sound.astype(int),
        "false_stop": np.where(is_sound, false_stop, np.nan),
    }


JUDGES = {"tracking": tracking_scores, "crossing": crossing_scores}


def episode_scores(course: Course, steps: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    judged, upright = JUDGES[course.judge](course, steps), ~steps["fell"].any(axis=0)
    return judged | {
        "success": (upright & judged["success"]).astype(int),
        "upright": upright.astype(int),
        "seconds": steps["counted"].sum(axis=0) * CONTROL_PERIOD,
        **jax.jit(gauges.checks)(steps),
        "diverged": steps["diverged"].sum(axis=0),
    }


class Trial:
    """One policy on one course, on any terrain, as its controller would run it.

    So a policy that reads no snow input gets no crampon, and only one that records a trim gets that.
    """

    def __init__(
        self,
        policy: Actor | Checkpoint,
        course: Course,
        backend: str = "native",
        rules: Simulation = RULES,
        sensors: Sensors = crampon.NOMINAL,
    ) -> None:
        actor = Actor.of(policy)
        self.policy = actor.act
        self.task = CourseG1(course, backend, rules, not actor.reads_crampon, actor.is_trimmed, sensors)

    def episodes(self, terrain: Terrain, count: int, seed: int = 0) -> pd.DataFrame:
        task, keys, summary = self.task, episode_keys(seed, count), functools.partial(episode_scores, self.task.course)
        scores = walks(
            task, self.policy, keys, [terrain] * count, task.episode_length, record, summary, batch_size(count)
        )
        first = ["success", "upright"]
        return pd.DataFrame(scores)[first + [name for name in scores if name not in first]].assign(episode=range(count))
