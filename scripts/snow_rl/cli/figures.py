"""The command that redraws figures."""

import argparse
from pathlib import Path
from typing import Any

from snow_rl.cli.arguments import add_command


def _figures(options: argparse.Namespace) -> None:
    from snow_rl.figures import draw_all

    draw_all(options.tables, options.output)


def add_commands(commands: Any) -> None:
    figures = add_command(commands, "figures", _figures, "draw the figures from a folder of tables")
    figures.add_argument("tables", metavar="TABLES", type=Path)
    figures.add_argument("output", metavar="OUT", type=Path)
