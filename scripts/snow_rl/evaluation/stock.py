"""The return on Playground's unmodified flat task."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from snow_rl.checkpoint.model import Checkpoint
from snow_rl.evaluation.actor import Actor
from snow_rl.evaluation.play import batch_size, episode_keys, in_chunks, play, started
from snow_rl.sensing.layout import SENSED
from snow_rl.tasks.flat import FlatG1
from snow_rl.tasks.interface import State


def stock_episodes(given: Actor | Checkpoint, count: int, seed: int = 0, backend: str = "native") -> pd.DataFrame:
    """The task has no crampon, so a snow policy reads zeros in its place."""
    actor, task = Actor.of(given).act, FlatG1(backend)

    def policy(obs: jax.Array) -> jax.Array:
        return actor(jnp.pad(obs, ((0, 0), (0, len(SENSED)))))

    def run(wanted: np.ndarray, keys: np.ndarray) -> dict[str, np.ndarray]:
        steps = play(task, policy, started(FlatG1.reset, task, keys), task.episode_length, _reward, wanted)
        total = {name: values.sum(axis=0) for name, values in steps.items()}
        return {"return": total["reward"], "length": total["counted"], "upright": 1 - total["fell"]}

    scores = in_chunks(run, episode_keys(seed, count), size=batch_size(count))
    return pd.DataFrame(scores).assign(episode=range(count))


def _reward(state: State) -> dict[str, jax.Array]:
    return {"reward": state.reward}
