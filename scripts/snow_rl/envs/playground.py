"""MuJoCo Playground's interface."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
from ml_collections import ConfigDict
from mujoco import mjx
from mujoco_playground import MjxEnv, State

from snow_rl.config.training import CONTROL_PERIOD
from snow_rl.envs.choice import choose_task
from snow_rl.errors import SnowError
from snow_rl.evaluation.play import strongly_typed
from snow_rl.physics import Data, choose_backend
from snow_rl.robot.model import scene_path
from snow_rl.tasks import episodes, interface
from snow_rl.tasks.snow import Memory

CHOICES = "terrain", "course", "robot", "configfile"
# These outlive an auto-reset, as in Playground's own task: or every episode would repeat the first one's noise.
CARRIED = "seed", "command"


class Episode(Data):
    """An auto-reset restores only `data` and `obs`, so all that must not leak into the next episode is here."""

    books: dict[str, Any]
    memory: Memory


def default_config() -> ConfigDict:
    """Loading fills in `sim_dt` and `episode_length`."""
    return ConfigDict(
        dict.fromkeys(CHOICES) | {"backend": "auto", "ctrl_dt": CONTROL_PERIOD, "action_repeat": 1}
        | {"sim_dt": None, "episode_length": None}
    )  # fmt: skip


class G1JoystickSnow(MjxEnv):
    def __init__(self, config: ConfigDict | None = None, config_overrides: dict[str, Any] | None = None) -> None:
        config = config or default_config()
        super().__init__(config, config_overrides)
        given = config.to_dict()
        self.task = choose_task(choose_backend(config.backend), **{name: given[name] for name in CHOICES})
        self.episode_length = config.episode_length = config.episode_length or self.task.episode_length
        if self.dt != CONTROL_PERIOD or config.sim_dt not in (None, self.sim_dt):
            raise SnowError("ctrl_dt is fixed, and sim_dt follows finetune.simulation.timestep in the `configfile`")
        config.sim_dt = self.sim_dt

    def reset(self, rng: jax.Array) -> State:
        return self._outward(self.task.reset(rng), {}, {})

    def step(self, state: State, action: jax.Array) -> State:
        data = Data(**{field.name: getattr(state.data, field.name) for field in dataclasses.fields(Data)})
        info = state.data.books | {name: state.info[name] for name in CARRIED}
        before = interface.State(data, state.obs, state.reward, state.done, {}, info, state.data.memory)
        return self._outward(self.task.step(before, action), state.metrics, state.info)

    def _outward(self, state: interface.State, metrics: dict[str, Any], info: dict[str, Any]) -> State:
        """`metrics` and `info` hold what wrappers have added. An episode that diverges ends, with zeros."""
        diverged = episodes.has_diverged(state)
        results = state.obs, state.reward, state.metrics
        obs, reward, own_metrics = jax.tree.map(lambda values: jnp.where(diverged, 0.0, values), results)
        books = {name: value for name, value in state.info.items() if name not in CARRIED}
        data = Episode(**vars(state.data), books=books, memory=state.memory)
        info = info | {name: state.info[name] for name in CARRIED}
        done = (state.done | diverged).astype(jnp.float32)
        return strongly_typed(State(data, obs, reward, done, metrics | own_metrics, info))

    def render(self, *arguments: Any, **options: Any) -> Any:
        raise NotImplementedError("the snow is no part of MuJoCo's model; `snow-rl play CKPT --video` films a policy")

    @property
    def observation_size(self) -> dict[str, tuple[int]]:
        return {key: (size,) for key, size in self.task.observation_size.items()}

    @property
    def action_size(self) -> int:
        return self.task.action_size

    @property
    def sim_dt(self) -> float:
        return self.dt / self.task.substeps

    @property
    def xml_path(self) -> str:
        return str(scene_path())

    @property
    def mj_model(self) -> mujoco.MjModel:
        return self.task.physics.model

    @property
    def mjx_model(self) -> mjx.Model:
        """For wrappers that look at it. The task does not step this copy."""
        return mjx.put_model(self.mj_model, impl="jax")
