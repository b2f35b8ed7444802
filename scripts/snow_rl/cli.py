"""The snow-rl command. Each subcommand imports what it needs, so that --help is instant."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from snow_rl.errors import SnowError
from snow_rl.resources import ROOT

CHECKPOINT = "a Brax PPO step folder, a folder of steps, an ONNX actor, or `reference`"


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _run(arguments: Sequence[str]) -> NoReturn:
    def shipped(argument: str) -> str:
        flag, equals, value = argument.rpartition("=") if argument.startswith("--configfile") else ("", "", argument)
        is_shipped = value.startswith("configs/") and not Path(value).exists() and (ROOT / value).is_file()
        is_shipped |= value.startswith("profiles/") and not Path(value).exists() and (ROOT / value).is_dir()
        return f"{flag}{equals}{ROOT / value}" if is_shipped else argument

    command = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile"), *map(shipped, arguments)]
    os.execv(sys.executable, command)


def _inspect(options: argparse.Namespace) -> None:
    from snow_rl.checkpoint import describe, storage

    print(describe.describe(storage.load(options.checkpoint)))


def _expand(options: argparse.Namespace) -> None:
    from snow_rl.checkpoint import storage
    from snow_rl.warmstart import Insertion, expand_checkpoint, statistics

    given = statistics.read_statistics(options.statistics) if options.statistics else None
    source = storage.load(options.source)
    if storage.locate(options.source).resolve().is_relative_to(options.destination.resolve()):
        raise SnowError(f"{options.destination} holds the source, which verify needs; choose another destination")
    expanded = expand_checkpoint(source, [Insertion.parse(text) for text in options.insert], given)
    storage.save(expanded, options.destination, options.overwrite)
    print(f"wrote {options.destination}: inputs {source.observation_size} -> {expanded.observation_size}")


def _verify(options: argparse.Namespace) -> None:
    from snow_rl.checkpoint import storage
    from snow_rl.warmstart import Insertion, statistics, verify_checkpoints

    insertions = [Insertion.parse(text) for text in options.insert]
    observations = statistics.read_samples(options.observations) if options.observations else None
    print(verify_checkpoints(storage.load(options.source), storage.load(options.destination), insertions, observations))


def _export(options: argparse.Namespace) -> None:
    from snow_rl.checkpoint import export, storage

    export.export(storage.load(options.checkpoint), options.output, options.overwrite)
    print(f"wrote {options.output}")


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

    backend, checkpoint = choose_backend(config.backend, config.device), storage.load(options.checkpoint)
    storage.require_finite(checkpoint)
    from snow_rl.evaluation import benchmark, stock

    count, seed = config.evaluation.episodes, config.evaluation.seed
    if options.terrain == STOCK_TASK:
        episodes = stock.stock_episodes(checkpoint, count, seed, backend)
    else:
        episodes = benchmark.Benchmark(checkpoint, backend).episodes(config.all_terrains[options.terrain], count, seed)
    result = {"terrain": options.terrain, "episodes": count, "seed": seed, "backend": backend}
    result |= json.loads(episodes.drop(columns="episode").astype(float).mean().to_json(double_precision=4))
    print(json.dumps(result) if options.json else "\n".join(f"{name:<18}{value}" for name, value in result.items()))


def _figures(options: argparse.Namespace) -> None:
    from snow_rl.figures import draw_all

    draw_all(options.tables, options.output)


def _bench(options: argparse.Namespace) -> None:
    from snow_rl import bench

    report = bench.measure_all(options.environments)
    print(json.dumps(report) if options.json else bench.format_report(report))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="snow-rl", description="Teach the Unitree G1 to walk on snow.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("run", help="run the workflow here; takes snakemake's arguments")

    def command(action: object, name: str, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(action=action)
        return subparser

    inspect = command(_inspect, "inspect", "describe a checkpoint, and check that it is whole")
    expand = command(_expand, "expand", "add inputs to a checkpoint without changing what it does")
    verify = command(_verify, "verify", "prove that an expanded checkpoint behaves as its source does")
    export = command(_export, "export", "write a checkpoint's actor as ONNX")
    evaluate = command(_evaluate, "evaluate", "score a G1 policy on one terrain")
    figures = command(_figures, "figures", "draw the figures from a folder of tables")
    bench = command(_bench, "bench", "measure simulation and training speed")

    for each in (inspect, export, evaluate):
        each.add_argument("checkpoint", metavar="CKPT", help=CHECKPOINT)
    for each, default in ((expand, "the snow layout"), (verify, "what DST records, or else the tail")):
        each.add_argument("source", metavar="SRC", help=CHECKPOINT)
        each.add_argument("destination", metavar="DST", type=_path, help="the expanded checkpoint's folder")
        insert = f"COUNT new channels before channel INDEX of SRC's observation KEY (default: {default})"
        each.add_argument("--insert", metavar="KEY:INDEX:COUNT", action="extend", nargs="+", default=[], help=insert)
    expand.add_argument("--statistics", type=_path, help="the new channels' mean and std (YAML), or samples (.npz)")
    verify.add_argument("--observations", type=_path, help="real observations in DST's layout (.npz), to probe too")
    export.add_argument("output", metavar="OUT.onnx", type=_path)
    for each in (expand, export):
        each.add_argument("--overwrite", action="store_true", help="replace an existing destination")
    evaluate.add_argument("--terrain", required=True, help="a terrain, or `stock` for the return on Playground's task")
    evaluate.add_argument("--episodes", metavar="N", help="default: 128")
    evaluate.add_argument("--seed", metavar="S", help="default: 0")
    evaluate.add_argument("--backend", choices=["auto", "native", "mjx", "warp"])
    evaluate.add_argument("--device", choices=["auto", "cpu", "gpu"])
    evaluate.add_argument("--configfile", action="append", default=[], help="a config that defines your terrain")
    figures.add_argument("tables", metavar="TABLES", type=_path)
    figures.add_argument("output", metavar="OUT", type=_path)
    bench.add_argument("--environments", metavar="N", type=int, nargs="+", default=[64, 256, 2560])
    for each in (evaluate, bench):
        each.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    if arguments[:1] == ["run"]:
        _run(arguments[1:])
    options = _parser().parse_args(arguments)
    try:
        options.action(options)
    except (SnowError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
