"""The commands that read and write checkpoints."""

import argparse
from pathlib import Path
from typing import Any

from snow_rl.cli.arguments import CHECKPOINT, add_command
from snow_rl.errors import SnowError

COMMANDS = ("inspect", "expand", "verify", "export")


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
    from snow_rl.checkpoint import storage
    from snow_rl.deploy.export import export_policy

    export_policy(storage.load(options.checkpoint), options.output, options.overwrite)
    print(f"wrote {options.output}")


def add_commands(commands: Any) -> None:
    inspect = add_command(commands, "inspect", _inspect, "describe a checkpoint, and check that it is whole")
    expand = add_command(commands, "expand", _expand, "add inputs to a checkpoint without changing what it does")
    verify = add_command(commands, "verify", _verify, "prove that an expanded checkpoint behaves as its source does")
    export = add_command(commands, "export", _export, "write a checkpoint's actor as ONNX")
    for each in (inspect, export):
        each.add_argument("checkpoint", metavar="CKPT", help=CHECKPOINT)
    for each, default in ((expand, "the snow layout"), (verify, "what DST records, or else the tail")):
        each.add_argument("source", metavar="SRC", help=CHECKPOINT)
        each.add_argument("destination", metavar="DST", type=Path, help="the expanded checkpoint's folder")
        insert = f"COUNT new channels before channel INDEX of SRC's observation KEY (default: {default})"
        each.add_argument("--insert", metavar="KEY:INDEX:COUNT", action="extend", nargs="+", default=[], help=insert)
    expand.add_argument("--statistics", type=Path, help="the new channels' mean and std (YAML), or samples (.npz)")
    verify.add_argument("--observations", type=Path, help="real observations in DST's layout (.npz), to probe too")
    export.add_argument("output", metavar="OUT.onnx", type=Path)
    for each in (expand, export):
        each.add_argument("--overwrite", action="store_true", help="replace an existing destination")
