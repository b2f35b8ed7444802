"""`--config` and `--configfile` as they were typed. Snakemake keeps only the last of each, and guesses at numbers."""

import argparse
from collections.abc import Sequence
from typing import NamedTuple

from snow_rl.errors import SnowError


class ConfigArguments(NamedTuple):
    files: list[str]
    entries: list[str]
    others: list[str]


def split(arguments: Sequence[str]) -> ConfigArguments:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", action="extend", default=[])
    parser.add_argument("--config", "-C", nargs="*", action="extend", default=[])
    try:
        options, others = parser.parse_known_args(arguments)
    except argparse.ArgumentError as error:
        raise SnowError(str(error)) from None
    return ConfigArguments(options.configfile, options.config, others)
