"""The commands that run the workflow and look after its store."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from snow_rl.cli.arguments import add_command
from snow_rl.resources import ROOT

CLEAN_CONFIGS = Path(".snakemake/snow_rl/configs")


def run(arguments: Sequence[str]) -> NoReturn:
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *snakemake_arguments(arguments)])


def snakemake_arguments(arguments: Sequence[str]) -> list[str]:
    """The config is read here first, and handed on in a form that Snakemake's own parser cannot trip over."""
    import yaml

    from snow_rl.config.load import parse_overrides, read_layers
    from snow_rl.config.schema import Config
    from snow_rl.config.values import unknown
    from snow_rl.errors import SnowError
    from snow_rl.files import json_digest
    from snow_rl.workflow.arguments import split

    files, entries, others = split(arguments)
    config = []
    if overrides := parse_overrides(entries):
        for key in overrides:
            if key not in Config.model_fields:
                raise SnowError(f"--config: {unknown('key', key, Config.model_fields)}")
        config += ["--config", *(f"{key}={_quoted(value)}" for key, value in overrides.items())]
    if files:
        text = yaml.safe_dump(read_layers(map(_shipped, files)), sort_keys=False, default_flow_style=None)
        clean = CLEAN_CONFIGS / f"{json_digest(text)[:16]}.yaml"
        clean.parent.mkdir(parents=True, exist_ok=True)
        clean.write_text(text, encoding="utf-8")
        config += ["--configfile", str(clean)]
    return [*config, "--snakefile", str(ROOT / "Snakefile"), *map(_shipped, others)]


def _quoted(value: Any) -> str:
    """Snakemake hands this to a cluster's shell between single quotes, so it must hold none."""
    return json.dumps(value, ensure_ascii=False).replace("'", r"\u0027")


def _shipped(argument: str) -> str:
    """A shipped config or profile, where this folder has none of that name."""
    is_shipped = argument.startswith(("configs/", "profiles/")) and (ROOT / argument).exists()
    return str(ROOT / argument) if is_shipped and not Path(argument).exists() else argument


def _cache(options: argparse.Namespace) -> None:
    from snow_rl.workflow import cache

    print(cache.prune() if options.prune else cache.listing())


def add_commands(commands: Any) -> None:
    commands.add_parser("run", help="run the workflow here; takes snakemake's arguments")
    cache = add_command(
        commands, "cache", _cache, "list the stored jobs, their sizes and the experiments that use them"
    )
    cache.add_argument("--prune", action="store_true", help="delete the jobs that none uses, trained ones included")
