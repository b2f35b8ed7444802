"""The command that redraws figures."""

import argparse
from pathlib import Path
from typing import Any

from snow_rl.cli.arguments import add_command


def _figures(options: argparse.Namespace) -> None:
    from snow_rl.figures import draw_all, report

    draw_all(options.tables, options.output)
    print(f"wrote {options.output / report.NAME}")


def add_commands(commands: Any) -> None:
    figures = add_command(commands, "figures", _figures, "draw the figures from a folder of tables")
    figures.add_argument("tables", metavar="TABLES", type=Path, help="such as results/default/tables")
    figures.add_argument("output", metavar="OUT", type=Path, help="only figures drawn there before are replaced")
