"""Score policies on terrains."""

import argparse
import json
from pathlib import Path
from typing import Any

from snow_rl.cli import arguments
from snow_rl.errors import SnowError
from snow_rl.files import refuse_to_write, staged

SHOWN = "checkpoint", "terrain", "trim"  # beside the scores, in a table of several results
FORMULA_STARTS = "=", "+", "-", "@"  # a spreadsheet would run a cell that starts with one


def _evaluate(options: argparse.Namespace) -> None:
    from snow_rl.config.load import load_config
    from snow_rl.config.lookup import find_trial

    given = {name: value for name, value in vars(options).items() if value is not None}
    overrides: dict[str, object] = {name: given[name] for name in ("backend", "device") if name in given}
    overrides["evaluation"] = {name: given[name] for name in ("episodes", "seed") if name in given}
    config = load_config(options.configfile, overrides)
    if not options.terrain and options.course != "crossing":
        raise SnowError("name one or more terrains with --terrain")
    terrains = {}
    for name in options.terrain or ["glacier"]:
        course, terrains[name] = find_trial(options.course, name, config)
    if options.csv:
        refuse_to_write(options.csv, options.overwrite)

    import pandas as pd

    from snow_rl.evaluation.opening import open_actor
    from snow_rl.evaluation.request import Scorer
    from snow_rl.physics import choose_backend

    backend, count, seed = (
        choose_backend(config.backend, config.device),
        config.evaluation.episodes,
        config.evaluation.seed,
    )
    actors = {path: open_actor(path, options.activation, options.assume_layout) for path in options.checkpoints}
    results, tables = [], []
    for path, actor in actors.items():
        scorer = Scorer(actor, course, backend, options.trim)
        for name, terrain in terrains.items():
            labels, found = (
                {"checkpoint": path, "course": options.course, "terrain": name},
                scorer.on(terrain, count, seed),
            )
            results.append(
                labels | {"episodes": count, "seed": seed, "backend": backend} | scorer.conditions | found.scores
            )
            labels = {key: f"./{text}" if text.startswith(FORMULA_STARTS) else text for key, text in labels.items()}
            tables.append(found.episodes.assign(**labels)[[*labels, *found.episodes]])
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
        {name: with_interval(each, name) for name in each if name in SHOWN or f"{name}_low" in each} for each in results
    ]
    return tabulate(rows, headers="keys", disable_numparse=True)


def add_commands(commands: Any) -> None:
    evaluate = arguments.add_command(commands, "evaluate", _evaluate, "score G1 policies on terrains")
    evaluate.add_argument("checkpoints", metavar="CKPT", nargs="+", help=arguments.CHECKPOINT)
    terrains = "terrains, CAAML pits, or `stock` for the return on Playground's task"
    evaluate.add_argument("--terrain", metavar="NAME", nargs="+", action="extend", help=terrains)
    evaluate.add_argument("--course", default="straight", help="straight (the default), joystick, crossing or your own")
    evaluate.add_argument("--episodes", metavar="N", help="default: 128")
    evaluate.add_argument("--seed", metavar="S", help="default: 0")
    evaluate.add_argument("--backend", choices=["auto", "native", "mjx", "warp"])
    evaluate.add_argument("--device", choices=["auto", "cpu", "gpu"])
    evaluate.add_argument("--json", action="store_true", help="print a JSON object for each checkpoint and terrain")
    evaluate.add_argument("--csv", metavar="FILE", type=Path, help="also write every episode")
    trim = "steer by the estimated motion, on the real robot (default: if the policy records that it does)"
    evaluate.add_argument("--trim", action=argparse.BooleanOptionalAction, help=trim)
    arguments.add_configfile(evaluate)
    arguments.add_overwrite(evaluate)
    arguments.add_activation(evaluate)
    arguments.add_assume_layout(evaluate)
