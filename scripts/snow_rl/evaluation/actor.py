"""A policy as a score sees it, whatever it was given as."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from snow_rl.checkpoint.model import Checkpoint
from snow_rl.errors import SnowError
from snow_rl.evaluation.play import Policy, g1_policy
from snow_rl.robot.body import JOINTS
from snow_rl.sensing import identity


@dataclasses.dataclass(frozen=True)
class Actor:
    act: Policy
    reads_crampon: bool = True
    is_trimmed: bool = False

    @classmethod
    def of(cls, policy: Actor | Checkpoint) -> Actor:
        if isinstance(policy, Actor):
            return policy
        return cls(g1_policy(policy), identity.reads_crampon(policy), policy.is_trimmed)


def outside_jax(function: Callable[[np.ndarray], Any], name: str | Path) -> Policy:
    """Of a function from NumPy's (episode, 156) to (episode, 29). An episode that is over may hold anything."""

    def act(obs: jax.Array) -> jax.Array:
        actions, shape = np.asarray(function(np.nan_to_num(obs)), np.float32), (len(obs), len(JOINTS))
        if actions.shape != shape:
            raise SnowError(f"{name} must give actions of shape {shape}, not {actions.shape}")
        return jax.device_put(actions)

    return act
