"""The snow-rl command. Each subcommand imports what it needs, so that --help is instant."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from snow_rl.cli import bench, evaluate, figures, play, surgery, terrain, workflow
from snow_rl.errors import SnowError
from snow_rl.hardware import collect_garbage_seldom
from snow_rl.platforms import require_posix
from snow_rl.resources import user_path


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="snow-rl", description="Teach the Unitree G1 to walk on snow.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for group in (workflow, surgery, evaluate, play, terrain, bench, figures):
        group.add_commands(commands)
    options = parser.parse_args(arguments)
    for name, value in vars(options).items():
        if isinstance(value, Path):
            setattr(options, name, user_path(value))
    return options


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    collect_garbage_seldom()
    try:
        if arguments and arguments[0] not in ("-h", "--help", *surgery.COMMANDS):
            require_posix(f"snow-rl {arguments[0]}")
        if arguments[:1] == ["run"]:
            workflow.run(arguments[1:])
        options = _parse(arguments)
        options.action(options)
    except (SnowError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
