"""rsl_rl's interface, which is not Gymnasium's. It needs rsl-rl-lib, and so PyTorch."""

from typing import Any

import torch
from rsl_rl.env import VecEnv
from tensordict import TensorDict

from snow_rl.envs.gym import SnowVectorEnv
from snow_rl.robot.body import JOINTS
from snow_rl.sensing.layout import ACTOR_KEY, CRITIC_KEY


class RslEnv(VecEnv):
    """Its observation groups are `state` and `privileged_state`."""

    def __init__(self, env: SnowVectorEnv, seed: int = 0) -> None:
        self.num_envs, self.num_actions = env.num_envs, len(JOINTS)
        self._env, self.device, self.cfg = env, "cpu", dict[str, Any]()
        self.max_episode_length = env.unwrapped.episode_length  # type: ignore[attr-defined]
        self.episode_length_buf = torch.zeros(env.num_envs, dtype=torch.long)  # only `init_at_random_ep_len` reads it
        self._keep(*env.reset(seed=seed))

    def get_observations(self) -> TensorDict:
        return self._obs

    def step(self, actions: torch.Tensor) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict[str, Any]]:
        obs, reward, fell, timed_out, info = self._env.step(actions.detach().numpy())
        self._keep(obs, info)
        reward, ended, timed_out = map(torch.from_numpy, (reward, fell | timed_out, timed_out))
        return self._obs, reward, ended, {"time_outs": timed_out}

    def _keep(self, obs: Any, info: dict[str, Any]) -> None:
        self._obs = TensorDict({ACTOR_KEY: obs, CRITIC_KEY: info[CRITIC_KEY]}, [self.num_envs])
