"""The commands that run a simulator."""

import argparse
import json
from typing import Any

from snow_rl.cli.arguments import CHECKPOINT, add_activation, add_assume_layout, add_command
from snow_rl.errors import SnowError


def _evaluate(options: argparse.Namespace) -> None:
    from snow_rl.config.load import load_config
    from snow_rl.config.schema import STOCK_TASK
    from snow_rl.config.values import unknown

    given = {name: value for name, value in vars(options).items() if value is not None}
    overrides: dict[str, object] = {name: given[name] for name in ("backend", "device") if name in given}
    overrides["evaluation"] = {name: given[name] for name in ("episodes", "seed") if name in given}
    config = load_config(options.configfile, overrides)
    if options.terrain not in (names := [*config.all_terrains, STOCK_TASK]):
        raise SnowError(unknown("terrain", options.terrain, names))

    from snow_rl.checkpoint import storage
    from snow_rl.physics import choose_backend
    from snow_rl.sensing.identity import require_layout

    backend = choose_backend(config.backend, config.device)
    checkpoint = storage.load(options.checkpoint, options.activation)
    storage.require_finite(checkpoint)
    require_layout(checkpoint, options.assume_layout)
    from snow_rl.evaluation import benchmark, stock

    count, seed = config.evaluation.episodes, config.evaluation.seed
    if options.terrain == STOCK_TASK:
        episodes = stock.stock_episodes(checkpoint, count, seed, backend)
    else:
        episodes = benchmark.Benchmark(checkpoint, backend).episodes(config.all_terrains[options.terrain], count, seed)
    result = {"terrain": options.terrain, "episodes": count, "seed": seed, "backend": backend}
    result |= json.loads(episodes.drop(columns="episode").astype(float).mean().to_json(double_precision=4))
    print(json.dumps(result) if options.json else "\n".join(f"{name:<18}{value}" for name, value in result.items()))


def _bench(options: argparse.Namespace) -> None:
    from snow_rl import bench

    report = bench.measure_all(options.environments)
    print(json.dumps(report) if options.json else bench.format_report(report))


def add_commands(commands: Any) -> None:
    evaluate = add_command(commands, "evaluate", _evaluate, "score a G1 policy on one terrain")
    evaluate.add_argument("checkpoint", metavar="CKPT", help=CHECKPOINT)
    evaluate.add_argument("--terrain", required=True, help="a terrain, or `stock` for the return on Playground's task")
    evaluate.add_argument("--episodes", metavar="N", help="default: 128")
    evaluate.add_argument("--seed", metavar="S", help="default: 0")
    evaluate.add_argument("--backend", choices=["auto", "native", "mjx", "warp"])
    evaluate.add_argument("--device", choices=["auto", "cpu", "gpu"])
    evaluate.add_argument("--configfile", action="append", default=[], help="a config that defines your terrain")
    add_activation(evaluate)
    add_assume_layout(evaluate)
    bench = add_command(commands, "bench", _bench, "measure simulation and training speed")
    bench.add_argument("--environments", metavar="N", type=int, nargs="+", default=[64, 256, 2560])
    for each in (evaluate, bench):
        each.add_argument("--json", action="store_true", help="print one JSON object")
