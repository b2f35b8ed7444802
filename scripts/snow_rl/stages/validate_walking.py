"""Sensor accuracy, gait against depth and, if asked for, agreement between simulators."""

import pandas as pd

from snow_rl.checkpoint import storage
from snow_rl.config.terrain import BENCHMARK
from snow_rl.evaluation.benchmark import RULES, Benchmark
from snow_rl.evaluation.walking import Walks
from snow_rl.stages import Context

SIMULATORS = {"native": ("native", 0.002), "half_timestep": ("native", 0.001), "mjx": ("mjx", 0.002)}


def run(context: Context) -> None:
    policy, episodes, seed = (
        storage.load(context.inputs["policy"]),
        context.settings["episodes"],
        context.settings["seed"],
    )
    walks = Walks(policy, context.backend, episodes, seed)
    sensing, beliefs = walks.sensing()
    context.write_tables(sensing=sensing, beliefs=beliefs, depths=walks.by_depth())
    if context.settings["cross_checks"]:
        tables = []
        for simulator, (backend, timestep) in SIMULATORS.items():
            benchmark = Benchmark(policy, backend, RULES.model_copy(update={"timestep": timestep}))
            for name, terrain in BENCHMARK.items():
                tables.append(benchmark.episodes(terrain, episodes, seed).assign(simulator=simulator, terrain=name))
        context.write_tables(agreement=pd.concat(tables))
