"""The commands that work on tables."""

import argparse
from pathlib import Path
from typing import Any

from snow_rl.cli.arguments import add_command
from snow_rl.resources import user_path


def _figures(options: argparse.Namespace) -> None:
    from snow_rl.figures import draw_all, report

    draw_all(options.tables, options.output)
    print(f"wrote {options.output / report.NAME}")


def _merge(options: argparse.Namespace) -> None:
    from snow_rl.figures.merge import merge

    merge([user_path(folder) for folder in options.tables], options.output)
    print(f"wrote {options.output}")


def add_commands(commands: Any) -> None:
    figures = add_command(commands, "figures", _figures, "draw the figures from a folder of tables")
    figures.add_argument("tables", metavar="TABLES", type=Path, help="such as results/default/tables")
    figures.add_argument("output", metavar="OUT", type=Path, help="only figures drawn there before are replaced")

    merge = add_command(commands, "merge", _merge, "join the tables of replicates that ran apart")
    merge.add_argument("tables", metavar="TABLES", nargs="+", type=Path, help="folders with different replicates")
    merge.add_argument("output", metavar="OUT", type=Path, help="a new folder")
