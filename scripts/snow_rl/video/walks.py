"""Record what there is to film."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl.checkpoint.model import Checkpoint
from snow_rl.config.terrain import Terrain
from snow_rl.evaluation import benchmark
from snow_rl.evaluation.play import Policy, episode_keys, g1_policy, play
from snow_rl.snow.grid import CELL
from snow_rl.snow.terrain import Ground
from snow_rl.tasks.interface import State

AROUND_A_FOOT = np.stack(np.meshgrid(np.arange(-4, 5), np.arange(-4, 5)), axis=-1).reshape(-1, 2)


@dataclass(frozen=True)
class Walk:
    """One row a control step, up to any fall."""

    qpos: np.ndarray
    cells: np.ndarray  # of the simulator's footprint grid, around the feet
    pressed: np.ndarray  # how far each is pressed down
    distance: np.ndarray
    fell: bool


def first_episode(
    checkpoints: Sequence[Checkpoint], terrain: Terrain, seed: int, steps: int
) -> tuple[Ground, list[Walk]]:
    """Episode 0 of the benchmark, whatever happens in it."""
    task, policies = benchmark.benchmark_task("native"), [g1_policy(checkpoint) for checkpoint in checkpoints]
    key = episode_keys(seed, 1)[0]
    ground = benchmark.held_out(key, Ground.of(terrain))

    def act(policies: Sequence[Policy], obs: jax.Array) -> jax.Array:
        return jnp.stack([policy(own) for policy, own in zip(policies, obs, strict=True)])

    def record(state: State) -> dict[str, jax.Array]:
        feet = state.info["snow"].feet.sole.position[:, None, :2]
        cells = (jnp.floor(feet / CELL).astype(jnp.int32) + AROUND_A_FOOT).reshape(-1, 2)
        pressed = state.memory.footprints.read((cells + 0.5) * CELL)[:, 0]
        return {"qpos": state.data.qpos, "cells": cells, "pressed": pressed} | benchmark.record_gait(state)

    @jax.jit
    def run(policies: Sequence[Policy], keys: jax.Array, ground: Ground) -> dict[str, jax.Array]:
        states = jax.vmap(task.reset_on, (0, None))(keys, ground)
        return play(task, functools.partial(act, policies), states, steps, record)

    recorded, walks = jax.device_get(run(policies, np.stack([key] * len(policies)), ground)), []
    for index in range(len(policies)):
        own = {name: values[recorded["counted"][:, index], index] for name, values in recorded.items()}
        distance = np.cumsum(own["speed"]) * task.stock.dt
        walks.append(Walk(own["qpos"], own["cells"], own["pressed"], distance, recorded["fell"][:, index].any()))
    return ground, walks
