"""Checks made along real walks on held-out ground: the sensors against the truth, and effort against depth."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from snow_rl.checkpoint.model import Checkpoint
from snow_rl.config.terrain import BENCHMARK, Terrain
from snow_rl.config.training import CONTROL_PERIOD
from snow_rl.evaluation import benchmark
from snow_rl.evaluation.play import episode_keys, g1_policy, play
from snow_rl.sensing import belief, perception
from snow_rl.snow.constants import BEARING_CAP, BODY_WEIGHT
from snow_rl.snow.terrain import Ground
from snow_rl.tasks.interface import State
from snow_rl.tasks.snow import STANDING_LOAD, commanded_velocity

DEPTHS = np.linspace(0, 0.5, 11)
NINETY_PERCENT = 1.645  # stds
MAPPED_AFTER = 50  # steps; the first footholds lie on ground that the radar never passed over
# The benchmark's snow has one density and strength, which would flatter the estimator.
SENSED_TERRAINS = {name: terrain for name, terrain in BENCHMARK.items() if terrain.depth} | {
    "varied": Terrain(depth=0.25, density_variation=0.3, strength_variation=0.5)
}


def _record_beliefs(state: State) -> dict[str, jax.Array]:
    """Truth and belief by foot: under it, and then at its three footholds."""
    snow = state.info["snow"]
    footholds = perception.footholds(snow.touch, commanded_velocity(state.data, state.info["command"]))
    believed = belief.believe(state.memory.belief_map, jnp.concatenate([snow.touch.position[:, None], footholds], 1))
    bearing = believed.bearing(snow.touch.log_modulus[:, None], jnp.sqrt(snow.touch.log_modulus_variance)[:, None])
    truth = jax.tree.map(lambda a, b: jnp.hstack([a[:, None], b]), snow.feet.under, snow.ground.column(footholds))
    standing = snow.feet.spike_force.sum(axis=1, keepdims=True) > STANDING_LOAD
    return {
        # A foot in the air has a foothold ahead to choose, and one on the ground has snow under it.
        "in_use": jnp.hstack([standing, jnp.broadcast_to(~standing, footholds.shape[:2])]),
        "true_depth": truth.depth,
        "depth": believed.depth,
        "depth_std": believed.std[..., 0],
        "true_bearing": truth.bearing,
        "bearing": bearing.mean,
        "bearing_std": bearing.std,
        "unsafe": (truth.bearing < BODY_WEIGHT) | truth.icy,
        "hazard": perception.hazard(believed, bearing),
    }


class Walks:
    def __init__(self, checkpoint: Checkpoint, backend: str, episodes: int, seed: int) -> None:
        policy, task = g1_policy(checkpoint), benchmark.benchmark_task(backend)
        keys = episode_keys(seed, episodes)

        def record(state: State) -> dict[str, Any]:
            return benchmark.record_gait(state) | {"beliefs": _record_beliefs(state)}

        @jax.jit
        def walk(ground: Ground) -> tuple[dict[str, jax.Array], dict[str, jax.Array]]:
            states = jax.vmap(lambda key: benchmark.held_out_start(task, key, ground))(keys)
            steps = play(task, policy, states, benchmark.STEPS, record)
            return steps.pop("beliefs"), benchmark.episode_scores(steps)

        self._walk = lambda terrain: jax.device_get(walk(Ground.of(terrain)))

    def sensing(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Errors by terrain and place, and the belief at the left foot's middle foothold along episode 0."""
        samples, traces = [], []
        for name, terrain in SENSED_TERRAINS.items():
            beliefs, scores = self._walk(terrain)
            walked = round(scores["seconds"][0] / CONTROL_PERIOD)
            trace = pd.DataFrame({key: values[:walked, 0, 0, 2] for key, values in beliefs.items()})
            traces.append(
                trace.drop(columns="in_use").assign(terrain=name, time=np.arange(walked) * CONTROL_PERIOD)[::2]
            )
            for place, columns in (("underfoot", slice(0, 1)), ("ahead", slice(1, None))):
                table = pd.DataFrame(
                    {key: values[MAPPED_AFTER:, ..., columns].ravel() for key, values in beliefs.items()}
                )
                samples.append(table[table["in_use"]].assign(terrain=name, place=place))
        both = pd.concat(samples)
        both = pd.concat([both, both.assign(terrain="all")])
        rows = [
            {"terrain": t, "place": p, **_errors(group)}
            for (t, p), group in both.groupby(["terrain", "place"], sort=False)
        ]
        return pd.DataFrame(rows, columns=["terrain", "place", *_errors(both)]), pd.concat(traces)

    def by_depth(self) -> pd.DataFrame:
        tables = [pd.DataFrame(self._walk(Terrain(depth=depth))[1]).assign(depth=depth) for depth in DEPTHS]
        return pd.concat(tables).rename_axis("episode").reset_index()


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
