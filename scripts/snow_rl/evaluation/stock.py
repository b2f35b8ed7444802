"""The return on Playground's unmodified flat task."""

import functools

import jax
import pandas as pd

from snow_rl.checkpoint.model import Checkpoint
from snow_rl.evaluation.play import Policy, episode_keys, g1_policy, in_chunks, play, require_g1
from snow_rl.robot.observation import STOCK_SIZES
from snow_rl.tasks.flat import FlatG1


def stock_episodes(checkpoint: Checkpoint, count: int, seed: int = 0, backend: str = "native") -> pd.DataFrame:
    require_g1(checkpoint, STOCK_SIZES)
    policy, task = g1_policy(checkpoint), FlatG1(backend)

    def run(policy: Policy, keys: jax.Array) -> dict[str, jax.Array]:
        steps = play(task, policy, jax.vmap(task.reset)(keys), task.episode_length, lambda s: {"return": s.reward})
        total = jax.tree.map(lambda values: values.sum(axis=0), steps)
        return {"return": total["return"], "length": total["counted"], "upright": 1 - total["fell"]}

    scores = in_chunks(functools.partial(jax.jit(run), policy), episode_keys(seed, count), size=count)
    return pd.DataFrame(scores).assign(episode=range(count))
