"""The commands that run the workflow and look after its store."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from snow_rl.resources import ROOT


def run(arguments: Sequence[str]) -> NoReturn:
    def shipped(argument: str) -> str:
        flag, equals, value = argument.rpartition("=") if argument.startswith("--configfile") else ("", "", argument)
        is_shipped = value.startswith("configs/") and not Path(value).exists() and (ROOT / value).is_file()
        is_shipped |= value.startswith("profiles/") and not Path(value).exists() and (ROOT / value).is_dir()
        return f"{flag}{equals}{ROOT / value}" if is_shipped else argument

    command = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile"), *map(shipped, arguments)]
    os.execv(sys.executable, command)


def add_commands(commands: Any) -> None:
    commands.add_parser("run", help="run the workflow here; takes snakemake's arguments")
