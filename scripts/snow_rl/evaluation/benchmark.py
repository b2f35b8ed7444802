"""The snow benchmark."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from snow_rl.checkpoint.model import Checkpoint
from snow_rl.config.terrain import BENCHMARK, COMMANDED_SPEED, Terrain
from snow_rl.config.training import CONTROL_PERIOD, Simulation
from snow_rl.evaluation import gauges
from snow_rl.evaluation.actor import Actor
from snow_rl.evaluation.play import CPU_BATCH, Policy, Record, batch_size, episode_keys, in_chunks, play, started
from snow_rl.robot.body import BODY_WEIGHT
from snow_rl.robot.heading import heading
from snow_rl.sensing import layout
from snow_rl.snow import instances
from snow_rl.snow.terrain import Ground
from snow_rl.tasks.interface import State
from snow_rl.tasks.snow import HELD_OUT, STANDING_LOAD, SnowG1
from snow_rl.tasks.streams import Stream

STEPS = 400
SETTLED_AFTER = 100  # steps; a robot starts at rest, from a random pose
DEPTHS = np.linspace(0, 0.5, 11)
# Playground's three solver iterations do not converge on ice, and give a grip that is not there.
RULES = Simulation(push_interval=None, solver_iterations=10)


def benchmark_task(backend: str, rules: Simulation = RULES) -> SnowG1:
    return gauges.GaugedG1(backend=backend, settings=rules, command=(COMMANDED_SPEED, 0, 0))


def held_out(key: jax.Array, ground: Ground) -> Ground:
    """The instance of `ground` that the episode with this key meets."""
    return ground.replace(seed=jax.random.bits(jax.random.fold_in(key, Stream.HELD_OUT_GROUND)) | HELD_OUT)


def held_out_start(task: SnowG1, key: jax.Array, ground: Ground) -> State:
    return task.reset_on(key, held_out(key, ground))


def walks(
    task: SnowG1,
    policy: Policy,
    keys: np.ndarray,
    terrains: Sequence[Terrain],
    steps: int,
    record: Record,
    summary: Callable[[Any], Any] = lambda steps: jax.tree.map(lambda values: values.swapaxes(0, 1), steps),
    size: int = CPU_BATCH,
) -> Any:
    """The held-out episode of each key and terrain: its `summary`, or what `play` records, by (episode, step).

    Every use with the same task and `size` shares two compiled programs.
    """

    def run(wanted: np.ndarray, keys: np.ndarray, grounds: Ground) -> Any:
        return summary(play(task, policy, started(held_out_start, task, keys, grounds), steps, record, wanted))

    return in_chunks(run, keys, Ground.stacked(instances.held_out(terrains, keys)), size=size)


class Benchmark:
    """One policy, on any terrain."""

    def __init__(self, policy: Actor | Checkpoint, backend: str = "native", rules: Simulation = RULES) -> None:
        self._task, self._policy = benchmark_task(backend, rules), Actor.of(policy).act

    def episodes(self, terrain: Terrain, count: int, seed: int = 0, blanked: Sequence[str] = ()) -> pd.DataFrame:
        """The actor reads zeros in the `blanked` sensor blocks."""
        visible = np.concatenate([np.ones(layout.STOCK_SIZES[layout.ACTOR_KEY], bool), layout.visible(blanked)])
        policy = (lambda obs: self._policy(jnp.where(visible, obs, 0.0))) if blanked else self._policy
        return self._scores(policy, [terrain] * count, np.arange(count), count, seed)

    def by_depth(self, count: int, seed: int = 0) -> pd.DataFrame:
        """A quarter of `count` episodes at each depth of the benchmark's plain snow."""
        depths, episodes = (grid.ravel() for grid in np.meshgrid(DEPTHS, np.arange(-(-count // 4)), indexing="ij"))
        terrains = [BENCHMARK["deep"].model_copy(update={"depth": depth}) for depth in depths]
        return self._scores(self._policy, terrains, episodes, count, seed).assign(depth=depths)

    def _scores(
        self, policy: Policy, terrains: Sequence[Terrain], episodes: np.ndarray, count: int, seed: int
    ) -> pd.DataFrame:
        keys = episode_keys(seed, count)[episodes]
        scores = walks(self._task, policy, keys, terrains, STEPS, record_gait, episode_scores, batch_size(count))
        first = ["progress", "upright", "speed"]
        return pd.DataFrame(scores)[first + [name for name in scores if name not in first]].assign(episode=episodes)


def record_gait(state: State) -> dict[str, jax.Array]:
    data, feet, forward = state.data, state.info["snow"].feet, heading(state.data.orientation)
    standing = feet.spike_force.sum(axis=1) > STANDING_LOAD
    return gauges.record(state) | {
        "speed": data.qvel[:2] @ forward,
        "velocity_error": jnp.linalg.norm(data.qvel[:2] - COMMANDED_SPEED * forward),
        "standing": standing.sum(),
        "lift": jnp.abs(jnp.subtract(*feet.sole.position[:, 2])),
        "sinkage": (standing * feet.penetration.mean(axis=1)).sum(),
        "slip": (standing * jnp.linalg.norm(feet.sole.velocity[:, :2], axis=1)).sum(),
    }


@jax.jit
def episode_scores(steps: dict[str, jax.Array]) -> dict[str, jax.Array]:
    total = jax.tree.map(lambda values: values.sum(axis=0), steps)
    distance = total["speed"] * CONTROL_PERIOD
    return {
        "progress": jnp.clip(distance / (COMMANDED_SPEED * STEPS * CONTROL_PERIOD), 0, 1),
        "speed": total["speed"] / total["counted"],
        "settled_speed": steps["speed"][SETTLED_AFTER:].sum(axis=0) / steps["counted"][SETTLED_AFTER:].sum(axis=0),
        "upright": 1 - total["fell"],
        "distance": distance,
        "seconds": total["counted"] * CONTROL_PERIOD,
        "velocity_error": total["velocity_error"] / total["counted"],
        "cost_of_transport": jnp.where(distance > 0, total["work"] / (BODY_WEIGHT * distance), jnp.nan),
        "clearance": jnp.nanpercentile(jnp.where(steps["counted"], steps["lift"], jnp.nan), 95, axis=0),
        "sinkage": total["sinkage"] / total["standing"],
        "slip": total["slip"] / total["standing"],
        "diverged": total["diverged"],
    } | gauges.checks(steps)
