"""Stable-Baselines3's vector interface, which is not Gymnasium's. It needs stable-baselines3, and so PyTorch."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from snow_rl.envs.gym import SnowVectorEnv


class Sb3Env(VecEnv):
    """It steps all environments in one call, where `make_vec_env` steps each by itself."""

    def __init__(self, env: SnowVectorEnv) -> None:
        self._env = env
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> np.ndarray:
        obs = self._env.reset(seed=self._seeds[0])[0]
        self._reset_seeds()
        return obs

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        obs, reward, fell, timed_out, info = self._env.step(self._actions)
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": each} for each in timed_out.tolist()]
        for index in np.flatnonzero(fell | timed_out):
            infos[index]["terminal_observation"] = info["final_obs"][index]
        return obs, reward, fell | timed_out, infos

    def close(self) -> None:
        self._env.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._env, attr_name) for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def set_attr(self, *arguments: Any, **options: Any) -> Any:
        raise NotImplementedError("the environments are rows of one array, and not objects")

    env_method = set_attr
