"""What the subcommands' parsers share."""

import argparse
from collections.abc import Callable
from typing import Any

CHECKPOINT = "a Brax PPO step folder, a folder of steps, an ONNX actor, or `reference`"


def add_command(
    commands: Any, name: str, action: Callable[[argparse.Namespace], None], summary: str
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(action=action)
    return parser
