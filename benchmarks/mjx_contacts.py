"""How far MJX's contacts move the snow inputs and the scores from native MuJoCo's.

MJX keeps only those corners of a sole that are within 1 mm of the deepest.

uv run python benchmarks/mjx_contacts.py [CHECKPOINT]
"""

import sys

import jax
import numpy as np
import pandas as pd
from snow_rl.checkpoint import storage
from snow_rl.config.terrain import BENCHMARK
from snow_rl.config.training import CONTROL_PERIOD
from snow_rl.evaluation import benchmark
from snow_rl.evaluation.play import episode_keys, g1_policy
from snow_rl.physics import choose_backend
from snow_rl.robot.observation import ACTOR_KEY, STOCK_SIZES
from snow_rl.snow import firm, rig
from snow_rl.snow.terrain import Ground
from snow_rl.tasks.interface import State

TERRAINS, EPISODES = ("deep", "ice", "crust"), 24
SKIN = 1e-3
COMPARED_EVERY = 20  # steps


def stance(state: State) -> dict[str, jax.Array]:
    depths = -firm.Plane.of(state.data).clearances(state.info["snow"].feet.sole.points(rig.CORNERS))
    touching = depths > 0
    lost = touching & (depths < depths.max(axis=1, keepdims=True) - SKIN)
    return {"stances": touching.any(axis=1).sum(), "losing_a_corner": lost.any(axis=1).sum()}


def main(checkpoint: str = "reference-snow") -> None:
    choose_backend("mjx")
    policy = jax.jit(g1_policy(storage.load(checkpoint)))
    tasks = {name: benchmark.benchmark_task(name) for name in ("native", "mjx")}
    step = {name: jax.jit(jax.vmap(task.step)) for name, task in tasks.items()}
    names = np.repeat(TERRAINS, EPISODES)
    grounds = Ground.stacked([BENCHMARK[name] for name in names])
    reset = jax.jit(jax.vmap(lambda key, ground: benchmark.held_out_start(tasks["native"], key, ground)))
    start = jax.device_get(reset(np.tile(episode_keys(0, EPISODES), (len(TERRAINS), 1)), grounds))
    record = jax.jit(jax.vmap(lambda state: benchmark.record_gait(state) | stance(state)))

    scores, input_errors, force_errors = [], [], []
    for backend in tasks:
        states, running, rows = start, np.ones(len(names), bool), []
        for index in range(benchmark.STEPS):
            action = policy(states.obs[ACTOR_KEY])
            before, states = states, jax.device_get(step[backend](states, action))
            if backend == "native" and index % COMPARED_EVERY == COMPARED_EVERY - 1:
                other = jax.device_get(step["mjx"](before, action))
                input_errors.append((other.obs[ACTOR_KEY] - states.obs[ACTOR_KEY])[running, STOCK_SIZES[ACTOR_KEY] :])
                force_errors.append(
                    (other.info["snow"].feet.spike_force - states.info["snow"].feet.spike_force)[running]
                )
            rows.append(pd.DataFrame(jax.device_get(record(states))).assign(terrain=names)[running])
            running = running & ~states.done
        steps = pd.concat(rows).groupby("terrain")
        table = steps[["speed"]].mean().assign(upright=pd.Series(running).groupby(names).mean())
        table["distance"] = steps["speed"].sum() * CONTROL_PERIOD / EPISODES
        table["losing_a_corner"] = steps["losing_a_corner"].sum() / steps["stances"].sum()
        scores.append(table)
        if backend == "native":
            inputs, forces = np.concatenate(input_errors), np.concatenate(force_errors)
            by_channel = np.sqrt(np.square(inputs).mean(axis=0))
            print(f"One step from the same state, RMS of {len(inputs)} steps:")
            print(f"  a spike's force {forces.std():.1f} N, and a foot's load {forces.sum(axis=-1).std():.1f} N")
            print(f"  the median input {np.median(by_channel):.3f} scales, and the worst {by_channel.max():.3f}")
    print(pd.concat(scores, keys=list(tasks)).round(3))


if __name__ == "__main__":
    main(*sys.argv[1:])
