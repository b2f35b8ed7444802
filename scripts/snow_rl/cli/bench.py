"""Measure speed."""

import argparse
import json
from typing import Any

from snow_rl.cli.arguments import add_command


def _bench(options: argparse.Namespace) -> None:
    from snow_rl import bench

    report = bench.measure_all(options.environments)
    print(json.dumps(report) if options.json else bench.format_report(report))


def add_commands(commands: Any) -> None:
    bench = add_command(commands, "bench", _bench, "measure simulation and training speed")
    bench.add_argument("--environments", metavar="N", type=int, nargs="+", default=[64, 256, 2560])
    bench.add_argument("--json", action="store_true", help="print one JSON object")
