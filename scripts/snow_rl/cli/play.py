"""Watch policies, and drive them."""

import argparse
import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snow_rl.cli import arguments
from snow_rl.errors import SnowError
from snow_rl.files import refuse_to_write, staged
from snow_rl.hardware import find_opengl

if TYPE_CHECKING:
    from snow_rl.video.walker import Walker

MAX_SHOWN = 8
MAX_SECONDS = 86_400


def _play(options: argparse.Namespace) -> None:
    from snow_rl.config.load import load_config
    from snow_rl.config.lookup import find_course, find_terrain, require_suited

    _check(options)
    config = load_config(options.configfile, {"evaluation": {"seed": options.seed}} if options.seed else {})
    terrain = find_terrain(options.terrain, config.all_terrains)
    course = find_course(options.course or ("crossing" if terrain.crevasse else "joystick"), config)
    require_suited(course, [terrain])
    meshes = config.video.mesh_folder() if options.video else None
    if options.video:
        if not (opengl := find_opengl()):
            raise SnowError("--video needs OpenGL; on Debian or Ubuntu, install libosmesa6")
        os.environ["MUJOCO_GL"] = opengl

    from snow_rl.evaluation.opening import open_actor
    from snow_rl.physics import choose_backend
    from snow_rl.video.walker import Walker

    choose_backend("native", "cpu")
    actors = {path: open_actor(path, options.activation, options.assume_layout) for path in options.checkpoints}
    walkers = {path: Walker(actor, course, terrain, config.evaluation.seed) for path, actor in actors.items()}
    if options.video:
        _film(walkers, options, options.seconds or sum(leg.seconds for leg in course.legs), meshes)
        return

    from snow_rl.video.page import Page

    terrains = config.all_terrains | {options.terrain: terrain}
    page = Page(walkers, terrains, options.terrain, follows=bool(options.course), port=options.port)
    page.next_frame(0)  # compile before anyone looks
    print(f"open {page.address}, and press Ctrl+C here to end", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        page.run()


def _check(options: argparse.Namespace) -> None:
    if len(options.checkpoints) > MAX_SHOWN:
        raise SnowError(f"play shows at most {MAX_SHOWN} checkpoints")
    if not 0 < options.port < 2**16:
        raise SnowError(f"--port must be from 1 to {2**16 - 1}")
    if options.seconds is not None and not (options.video and 0 < options.seconds <= MAX_SECONDS):
        raise SnowError(f"--seconds is the length of a --video, above 0 and at most {MAX_SECONDS}")
    if options.video:
        refuse_to_write(options.video, options.overwrite, ["mp4"])


def _film(walkers: dict[str, Walker], options: argparse.Namespace, seconds: float, meshes: Path | None) -> None:
    from tqdm import tqdm

    from snow_rl.video import film

    titled = {f"{name} on {options.terrain}": walker for name, walker in walkers.items()}
    frames = tqdm(film.frames(titled, seconds, meshes), total=film.frame_count(seconds), unit="frame", disable=None)
    with staged(options.video, options.overwrite) as draft:
        film.write_video(frames, draft)
    print(f"wrote {options.video}")


def add_commands(commands: Any) -> None:
    play = arguments.add_command(commands, "play", _play, "drive G1 policies in a browser, or film them")
    play.add_argument("checkpoints", metavar="CKPT", nargs="+", help=arguments.CHECKPOINT)
    play.add_argument("--terrain", metavar="NAME", required=True, help="a terrain, or a CAAML pit")
    play.add_argument(
        "--course", metavar="NAME", help="to follow, on its robot (default on film: joystick or crossing)"
    )
    play.add_argument("--seed", metavar="S", help="of the episodes, as in evaluate (default: 0)")
    play.add_argument("--port", type=int, default=8080, help="on 127.0.0.1 (default: 8080, or the next that is free)")
    play.add_argument("--video", metavar="OUT.mp4", type=Path, help="film it, with no browser")
    play.add_argument("--seconds", type=float, help="of film (default: the course once)")
    arguments.add_configfile(play)
    arguments.add_overwrite(play)
    arguments.add_activation(play)
    arguments.add_assume_layout(play)
