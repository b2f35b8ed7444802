"""Gymnasium's interface. The observation is the actor's, and info["privileged_state"] is the critic's."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from snow_rl.envs.batch import Batch
from snow_rl.envs.choice import choose_task
from snow_rl.errors import SnowError
from snow_rl.robot import body
from snow_rl.sensing.layout import ACTOR_KEY, CRITIC_KEY, SNOW_SIZES
from snow_rl.tasks.episodes import DIVERGED_ABOVE

Info = dict[str, Any]


def _spaces() -> tuple[gymnasium.spaces.Box, gymnasium.spaces.Box]:
    """An action beyond its bounds asks for no more than one at them, which is the joint's stop."""
    lowest, highest = ((body.JOINT_RANGES.T - body.STANDING_POSE) / body.ACTION_SCALE).astype(np.float32)
    observations = gymnasium.spaces.Box(-DIVERGED_ABOVE, DIVERGED_ABOVE, (SNOW_SIZES[ACTOR_KEY],))
    return observations, gymnasium.spaces.Box(lowest, highest)


def _batch(count: int, restarts: bool, render_mode: str | None, choice: dict[str, Any]) -> Batch:
    if render_mode is not None:  # Stable-Baselines3 asks for one, and tries again without after a TypeError
        raise TypeError("SnowG1 has no render mode; `snow-rl play` shows a policy")
    return Batch(choose_task("native", **choice), count, restarts)


class SnowEnv(gymnasium.Env):
    """A fall terminates an episode, and its time limit truncates it."""

    def __init__(self, render_mode: None = None, **choice: Any) -> None:
        self._batch = _batch(1, False, render_mode, choice)
        self.observation_space, self.action_space = _spaces()
        self.episode_length = self._batch.task.episode_length

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        super().reset(seed=seed)
        obs = self._batch.reset(self.np_random)
        return obs[ACTOR_KEY][0], {CRITIC_KEY: obs[CRITIC_KEY][0]}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, Info]:
        outcome = self._batch.advance(np.asarray(action)[None], self.np_random)
        obs, info = np.asarray(outcome.next_obs[ACTOR_KEY][0]), {CRITIC_KEY: outcome.next_obs[CRITIC_KEY][0]}
        return obs, outcome.reward.item(), outcome.failed.item(), outcome.timed_out.item(), info


class SnowVectorEnv(VectorEnv):
    """An environment restarts in the step that ends its episode, whose last observation is in info["final_obs"]."""

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012

    def __init__(self, num_envs: int = 1, render_mode: None = None, **choice: Any) -> None:
        if num_envs < 1:
            raise SnowError(f"num_envs must be 1 or more, not {num_envs}")
        self.num_envs, self._batch = num_envs, _batch(num_envs, True, render_mode, choice)
        self.single_observation_space, self.single_action_space = _spaces()
        self.observation_space, self.action_space = (batch_space(space, num_envs) for space in _spaces())
        self.episode_length = self._batch.task.episode_length

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        if options:
            raise SnowError(f"SnowG1 resets all of its environments at once, and has no option {', '.join(options)}")
        super().reset(seed=seed)
        obs = self._batch.reset(self.np_random)
        return obs[ACTOR_KEY], _masked(CRITIC_KEY, obs[CRITIC_KEY], np.ones(self.num_envs, bool))

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        outcome = self._batch.advance(actions, self.np_random)
        obs: Info = outcome.next_obs
        ended, info = np.asarray(outcome.failed | outcome.timed_out), {}
        if ended.any():
            final = np.full(self.num_envs, None)
            for index in np.flatnonzero(ended):
                final[index] = obs[ACTOR_KEY][index]
            info = _masked("final_obs", final, ended)
            info |= _masked("final_info", _masked(CRITIC_KEY, obs[CRITIC_KEY], ended), ended)
            obs = self._batch.observations
        info |= _masked(CRITIC_KEY, obs[CRITIC_KEY], np.ones(self.num_envs, bool))
        return obs[ACTOR_KEY], outcome.reward, outcome.failed, outcome.timed_out, info


def _masked(key: str, values: Any, mask: np.ndarray) -> Info:
    """Gymnasium's way to say which environments a vector's info is about."""
    return {key: values, f"_{key}": mask}
