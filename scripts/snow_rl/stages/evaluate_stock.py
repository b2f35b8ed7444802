"""Score the baseline on Playground's unmodified task."""

from snow_rl.checkpoint import storage
from snow_rl.evaluation.stock import stock_episodes
from snow_rl.stages import Context


def run(context: Context) -> None:
    policy, settings = storage.load(context.inputs["policy"]), context.settings
    context.write_tables(stock=stock_episodes(policy, settings["episodes"], settings["seed"], context.backend))
