"""One robot that walks for as long as it is watched."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.spatial.transform import Rotation

from snow_rl.config.course import Course
from snow_rl.config.terrain import Terrain
from snow_rl.config.training import CONTROL_PERIOD
from snow_rl.evaluation import benchmark, play
from snow_rl.evaluation.actor import Actor
from snow_rl.evaluation.courses import CourseG1
from snow_rl.robot.heading import ground_velocity, heading, leftward
from snow_rl.robot.kinematics import rotated
from snow_rl.sensing import belief, perception
from snow_rl.sensing.layout import ACTOR_KEY
from snow_rl.snow import instances
from snow_rl.snow.grid import CELL
from snow_rl.snow.terrain import Ground
from snow_rl.tasks.interface import State

STEPS_A_FRAME = 2
FRAME_TIME = STEPS_A_FRAME * CONTROL_PERIOD
LYING_FRAMES = 40  # after a fall, before the next episode
SMOOTHING_TIME = 0.7  # s, about a stride, over which the motion shown is averaged
AROUND = np.stack(np.meshgrid(np.arange(-16, 16), np.arange(-16, 16)), axis=-1)  # cells


class Sight(NamedTuple):
    """A moment, in the simulator's frame, where the ground is level."""

    qpos: Any
    motion: Any  # forward, leftward and turning
    asked: Any
    cells: Any  # of the footprint grid, around the robot
    pressed: Any  # how far each is pressed down
    believed_depth: Any  # these three are images of the belief map, with the robot facing up from the middle
    believed_hazard: Any
    certainty: Any


class Walker:
    """It follows its course, over and over, unless it is given a `command`. After a fall it meets the next episode."""

    def __init__(self, actor: Actor, course: Course, terrain: Terrain, seed: int = 0) -> None:
        self._actor, self._seed = actor, seed
        self._task = CourseG1(course, "native", is_blind=not actor.reads_crampon, is_trimmed=actor.is_trimmed)
        self.command: np.ndarray | None = None
        self.start(terrain)

    def start(self, terrain: Terrain, episode: int = 0) -> None:
        """The episode of that number in an evaluation with this seed."""
        keys = play.episode_keys(self._seed, 1, first=episode)
        grounds = Ground.stacked(instances.held_out([terrain], keys, first=episode))
        self._state = play.started(benchmark.held_out_start, self._task, keys, grounds)
        self._course_commands = np.array(self._state.info["commands"])
        self.terrain, self.episode, self.steps, self._lying = terrain, episode, 0, 0
        self.ground: Ground = jax.tree.map(lambda leaf: np.array(leaf)[0], self._state.info["snow"].ground)
        self.sight = self._seen()
        self.motion = np.zeros(3)
        yaw = Rotation.from_quat(self.sight.qpos[3:7], scalar_first=True).as_euler("ZYX")[0]
        # To a world whose gravity is straight down, and in which the robot starts out along x.
        self.upright = Rotation.from_euler("yz", [float(self.ground.slope), -yaw])

    @property
    def has_fallen(self) -> bool:
        return self._lying > 0

    @property
    def status(self) -> str:
        episode = f"episode {self.episode}, " if self.episode else ""
        return f"{episode}{self.steps * CONTROL_PERIOD:.1f} s{', fell' if self.has_fallen else ''}"

    @property
    def upright_qpos(self) -> np.ndarray:
        qpos = self.sight.qpos.astype(float)
        orientation = self.upright * Rotation.from_quat(qpos[3:7], scalar_first=True)
        return np.hstack([self.upright.apply(qpos[:3]), orientation.as_quat(scalar_first=True), qpos[7:]])

    def push(self, forward: float, left: float) -> None:
        """In m/s."""
        qvel, ahead = np.array(self._state.data.qvel), heading(self.sight.qpos[3:7])
        qvel[0, :2] += forward * ahead + left * leftward(ahead)
        self._state = self._state.replace(data=self._state.data.replace(qvel=qvel))

    def next_frame(self) -> None:
        if self._lying >= LYING_FRAMES:
            self.start(self.terrain, self.episode + 1)
        elif self.has_fallen:
            self._lying += 1
        elif not all(self._step() for _ in range(STEPS_A_FRAME)):
            self._lying = 1
        else:
            self.sight = self._seen()
            self.motion += FRAME_TIME / SMOOTHING_TIME * (self.sight.motion - self.motion)

    def _seen(self) -> Sight:
        """A policy that reads no crampon believes nothing."""
        sight = jax.device_get(_look(self._state))
        return sight._replace(certainty=sight.certainty * self._actor.reads_crampon)

    def _step(self) -> bool:
        """Whether it is still up. Past its end, a course repeats its last command and pushes no more."""
        length, commands = self._task.episode_length, self._course_commands.copy()
        if self.command is not None:
            commands[:] = self.command
        elapsed = np.array([self.steps % length if self.command is None else length], np.int32)
        state = self._state.replace(info=self._state.info | {"elapsed": elapsed, "commands": commands})
        self._state, running, _ = play.advance(
            self._task, state, self._actor.act(state.obs[ACTOR_KEY]), np.ones(1, bool)
        )
        self.steps += 1
        return running.item()


def as_text(motion: np.ndarray) -> str:
    return "ahead {:+z.2f}, left {:+z.2f}, turn {:+z.2f}".format(*motion.tolist())


@jax.jit
def _look(states: State) -> Sight:
    state = jax.tree.map(functools.partial(jnp.squeeze, axis=0), states)
    data, touch, forward = state.data, state.info["snow"].touch, heading(state.data.orientation)
    cells = jnp.floor(data.qpos[:2] / CELL).astype(jnp.int32) + AROUND
    right, down = CELL * (np.moveaxis(AROUND, -1, 0)[..., None] + 0.5)
    places = touch.position.mean(axis=0) - right * leftward(forward) - down * forward
    believed = belief.believe(state.memory.belief_map, places)
    bearing = believed.bearing(touch.log_modulus.mean(), jnp.sqrt(touch.log_modulus_variance.mean()))
    turn_rate = rotated(data.orientation, data.qvel[3:6])[2]
    return Sight(
        qpos=data.qpos,
        motion=jnp.append(ground_velocity(data.orientation, data.qvel[:2]), turn_rate),
        asked=state.info["asked"],
        cells=cells,
        pressed=state.memory.footprints.read((cells + 0.5) * CELL)[..., 0],
        believed_depth=perception.full_depth(believed.depth, believed.travel),
        believed_hazard=perception.hazard(believed, bearing),
        certainty=1 - believed.std.ice / belief.Properties(*belief.PRIOR_STD).ice,
    )
