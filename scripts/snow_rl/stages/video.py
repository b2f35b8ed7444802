"""Film the baseline beside a fine-tuned policy."""

from pathlib import Path

from snow_rl.checkpoint import storage
from snow_rl.config.course import Course
from snow_rl.config.terrain import Terrain
from snow_rl.evaluation.actor import Actor
from snow_rl.stages import Context
from snow_rl.video import film
from snow_rl.video.walker import Walker


def run(context: Context) -> None:
    settings, walkers = context.settings, {}
    course, terrain = Course(**settings["course"]), Terrain(**settings["terrain"])
    stamp = "SMOKE TEST: " if settings["smoke"] else ""
    for name, folder in zip(settings["names"], context.inputs["policies"], strict=True):
        title = f"{stamp}{name} on {settings['terrain_name']}"
        walkers[title] = Walker(Actor.of(storage.load(folder)), course, terrain, settings["seed"])
    images = list(film.frames(walkers, settings["seconds"], settings["meshes"] and Path(settings["meshes"])))
    context.output.mkdir()
    film.write_video(images, context.output / "walk.mp4")
    film.write_animation(images, context.output / "walk.webp")
