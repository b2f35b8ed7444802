"""Film the baseline beside a fine-tuned policy."""

import math
from pathlib import Path

from snow_rl.checkpoint import storage
from snow_rl.config.terrain import Terrain
from snow_rl.config.training import CONTROL_PERIOD
from snow_rl.stages import Context
from snow_rl.video import film, walks


def run(context: Context) -> None:
    settings, policies = context.settings, [storage.load(folder) for folder in context.inputs["policies"]]
    steps = math.ceil(settings["seconds"] / CONTROL_PERIOD)
    ground, recorded = walks.first_episode(policies, Terrain(**settings["terrain"]), settings["seed"], steps)
    stamp = "SMOKE TEST: " if settings["smoke"] else ""
    titles = [f"{stamp}{name} on {settings['terrain_name']}" for name in settings["names"]]
    context.output.mkdir()
    meshes = settings["meshes"] and Path(settings["meshes"])
    film.write(dict(zip(titles, recorded, strict=True)), ground, meshes, context.output)
