"""The snow benchmark."""

import functools

import jax
import jax.numpy as jnp
import pandas as pd

from snow_rl.checkpoint.model import Checkpoint
from snow_rl.config.terrain import Terrain
from snow_rl.config.training import CONTROL_PERIOD, Simulation
from snow_rl.evaluation.play import episode_keys, g1_policy, in_chunks, play
from snow_rl.snow.constants import BODY_WEIGHT
from snow_rl.snow.terrain import Ground
from snow_rl.tasks.interface import State
from snow_rl.tasks.snow import HELD_OUT, STANDING_LOAD, SnowG1, heading

SPEED = 0.8
STEPS = 400
# Playground's three solver iterations do not converge on ice, and give a grip that is not there.
RULES = Simulation(push_interval=None, solver_iterations=10)


def benchmark_task(backend: str, rules: Simulation = RULES) -> SnowG1:
    return SnowG1(backend=backend, settings=rules, command=(SPEED, 0, 0))


def held_out_start(task: SnowG1, key: jax.Array, ground: Ground) -> State:
    seed = jax.random.bits(jax.random.fold_in(key, 2**21)) | HELD_OUT
    return task.reset_on(key, ground.replace(seed=seed))


class Benchmark:
    """One policy, compiled once, on any terrain."""

    def __init__(self, checkpoint: Checkpoint, backend: str = "native", rules: Simulation = RULES) -> None:
        policy, task = g1_policy(checkpoint), benchmark_task(backend, rules)

        def run(keys: jax.Array, ground: Ground) -> dict[str, jax.Array]:
            states = jax.vmap(lambda key: held_out_start(task, key, ground))(keys)
            return episode_scores(play(task, policy, states, STEPS, record_gait))

        self._run = jax.jit(run)

    def episodes(self, terrain: Terrain, count: int, seed: int = 0) -> pd.DataFrame:
        scores = in_chunks(functools.partial(self._run, ground=Ground.of(terrain)), episode_keys(seed, count))
        first = ["progress", "upright"]
        return pd.DataFrame(scores)[first + [name for name in scores if name not in first]].assign(episode=range(count))


def record_gait(state: State) -> dict[str, jax.Array]:
    data, feet, forward = state.data, state.info["snow"].feet, heading(state.data)
    standing = feet.spike_force.sum(axis=1) > STANDING_LOAD
    return {
        "speed": data.qvel[:2] @ forward,
        "velocity_error": jnp.linalg.norm(data.qvel[:2] - SPEED * forward),
        "power": jnp.abs(data.actuator_force * data.qvel[6:]).sum(),
        "standing": standing.sum(),
        "sinkage": (standing * feet.penetration.mean(axis=1)).sum(),
        "slip": (standing * jnp.linalg.norm(feet.sole.velocity[:, :2], axis=1)).sum(),
    }


def episode_scores(steps: dict[str, jax.Array]) -> dict[str, jax.Array]:
    total = jax.tree.map(lambda values: values.sum(axis=0), steps)
    distance = total["speed"] * CONTROL_PERIOD
    return {
        "progress": jnp.clip(distance / (SPEED * STEPS * CONTROL_PERIOD), 0, 1),
        "upright": 1 - total["fell"],
        "distance": distance,
        "seconds": total["counted"] * CONTROL_PERIOD,
        "velocity_error": total["velocity_error"] / total["counted"],
        "cost_of_transport": jnp.where(distance > 0, total["power"] / total["speed"] / BODY_WEIGHT, jnp.nan),
        "sinkage": total["sinkage"] / total["standing"],
        "slip": total["slip"] / total["standing"],
        "diverged": total["diverged"],
    }
