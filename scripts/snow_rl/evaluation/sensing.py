"""The sensors against the truth, along real walks on held-out ground."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from snow_rl.checkpoint.model import Checkpoint
from snow_rl.config.terrain import BENCHMARK, VARIED, Terrain
from snow_rl.config.training import CONTROL_PERIOD
from snow_rl.evaluation import benchmark
from snow_rl.evaluation.play import episode_keys, g1_policy
from snow_rl.evaluation.statistics import NINETY_PERCENT
from snow_rl.robot.body import BEARING_CAP, BODY_WEIGHT
from snow_rl.robot.heading import commanded_velocity
from snow_rl.sensing import belief, perception
from snow_rl.tasks.interface import State
from snow_rl.tasks.snow import STANDING_LOAD

MAPPED_AFTER = 50  # steps; the first footholds lie on ground that the radar never passed over
SENSED_TERRAINS = {name: terrain for name, terrain in BENCHMARK.items() if terrain.depth}
# The benchmark's one snow is the estimator's prior, which flatters it. These are deep enough for strength to matter.
SENSED_TERRAINS |= {"varied": VARIED}
SENSED_TERRAINS |= {snow: Terrain(depth=0.35, density=150, snow=snow) for snow in ("harrison", "sweden")}


def _record_beliefs(state: State) -> dict[str, jax.Array]:
    """Truth and belief by foot: under it, and then at its three footholds."""
    snow = state.info["snow"]
    footholds = perception.footholds(snow.touch, commanded_velocity(state.data.orientation, state.info["command"]))
    believed = belief.believe(state.memory.belief_map, jnp.concatenate([snow.touch.position[:, None], footholds], 1))
    bearing = perception.bearing_at(believed, snow.touch)
    truth = jax.tree.map(lambda a, b: jnp.hstack([a[:, None], b]), snow.feet.under, snow.ground.column(footholds))
    standing = snow.feet.spike_force.sum(axis=1, keepdims=True) > STANDING_LOAD
    return {
        # A foot in the air has a foothold ahead to choose, and one on the ground has snow under it.
        "in_use": jnp.hstack([standing, jnp.broadcast_to(~standing, footholds.shape[:2])]),
        "true_depth": truth.depth,
        "depth": believed.depth,
        "depth_std": believed.std.depth,
        "true_bearing": truth.bearing,
        "bearing": bearing.mean,
        "bearing_std": bearing.std,
        "unsafe": (truth.bearing < BODY_WEIGHT) | truth.icy,
        "hazard": perception.hazard(believed, bearing),
    }


def sensor_errors(checkpoint: Checkpoint, backend: str, episodes: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Errors by terrain and place, and the belief at the left foot's middle foothold along episode 0."""
    task, keys = benchmark.benchmark_task(backend), np.tile(episode_keys(seed, episodes), (len(SENSED_TERRAINS), 1))
    terrains = [terrain for terrain in SENSED_TERRAINS.values() for _ in range(episodes)]
    walks = benchmark.walks(task, g1_policy(checkpoint), keys, terrains, benchmark.STEPS, _record_beliefs)

    samples, traces = [], []
    for index, name in enumerate(SENSED_TERRAINS):
        steps = {key: values[index * episodes :][:episodes].swapaxes(0, 1) for key, values in walks.items()}
        beliefs = {key: values for key, values in steps.items() if values.ndim > 2}
        walked = steps["counted"][:, 0].sum()
        trace = pd.DataFrame({key: values[:walked, 0, 0, 2] for key, values in beliefs.items() if key != "in_use"})
        traces.append(trace.assign(terrain=name, time=np.arange(walked) * CONTROL_PERIOD)[::2])
        for place, columns in (("underfoot", slice(0, 1)), ("ahead", slice(1, None))):
            table = pd.DataFrame({key: values[MAPPED_AFTER:, ..., columns].ravel() for key, values in beliefs.items()})
            samples.append(table[table["in_use"]].assign(terrain=name, place=place))
    both = pd.concat(samples)
    groups = pd.concat([both, both.assign(terrain="all")]).groupby(["terrain", "place"], sort=False)
    rows = [{"terrain": terrain, "place": place, **_errors(group)} for (terrain, place), group in groups]
    return pd.DataFrame(rows, columns=["terrain", "place", *_errors(both)]), pd.concat(traces)


def _errors(samples: pd.DataFrame) -> dict[str, float]:
    depth_error = (samples["depth"] - samples["true_depth"]).abs()
    bearing_error = (samples["bearing"] - samples["true_bearing"]).abs()
    # Firm ground reads the cap and is easy, so report the rest on its own too.
    uncapped = samples["true_bearing"] < BEARING_CAP - 1
    covered = bearing_error <= NINETY_PERCENT * samples["bearing_std"] + 1
    relative = bearing_error / np.maximum(samples["true_bearing"], STANDING_LOAD)
    return {
        "samples": len(samples),
        "depth_error": depth_error.mean(),
        "depth_coverage": (depth_error <= NINETY_PERCENT * samples["depth_std"]).mean(),
        "bearing_error": relative.mean(),
        "bearing_coverage": covered.mean(),
        "uncapped_bearing_error": relative[uncapped].mean(),
        "uncapped_bearing_coverage": covered[uncapped].mean(),
        "unsafe_read_as_safe": (samples["hazard"][samples["unsafe"]] < 0.5).mean(),
        "safe_read_as_unsafe": (samples["hazard"][~samples["unsafe"]] >= 0.5).mean(),
    }
