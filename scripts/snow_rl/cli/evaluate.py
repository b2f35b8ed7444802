"""Score policies on terrains."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snow_rl.cli.arguments import CHECKPOINT, add_activation, add_assume_layout, add_command
from snow_rl.errors import SnowError
from snow_rl.files import refuse_existing, staged

if TYPE_CHECKING:
    import pandas as pd

    from snow_rl.checkpoint.model import Checkpoint
    from snow_rl.config.schema import Config

FORMULA_STARTS = "=", "+", "-", "@"  # a spreadsheet would run a cell that starts with one


def _config(options: argparse.Namespace) -> "Config":
    from snow_rl.config.course import STRAIGHT
    from snow_rl.config.load import load_config
    from snow_rl.config.schema import STOCK_TASK
    from snow_rl.config.values import unknown

    given = {name: value for name, value in vars(options).items() if value is not None}
    overrides: dict[str, object] = {name: given[name] for name in ("backend", "device") if name in given}
    overrides["evaluation"] = {name: given[name] for name in ("episodes", "seed") if name in given}
    config = load_config(options.configfile, overrides)
    for terrain in options.terrain:
        if terrain not in (names := [*config.all_terrains, STOCK_TASK]):
            raise SnowError(unknown("terrain", terrain, names))
    if options.course not in (names := [STRAIGHT, *config.all_courses]):
        raise SnowError(unknown("course", options.course, names))
    if STOCK_TASK in options.terrain and options.course != STRAIGHT:
        raise SnowError(f"`{STOCK_TASK}` is a task with commands of its own; for a course, use the terrain `flat`")
    return config


def _checkpoint(path: str, options: argparse.Namespace) -> "Checkpoint":
    from snow_rl.checkpoint import storage
    from snow_rl.evaluation.play import require_g1
    from snow_rl.sensing import identity, layout

    checkpoint = storage.load(path, options.activation)
    storage.require_finite(checkpoint)
    identity.require_layout(checkpoint, options.assume_layout)
    require_g1(checkpoint, layout.STOCK_SIZES, layout.SNOW_SIZES)
    return checkpoint


def _scorer(checkpoint: "Checkpoint", config: "Config", course: str, backend: str) -> Callable[[str], "pd.DataFrame"]:
    from snow_rl.config.course import STRAIGHT
    from snow_rl.config.schema import STOCK_TASK
    from snow_rl.evaluation import benchmark, courses, stock

    count, seed = config.evaluation.episodes, config.evaluation.seed
    is_straight = course == STRAIGHT
    walker = (
        benchmark.Benchmark(checkpoint, backend)
        if is_straight
        else courses.Trial(checkpoint, config.all_courses[course], backend)
    )

    def episodes(terrain: str) -> "pd.DataFrame":
        if terrain == STOCK_TASK:
            return stock.stock_episodes(checkpoint, count, seed, backend)
        return walker.episodes(config.all_terrains[terrain], count, seed)

    return episodes


def _evaluate(options: argparse.Namespace) -> None:
    config = _config(options)
    if options.csv and options.csv.is_dir():
        raise SnowError(f"{options.csv} is a folder; --csv names a file")
    if options.csv and not options.overwrite:
        refuse_existing(options.csv)

    import pandas as pd

    from snow_rl.evaluation.statistics import with_intervals
    from snow_rl.physics import choose_backend

    backend = choose_backend(config.backend, config.device)
    checkpoints = {path: _checkpoint(path, options) for path in options.checkpoints}
    conditions = {"episodes": config.evaluation.episodes, "seed": config.evaluation.seed, "backend": backend}
    results, tables = [], []
    for path, checkpoint in checkpoints.items():
        episodes_on = _scorer(checkpoint, config, options.course, backend)
        for terrain in dict.fromkeys(options.terrain):
            labels, episodes = {"checkpoint": path, "course": options.course, "terrain": terrain}, episodes_on(terrain)
            results.append(labels | conditions | json.loads(with_intervals(episodes).to_json(double_precision=4)))
            labels["checkpoint"] = f"./{path}" if path.startswith(FORMULA_STARTS) else path
            tables.append(episodes.assign(**labels)[[*labels, *episodes]])
            if options.json:
                print(json.dumps(results[-1]), flush=True)
    if not options.json:
        print(_as_text(results))
    if options.csv:
        with staged(options.csv, options.overwrite) as draft:
            pd.concat(tables).to_csv(draft, index=False, float_format="%.5g")


def _as_text(results: list[dict[str, Any]]) -> str:
    """One result has a line a figure. Several have a row each, of the scores with their intervals."""
    from tabulate import tabulate

    def with_interval(result: dict[str, Any], name: str) -> str:
        low, high = result.get(f"{name}_low"), result.get(f"{name}_high")
        return str(result[name]) if low is None else f"{result[name]} ({low} to {high})"

    if len(results) == 1:
        names = [name for name in results[0] if not name.endswith(("_low", "_high"))]
        return "\n".join(f"{name:<18}{with_interval(results[0], name)}" for name in names)
    rows = [
        {name: with_interval(each, name) for name in each if name in ("checkpoint", "terrain") or f"{name}_low" in each}
        for each in results
    ]
    return tabulate(rows, headers="keys", disable_numparse=True)


def add_commands(commands: Any) -> None:
    evaluate = add_command(commands, "evaluate", _evaluate, "score G1 policies on terrains")
    evaluate.add_argument("checkpoints", metavar="CKPT", nargs="+", help=CHECKPOINT)
    terrains = "terrains, or `stock` for the return on Playground's task"
    evaluate.add_argument("--terrain", metavar="NAME", required=True, nargs="+", action="extend", help=terrains)
    evaluate.add_argument("--course", default="straight", help="straight (the default), joystick, or one of your own")
    evaluate.add_argument("--episodes", metavar="N", help="default: 128")
    evaluate.add_argument("--seed", metavar="S", help="default: 0")
    evaluate.add_argument("--backend", choices=["auto", "native", "mjx", "warp"])
    evaluate.add_argument("--device", choices=["auto", "cpu", "gpu"])
    evaluate.add_argument("--configfile", action="append", default=[], help="a config with your terrains and courses")
    evaluate.add_argument("--json", action="store_true", help="print a JSON object for each checkpoint and terrain")
    evaluate.add_argument("--csv", metavar="FILE", type=Path, help="also write every episode")
    evaluate.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    add_activation(evaluate)
    add_assume_layout(evaluate)
