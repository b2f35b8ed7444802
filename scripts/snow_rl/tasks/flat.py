"""G1JoystickFlatTerrain over either back end: Playground observes each step, and this file keeps the books."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from snow_rl import terms
from snow_rl.config.training import Simulation
from snow_rl.errors import SnowError
from snow_rl.files import first_line
from snow_rl.physics import Data, make_data, make_physics
from snow_rl.robot import body, observation
from snow_rl.robot.playground import Joystick
from snow_rl.robot.step import SnowRecord, Step
from snow_rl.tasks import coaching
from snow_rl.tasks.interface import State, Task
from snow_rl.tasks.streams import Stream

STOCK = Simulation()
COMMAND_STEPS = 500
MAX_JOINT_SPEED = 200.0  # rad/s; only an unstable integration gets past it


def uniform(key: jax.Array, low: float, high: float, *shape: int) -> jax.Array:
    return jax.random.uniform(key, shape, minval=low, maxval=high)


class FlatG1(Task):
    def __init__(
        self,
        backend: str = "native",
        settings: Simulation = STOCK,
        command: Sequence[float] | None = None,
        spec: mujoco.MjSpec | None = None,
        loaded_bodies: Sequence[str] = (),
    ) -> None:
        """`command` fixes the joystick. `spec` and `loaded_bodies` are for subclasses with other ground."""
        self.settings, self.command = settings, command
        self.stock = Joystick(settings, spec)
        model = self.stock.mj_model
        if settings.solver == "auto" and backend == "native":
            model.opt.solver = mujoco.mjtSolver.mjSOL_PGS  # the cheapest for its accuracy, but MJX lacks it
        self.physics = make_physics(backend, model, [model.body(name).id for name in loaded_bodies])
        self.scales = settings.scales
        self._terms = {term: terms.load(term) for term in self.scales}
        self.mirror, self.observation_size = observation.MIRROR, dict(observation.STOCK_SIZES)
        self.action_size, self.episode_length = model.nu, settings.episode_length
        self.exploration, self.still_actions = coaching.exploration(), body.UPPER_LIMBS

    def reset(self, key: jax.Array, difficulty: jax.Array | float = 1.0) -> State:
        data, info = self.draw_start(key)
        data = self.physics.forward(data)
        return self.first_state(data, info, self.stock.feet_on_floor(data))

    def step(self, state: State, action: jax.Array) -> State:
        data, info = self.actuate(state, action)
        data = self.physics.step(data, self.stock.n_substeps)
        return self.score(data, info, action, self.stock.feet_on_floor(data), self.stock.has_fallen(data))

    def draw_start(self, key: jax.Array) -> tuple[Data, dict[str, Any]]:
        rng, place, turn, bend, shove, gait, command, push, dynamics = jax.random.split(key, 9)
        pose, half_yaw = self.stock.standing_pose, uniform(turn, -3.14, 3.14) / 2
        joints = pose[7:] * uniform(bend, 0.5, 1.5, self.action_size)
        heading = jnp.array([jnp.cos(half_yaw), 0, 0, jnp.sin(half_yaw)])
        qpos = jnp.hstack([uniform(place, -0.5, 0.5, 2), pose[2], heading, joints])
        qvel = jnp.hstack([uniform(shove, -0.5, 0.5, 6), jnp.zeros(self.action_size)])
        overrides = self.stock.random_dynamics(dynamics) if self.settings.randomise_dynamics else {}
        push_interval = uniform(push, *self.stock.config.push_config.interval_range)
        info = {
            "rng": rng,
            "step": jnp.int32(0),
            "command": self._draw_command(command),
            "last_act": jnp.zeros(self.action_size),
            "last_last_act": jnp.zeros(self.action_size),
            "feet_air_time": jnp.zeros(2),
            "last_contact": jnp.zeros(2, bool),
            "swing_peak": jnp.zeros(2),
            "phase_dt": 2 * jnp.pi * self.stock.dt * uniform(gait, 1.25, 1.5, 1),
            "phase": jnp.array([0, jnp.pi]),
            "push_step": jnp.int32(0),
            "push_interval_steps": jnp.round(push_interval / self.stock.dt).astype(jnp.int32),
        }
        return make_data(self.physics, qpos, qvel).replace(ctrl=joints, overrides=overrides), info

    def first_state(self, data: Data, info: dict[str, Any], contact: jax.Array) -> State:
        obs = self.stock.observe(data, info, contact)
        metrics = {f"reward/{term}": jnp.zeros(()) for term in self.scales}
        return State(data, obs, jnp.zeros(()), jnp.array(False), metrics, info)

    def actuate(self, state: State, action: jax.Array) -> tuple[Data, dict[str, Any]]:
        """Set the motor targets, and push the robot when it is due."""
        rng, angle_key, size_key = jax.random.split(state.info["rng"], 3)
        config, push_step = self.stock.config, state.info["push_step"] + 1
        angle = uniform(angle_key, 0, 2 * np.pi)
        size = uniform(size_key, *config.push_config.magnitude_range) * config.push_config.enable
        due = push_step % state.info["push_interval_steps"] == 0
        data = state.data.replace(
            qvel=state.data.qvel.at[:2].add(due * size * jnp.array([jnp.cos(angle), jnp.sin(angle)])),
            ctrl=self.stock.standing_pose[7:] + config.action_scale * action,
        )
        return data, state.info | {"rng": rng, "push_step": push_step}

    def score(self, data: Data, info: dict[str, Any], action: jax.Array, contact: jax.Array, done: jax.Array) -> State:
        landed = (info["feet_air_time"] > 0) & (contact | info["last_contact"])
        info = info | {
            "feet_air_time": info["feet_air_time"] + self.stock.dt,
            "swing_peak": jnp.maximum(info["swing_peak"], data.site_xpos[self.stock.foot_sites, 2]),
        }
        obs = self.stock.observe(data, info, contact)
        if self.settings.end_early:
            done |= coaching.is_past_saving(self.stock, data)
        record = self.record(data, info, action, contact, landed, done)
        metrics = {f"reward/{term}": scale * self._value(term, record) for term, scale in self.scales.items()}
        stable = jnp.abs(data.qvel).max() < MAX_JOINT_SPEED
        reward = jnp.where(stable, sum(metrics.values()) * self.stock.dt, jnp.nan)

        rng, command_key = jax.random.split(info["rng"])
        expired = info["step"] >= COMMAND_STEPS
        info |= {
            "rng": rng,
            "step": jnp.where(done | expired, 0, info["step"] + 1),
            "command": jnp.where(expired, self._draw_command(command_key), info["command"]),
            "phase": jnp.fmod(info["phase"] + info["phase_dt"] + jnp.pi, 2 * jnp.pi) - jnp.pi,
            "last_act": action,
            "last_last_act": info["last_act"],
            "last_contact": contact,
            "feet_air_time": info["feet_air_time"] * ~contact,
            "swing_peak": info["swing_peak"] * ~contact,
        }
        return State(data, obs, reward, done, metrics, info)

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
        none = jnp.zeros(len(body.SIDES))
        return Step(
            action=action,
            last_action=info["last_act"],
            command=info["command"],
            phase=info["phase"],
            fell=fell,
            robot=self.stock.record_robot(data),
            feet=self.stock.record_feet(data, info, contact, landed),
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

    def _draw_command(self, key: jax.Array) -> jax.Array:
        if self.command is not None:
            return jnp.array(self.command, jnp.float32)
        command = self.stock.sample_command(key)
        if not self.settings.forward_share:
            return command
        chance, speed = jax.random.uniform(jax.random.fold_in(key, Stream.FORWARD_COMMAND), (2,))
        forward = (0.3 * command).at[0].set(0.4 + 0.6 * speed)
        return jnp.where(chance < self.settings.forward_share, forward, command)


class HarnessedG1(FlatG1):
    """The flat task in a harness that slackens as difficulty rises, and is gone at 1."""

    def __init__(self, backend: str, settings: Simulation) -> None:
        super().__init__(backend, settings, loaded_bodies=[body.PELVIS])

    def reset(self, key: jax.Array, difficulty: jax.Array | float = 1.0) -> State:
        state = super().reset(key)
        return state.replace(info=state.info | {"harness": jnp.float32(1 - difficulty)})

    def actuate(self, state: State, action: jax.Array) -> tuple[Data, dict[str, Any]]:
        data, info = super().actuate(state, action)
        return data.replace(wrench=info["harness"] * coaching.harness(self.stock, data)[None]), info
