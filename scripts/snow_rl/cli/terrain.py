"""Describe terrains, pits and tables of depths."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snow_rl.cli.arguments import add_command, add_configfile, add_overwrite
from snow_rl.errors import SnowError
from snow_rl.files import refuse_to_write, staged

if TYPE_CHECKING:
    from snow_rl.config.terrain import Terrain

IMAGE_FORMATS = "png", "pdf", "svg"
MAX_DRAWN = 12


def _terrain(options: argparse.Namespace) -> None:
    if options.plot:
        refuse_to_write(options.plot, options.overwrite, IMAGE_FORMATS)
        if len(options.terrains) > MAX_DRAWN:
            raise SnowError(f"--plot draws at most {MAX_DRAWN} terrains")
    found = _readable(options)
    if found:
        _show(found, options)
    if failed := len(options.terrains) - len(found):
        raise SnowError(f"{failed} of {len(options.terrains)} could not be described")


def _readable(options: argparse.Namespace) -> list[tuple[str, Terrain]]:
    """One bad file does not cost the others their description."""
    from snow_rl.config.load import load_config
    from snow_rl.config.lookup import find_terrain

    known, found = load_config(options.configfile).all_terrains, []
    for name in options.terrains:
        try:
            found.append((name, find_terrain(name, known, is_only_described=True)))
        except SnowError as error:
            if len(options.terrains) == 1:
                raise
            print(f"error: {error}", file=sys.stderr)
    return found


def _show(found: list[tuple[str, Terrain]], options: argparse.Namespace) -> None:
    from snow_rl.physics.compiled import keep_compiled_programs
    from snow_rl.snow.sounding import sound

    keep_compiled_programs()
    names, terrains = zip(*found, strict=True)
    soundings = sound(terrains)
    described = [{"terrain": name} | each.as_json() for name, each in zip(names, soundings, strict=True)]
    print("\n".join(map(json.dumps, described)) if options.json else "\n\n".join(map(_as_text, described)))
    if options.plot:
        from snow_rl.figures.soundings import draw

        with staged(options.plot, options.overwrite) as draft:
            draw(dict(zip(names, soundings, strict=True)), draft, options.plot.suffix[1:].lower())


def _as_text(described: dict[str, Any]) -> str:
    from tabulate import tabulate

    depth, person, g1 = (f"{100 * described[key]:.1f} cm" for key in ("depth", "boot_penetration", "g1_sinkage"))
    lines = [f"{described['terrain']}: {depth} of snow on {described['slope']:g}°"]
    lines.append(f"On one foot, a person sinks {person} and the G1 {g1}.")
    if described["layers"]:
        headers = {"thickness": "thickness, m", "hardness": "hardness", "density": "density, kg/m³", "grain": "grain"}
        lines.append(tabulate(described["layers"], headers))
    if described["depth"]:
        curve = [
            ["sinkage, cm", *(100 * value for value in described["sinkage"][::4])],
            ["load, N", *described["load"][::4]],
        ]
        lines.append(tabulate(curve, tablefmt="plain", floatfmt=".0f"))
    return "\n".join(lines)


def add_commands(commands: Any) -> None:
    terrain = add_command(commands, "terrain", _terrain, "describe terrains, and how far a foot sinks in them")
    sources = "a terrain's name, a CAAML 6 pit, or a .csv of probed depths"
    terrain.add_argument("terrains", metavar="NAME|FILE", nargs="+", help=sources)
    terrain.add_argument("--json", action="store_true", help="print a JSON object a line")
    terrain.add_argument("--plot", metavar="OUT.png", type=Path, help="also draw them")
    add_overwrite(terrain)
    add_configfile(terrain)
