"""Gymnasium's HalfCheetah-v5, which has published PPO results to hold the trainer to."""

import importlib.resources

import jax
import jax.numpy as jnp
import mujoco

from snow_rl.physics import Data, make_data, make_physics
from snow_rl.tasks.interface import State, Task

SUBSTEPS = 5
RESET_NOISE = 0.1
CONTROL_COST = 0.1


class HalfCheetah(Task):
    episode_length = 1000

    def __init__(self, backend: str = "native") -> None:
        xml = importlib.resources.files("gymnasium") / "envs/mujoco/assets/half_cheetah.xml"
        model = mujoco.MjModel.from_xml_string(xml.read_text())
        self.physics = make_physics(backend, model)
        self.observation_size, self.action_size = {"state": model.nq - 1 + model.nv}, model.nu

    def reset(self, key: jax.Array, difficulty: jax.Array | float = 1.0) -> State:
        model, (position_key, velocity_key) = self.physics.model, jax.random.split(key)
        qpos = model.qpos0 + RESET_NOISE * jax.random.uniform(position_key, (model.nq,), minval=-1)
        qvel = RESET_NOISE * jax.random.normal(velocity_key, (model.nv,))
        return _state(make_data(self.physics, qpos, qvel), jnp.zeros(()), jnp.zeros(()))

    def step(self, state: State, action: jax.Array) -> State:
        action = jnp.clip(action, -1, 1)  # to the action space, as published trainers do
        data = self.physics.step(state.data.replace(ctrl=action), SUBSTEPS)
        speed = (data.qpos[0] - state.data.qpos[0]) / (SUBSTEPS * self.physics.model.opt.timestep)
        return _state(data, speed, -CONTROL_COST * jnp.square(action).sum())


def _state(data: Data, forward: jax.Array, control: jax.Array) -> State:
    obs = {"state": jnp.concatenate([data.qpos[1:], data.qvel])}
    metrics = {"reward/forward": forward, "reward/control": control}
    return State(data, obs, forward + control, jnp.array(False), metrics, {})
