"""Playground's G1JoystickFlatTerrain, over any back end."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from snow_rl import noise, terms
from snow_rl.config.training import CONTROL_PERIOD, Simulation
from snow_rl.errors import SnowError
from snow_rl.files import first_line
from snow_rl.physics import Data, make_data, make_physics
from snow_rl.robot import body, observation
from snow_rl.robot.model import g1_model
from snow_rl.robot.randomisation import random_dynamics
from snow_rl.robot.readout import Readout
from snow_rl.robot.step import SnowRecord, Step
from snow_rl.tasks import coaching, commands
from snow_rl.tasks.interface import Observation, State, Task
from snow_rl.tasks.robots import ROBOTS
from snow_rl.tasks.streams import Noise

STOCK = Simulation()
DRIFT_TIME = 0.7  # s
LEAST_PUSH = 0.1  # m/s
MAX_JOINT_SPEED = 200.0  # rad/s; only an unstable integration gets past it


def uniform(key: jax.Array, low: float, high: float, *shape: int) -> jax.Array:
    return jax.random.uniform(key, shape, minval=low, maxval=high)


def pushed(data: Data, seed: jax.Array, is_due: jax.Array, speeds: tuple[float, float]) -> Data:
    """In any horizontal direction, at a speed between these."""
    way, size = noise.unit(noise.streams(noise.stream(seed, Noise.PUSH), 2))
    push = is_due * noise.between(speeds, size) * jnp.array([jnp.cos(2 * np.pi * way), jnp.sin(2 * np.pi * way)])
    return data.replace(qvel=data.qvel + jnp.pad(push, (0, len(data.qvel) - 2)))


class FlatG1(Task):
    def __init__(
        self,
        backend: str = "native",
        settings: Simulation = STOCK,
        command: Sequence[float] | None = None,
        still_arms: bool = False,
        spec: mujoco.MjSpec | None = None,
        loaded_bodies: Sequence[str] = (),
    ) -> None:
        """`command` fixes the joystick. `spec` and `loaded_bodies` are for subclasses with other ground.

        `still_arms` is for training a policy that neither moves nor reads the upper limbs, which are then welded.
        """
        self.settings, self.command = settings, command
        model = g1_model(settings, spec, still_arms)
        if settings.solver == "auto" and backend == "native":
            model.opt.solver = mujoco.mjtSolver.mjSOL_PGS  # the cheapest for its accuracy, but MJX lacks it
        self.physics = make_physics(backend, model, [model.body(name).id for name in loaded_bodies])
        self.readout, self.substeps = Readout(model), round(CONTROL_PERIOD / settings.timestep)
        self.robot = ROBOTS[settings.robot](self.physics, self.readout, settings)
        self.scales = settings.scales
        self._terms = {term: terms.load(term) for term in self.scales}
        self.mirror, self.observation_size = observation.MIRROR, dict(observation.STOCK_SIZES)
        self.action_size, self.episode_length = len(body.JOINTS), settings.episode_length
        self.exploration = coaching.exploration()
        if still_arms:
            self.idle = coaching.STILL_ARMS

    def reset(self, key: jax.Array, difficulty: jax.Array | float = 1.0) -> State:
        data, info = self.draw_start(key)
        data = self.physics.forward(data)
        return self.first_state(data, self.robot.sense(data, info), self.readout.feet_on_floor(data))

    def step(self, state: State, action: jax.Array) -> State:
        data, info = self.actuate(state, action)
        data = self.robot.move(data, info, self.substeps)
        info = self.robot.sense(data, info)
        return self.score(data, info, action, self.readout.feet_on_floor(data), self.readout.has_fallen(data))

    def draw_start(self, key: jax.Array) -> tuple[Data, dict[str, Any]]:
        noise_key, place, turn, bend, shove, gait = jax.random.split(key, 6)
        model, seed, half_yaw = self.physics.model, jax.random.bits(noise_key), uniform(turn, -3.14, 3.14) / 2
        joints = (body.STANDING_POSE * uniform(bend, 0.5, 1.5, self.action_size))[: model.nu]
        heading = jnp.array([jnp.cos(half_yaw), 0, 0, jnp.sin(half_yaw)])
        qpos = jnp.hstack([uniform(place, -0.5, 0.5, 2), body.STANDING_HEIGHT, heading, joints])
        qvel = jnp.hstack([uniform(shove, -0.5, 0.5, 6), jnp.zeros(model.nu)])
        is_random = self.settings.randomise_dynamics or self.settings.is_real
        overrides = random_dynamics(model, noise.stream(seed, Noise.DYNAMICS)) if is_random else {}
        push_interval = (self.settings.push_interval or 1) * (1 + noise.unit(noise.stream(seed, Noise.PUSH_INTERVAL)))
        info = {
            "seed": seed,  # of this step's noise
            "step": jnp.int32(0),
            "command": self.draw_command({"seed": seed}),
            "drift": jnp.zeros(3),
            "last_act": jnp.zeros(self.action_size),
            "feet_air_time": jnp.zeros(2),
            "last_contact": jnp.zeros(2, bool),
            "swing_peak": jnp.zeros(2),
            "phase_dt": 2 * jnp.pi * CONTROL_PERIOD * uniform(gait, *observation.GAIT_FREQUENCIES, 1),
            "phase": jnp.array([0, jnp.pi]),
            "elapsed": jnp.int32(0),
            "push_interval_steps": jnp.round(push_interval / CONTROL_PERIOD).astype(jnp.int32),
        }
        info |= self.robot.start(seed)
        return make_data(self.physics, qpos, qvel).replace(ctrl=joints, overrides=overrides), info

    def first_state(self, data: Data, info: dict[str, Any], contact: jax.Array) -> State:
        metrics = {f"reward/{term}": jnp.zeros(()) for term in self.scales}
        return State(data, self.observe(data, info, contact), jnp.zeros(()), jnp.array(False), metrics, info)

    def actuate(self, state: State, action: jax.Array) -> tuple[Data, dict[str, Any]]:
        """Set the motor targets, and push the robot when it is due."""
        info = state.info | {"seed": state.info["seed"] + 1, "elapsed": state.info["elapsed"] + 1}
        data = state.data.replace(ctrl=body.targets(self.robot.arrived(info, action))[: self.physics.model.nu])
        if self.settings.push_interval is None:
            return data, info
        is_due = info["elapsed"] % info["push_interval_steps"] == 0
        return pushed(data, info["seed"], is_due, (LEAST_PUSH, self.settings.push_limit)), info

    def observe(self, data: Data, info: dict[str, Any], contact: jax.Array) -> Observation:
        truth = self.readout.truth(data, info, contact)
        actor = self.robot.stock_inputs(truth, info)
        critic = jnp.concatenate([actor, *(truth[name] for name in observation.TRUTH_PARTS)])
        return {observation.ACTOR_KEY: actor, observation.CRITIC_KEY: critic}

    def score(self, data: Data, info: dict[str, Any], action: jax.Array, contact: jax.Array, done: jax.Array) -> State:
        landed = (info["feet_air_time"] > 0) & (contact | info["last_contact"])
        info = info | {
            "feet_air_time": info["feet_air_time"] + CONTROL_PERIOD,
            "swing_peak": jnp.maximum(info["swing_peak"], data.site_xpos[self.readout.foot_sites, 2]),
        }
        obs = self.observe(data, info, contact)
        record = self.record(data, info, action, contact, landed, done)
        metrics = {f"reward/{term}": scale * self._value(term, record) for term, scale in self.scales.items()}
        stable = jnp.abs(data.qvel).max() < MAX_JOINT_SPEED
        reward = jnp.where(stable, sum(metrics.values()) * CONTROL_PERIOD, jnp.nan)

        expired = (info["step"] >= round(self.settings.command_interval / CONTROL_PERIOD)) & (self.command is None)
        info |= {
            "step": jnp.where(record.fell | expired, 0, info["step"] + 1),
            "command": jnp.where(expired, self.draw_command(info), info["command"]),
            "phase": jnp.fmod(info["phase"] + info["phase_dt"] + jnp.pi, 2 * jnp.pi) - jnp.pi,
            "drift": info["drift"] + CONTROL_PERIOD / DRIFT_TIME * (record.motion_error - info["drift"]),
            "last_act": action,
            "last_contact": contact,
            "feet_air_time": info["feet_air_time"] * ~contact,
            "swing_peak": info["swing_peak"] * ~contact,
        }
        return State(data, obs, reward, record.fell, metrics, info)

    def record(
        self,
        data: Data,
        info: dict[str, Any],
        action: jax.Array,
        contact: jax.Array,
        landed: jax.Array,
        fell: jax.Array,
    ) -> Step:
        """What the reward terms see."""
        robot, none = self.readout.robot(data), jnp.zeros(len(body.SIDES))
        return Step(
            action=action,
            last_action=info["last_act"],
            command=info["command"],
            drift=info["drift"],
            phase=info["phase"],
            fell=fell | coaching.is_past_saving(robot) if self.settings.end_early else fell,
            robot=robot,
            feet=self.readout.feet(data, info, contact, landed),
            snow=SnowRecord(depth=none, sinkage=none, bearing=none + body.BEARING_CAP, icy=none.astype(bool)),
        )

    def _value(self, term: str, record: Step) -> jax.Array:
        try:
            value = jnp.asarray(self._terms[term](record), jnp.float32)
        except Exception as error:  # a user's own function may raise anything
            raise SnowError(f"the reward term {term} failed: {first_line(error)}") from error
        if value.shape:
            raise SnowError(f"the reward term {term} must return a scalar, not an array of shape {value.shape}")
        return value

    def draw_command(self, info: dict[str, Any], must_go_forward: jax.Array | bool = False) -> jax.Array:
        if self.command is not None:
            return jnp.array(self.command, jnp.float32)
        return commands.draw(noise.stream(info["seed"], Noise.COMMAND), self.settings, must_go_forward)


class HarnessedG1(FlatG1):
    """The flat task in a harness that slackens as difficulty rises, and is gone at 1."""

    def __init__(self, backend: str, settings: Simulation, still_arms: bool = False) -> None:
        super().__init__(backend, settings, still_arms=still_arms, loaded_bodies=[body.PELVIS])

    def reset(self, key: jax.Array, difficulty: jax.Array | float = 1.0) -> State:
        state = super().reset(key)
        return state.replace(info=state.info | {"harness": jnp.float32(1 - difficulty)})

    def actuate(self, state: State, action: jax.Array) -> tuple[Data, dict[str, Any]]:
        data, info = super().actuate(state, action)
        return data.replace(wrench=info["harness"] * coaching.harness(self.readout, data)[None]), info
