"""What the trainer and the evaluator need of a task."""

import abc
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
from flax import struct

from snow_rl.symmetry import Mirror

Observation = dict[str, jax.Array]


class State(struct.PyTreeNode):
    data: Any
    obs: Observation
    reward: jax.Array
    done: jax.Array  # the episode failed; time-outs are the business of tasks.episodes
    metrics: dict[str, jax.Array]
    info: dict[str, Any]
    memory: Any = None  # buffers too large to copy at every reset; see Task.forget


class Idle(NamedTuple):
    """The inputs that a policy must ignore, by observation key, and the actions that it must leave at zero."""

    inputs: Mapping[str, tuple[int, ...]] = {}
    actions: tuple[int, ...] = ()


class Task(abc.ABC):
    observation_size: dict[str, int]
    action_size: int
    episode_length: int
    mirror: Mirror | None = None
    exploration: np.ndarray | float = 1.0  # each action's initial noise, relative to the configured std
    idle = Idle()

    @abc.abstractmethod
    def reset(self, key: jax.Array, difficulty: jax.Array | float = 1.0) -> State: ...

    @abc.abstractmethod
    def step(self, state: State, action: jax.Array) -> State: ...

    def forget(self, memory: Any, wanted: jax.Array) -> Any:
        """Where `wanted`, make `memory` read as it does after a reset."""
        return memory
