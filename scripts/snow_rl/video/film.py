"""Label the views, join them, and encode them."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from snow_rl.config.training import CONTROL_PERIOD
from snow_rl.snow.terrain import Ground
from snow_rl.video import scene
from snow_rl.video.walks import Walk

STEPS_A_FRAME = 2
RATE = round(1 / (STEPS_A_FRAME * CONTROL_PERIOD))
ANIMATION_SIZE = 720, 300


def write(walks: Mapping[str, Walk], ground: Ground, meshes: Path | None, output: Path) -> None:
    """`walk.mp4`, and the lighter `walk.webp` for a web page. A robot that has fallen stays as it fell."""
    views = [list(_labelled(title, walk, ground, meshes)) for title, walk in walks.items()]
    images = [
        Image.fromarray(np.hstack([view[min(index, len(view) - 1)] for view in views]))
        for index in range(max(map(len, views)))
    ]
    with av.open(str(output / "walk.mp4"), "w") as container:
        stream = container.add_stream("h264", RATE, width=images[0].width, height=images[0].height)
        for frame in itertools.chain(map(av.VideoFrame.from_image, images), [None]):
            container.mux(stream.encode(frame))
    small = [ImageOps.contain(image, ANIMATION_SIZE) for image in images[::2]]
    small[0].save(output / "walk.webp", save_all=True, append_images=small[1:], duration=2000 // RATE, quality=45)


def _labelled(title: str, walk: Walk, ground: Ground, meshes: Path | None) -> Iterator[np.ndarray]:
    font, last = ImageFont.load_default(19), len(walk.qpos) - 1
    for index, pixels in enumerate(scene.frames(walk, ground, meshes, STEPS_A_FRAME)):
        step, image = min(index * STEPS_A_FRAME, last), Image.fromarray(pixels)
        ending = ", fell" if walk.fell and step == last else ""
        state = f"{(step + 1) * CONTROL_PERIOD:.1f} s, {walk.distance[step]:.1f} m{ending}"
        draw = ImageDraw.Draw(image)
        draw.text((10, 8), f"{title}\n{state}", "black", font)
        draw.rectangle((0, 0, image.width - 1, image.height - 1), outline="grey")
        yield np.asarray(image)
