"""Record what there is to film."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl.checkpoint.model import Checkpoint
from snow_rl.config.terrain import Terrain
from snow_rl.config.training import CONTROL_PERIOD
from snow_rl.evaluation import benchmark
from snow_rl.evaluation.play import episode_keys, g1_policy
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
    task, keys, walks = benchmark.benchmark_task("native"), episode_keys(seed, 1), []
    for checkpoint in checkpoints:
        recorded = benchmark.walks(task, g1_policy(checkpoint), keys, [terrain], steps, _record)
        own = {name: values[recorded["counted"]] for name, values in recorded.items()}
        distance = np.cumsum(own["speed"]) * CONTROL_PERIOD
        walks.append(Walk(own["qpos"], own["cells"], own["pressed"], distance, recorded["fell"].any()))
    return benchmark.held_out(keys[0], Ground.of(terrain)), walks


def _record(state: State) -> dict[str, jax.Array]:
    feet = state.info["snow"].feet.sole.position[:, None, :2]
    cells = (jnp.floor(feet / CELL).astype(jnp.int32) + AROUND_A_FOOT).reshape(-1, 2)
    pressed = state.memory.footprints.read((cells + 0.5) * CELL)[:, 0]
    return {"qpos": state.data.qpos, "cells": cells, "pressed": pressed} | benchmark.record_gait(state)
