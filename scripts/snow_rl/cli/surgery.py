"""The commands that read and write checkpoints."""

import argparse
import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snow_rl.cli.arguments import CHECKPOINT, add_activation, add_assume_layout, add_command

if TYPE_CHECKING:
    from snow_rl.warmstart.expand import Insertion
    from snow_rl.warmstart.on_disk import Opened

COMMANDS = ("inspect", "expand", "verify", "export")


def _inspect(options: argparse.Namespace) -> None:
    from snow_rl.checkpoint.describe import describe_file

    print(describe_file(options.checkpoint, options.activation))


def _insertions(options: argparse.Namespace, source: Opened) -> tuple[list[Insertion], dict[str, int]]:
    """With the number of frames by key."""
    from snow_rl.warmstart import Insertion, frames

    given = [dataclasses.replace(each, key=source.key_for(each.key)) for each in map(Insertion.parse, options.insert)]
    sizes = source.policy.input_sizes
    counts = frames.parse_frames(options.frames, sizes, given)
    return frames.in_every_frame(given, counts, sizes), counts


def _expand(options: argparse.Namespace) -> None:
    from snow_rl.sensing import identity, widen
    from snow_rl.warmstart import frames, on_disk, statistics

    given = statistics.read_statistics(options.statistics) if options.statistics else {}
    source = on_disk.open_for_expansion(options.source, options.destination, options.activation)
    insertions, counts = _insertions(options, source)
    report = on_disk.write_expanded(
        source,
        options.destination,
        insertions or widen.snow_insertions(source.policy),
        frames.for_every_frame({source.key_for(key): each for key, each in given.items()}, counts),
        facts={} if insertions else identity.stamp(),
        overwrite=options.overwrite,
        current_brax=options.current_brax,
    )
    print(f"wrote {options.destination} from {source.path}", *report.growth(), sep="\n")


def _verify(options: argparse.Namespace) -> None:
    from snow_rl.warmstart import on_disk, statistics

    observations = statistics.read_samples(options.observations) if options.observations else None
    source, expanded = on_disk.open_pair(options.source, options.destination, options.activation)
    observations = observations and {source.key_for(key): rows for key, rows in observations.items()}
    print(on_disk.verify_pair(source, expanded, _insertions(options, source)[0], observations))


def _export(options: argparse.Namespace) -> None:
    from snow_rl.deploy.export import export_file

    export_file(options.checkpoint, options.output, options.overwrite, options.activation, options.assume_layout)
    print(f"wrote {options.output}")


def add_commands(commands: Any) -> None:
    inspect = add_command(commands, "inspect", _inspect, "describe a checkpoint, and check that it is whole")
    expand = add_command(commands, "expand", _expand, "add inputs to a checkpoint without changing what it does")
    verify = add_command(commands, "verify", _verify, "prove that an expanded checkpoint behaves as its source does")
    export = add_command(commands, "export", _export, "write a checkpoint's actor as ONNX")
    for each in (inspect, export):
        each.add_argument("checkpoint", metavar="CKPT", help=CHECKPOINT)
    destination = "a file with SRC's suffix, or else a Brax folder; for Playground's trainer, a step such as wider/0"
    frames = "the observation (or only KEY) stacks N frames: insert into each, with INDEX counted within a frame"
    for each, default in ((expand, "the snow layout"), (verify, "what DST records, or else the tail")):
        each.add_argument("source", metavar="SRC", help=CHECKPOINT)
        each.add_argument("destination", metavar="DST", type=Path, help=destination)
        insert = f"COUNT new channels before channel INDEX of SRC's observation KEY (default: {default})"
        each.add_argument("--insert", metavar="KEY:INDEX:COUNT", action="extend", nargs="+", default=[], help=insert)
        each.add_argument("--frames", metavar="[KEY:]N", action="append", default=[], help=frames)
    expand.add_argument(
        "--statistics", type=Path, help="the new channels' mean and std (YAML, JSON), or samples (.npz)"
    )
    expand.add_argument("--current-brax", action="store_true", help="write today's Brax form even if SRC's is older")
    verify.add_argument("--observations", type=Path, help="real observations in DST's layout (.npz), to probe too")
    export.add_argument("output", metavar="OUT.onnx", type=Path)
    add_assume_layout(export)
    for each in (inspect, expand, verify, export):
        add_activation(each)
    for each in (expand, export):
        each.add_argument("--overwrite", action="store_true", help="replace a destination that snow-rl wrote")
