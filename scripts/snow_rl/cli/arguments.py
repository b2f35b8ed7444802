"""What the subcommands' parsers share."""

import argparse
from collections.abc import Callable
from typing import Any

CHECKPOINT = "a Brax PPO step or run folder, an ONNX, msgpack or safetensors file, or `reference[-snow|-blind]`"


def add_command(
    commands: Any, name: str, action: Callable[[argparse.Namespace], None], summary: str
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(action=action)
    return parser


def add_activation(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--activation", metavar="NAME", help="for a file that does not record it: swish, elu, ...")


def add_assume_layout(parser: argparse.ArgumentParser) -> None:
    summary = "vouch that a policy with no record of its 156 inputs reads snow-rl's channels, in their order and scales"
    parser.add_argument("--assume-layout", action="store_true", help=summary)


def add_configfile(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--configfile", action="append", default=[], help="a config with your terrains and courses")


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
