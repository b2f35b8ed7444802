"""Score one policy on one terrain."""

from snow_rl.checkpoint import storage
from snow_rl.config.terrain import Terrain
from snow_rl.evaluation.benchmark import Benchmark
from snow_rl.stages import Context


def run(context: Context) -> None:
    settings = context.settings
    benchmark = Benchmark(storage.load(context.inputs["policy"]), context.backend)
    episodes = benchmark.episodes(Terrain(**settings["terrain"]), settings["episodes"], settings["seed"])
    context.write_tables(episodes=episodes)
