"""Label the views, join them, and encode them."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import av
from PIL import Image, ImageDraw, ImageFont, ImageOps

from snow_rl.video.scene import HEIGHT, WIDTH, Follower, Scene
from snow_rl.video.surface import belief_image
from snow_rl.video.walker import FRAME_TIME, Walker, as_text

RATE = round(1 / FRAME_TIME)
ANIMATION_SIZE = 720, 300
MAP_SIZE = 96


def frame_count(seconds: float) -> int:
    return math.ceil(seconds * RATE)


def frames(walkers: Mapping[str, Walker], seconds: float, meshes: Path | None) -> Iterator[Image.Image]:
    """Side by side, under their titles. Each is made when it is asked for, so a long film takes no more memory."""
    followers = [Follower(walker) for walker in walkers.values()]
    with contextlib.closing(Scene(meshes)) as scene:
        for _ in range(frame_count(seconds)):
            joined = Image.new("RGB", (len(walkers) * WIDTH, HEIGHT))
            for index, (title, walker) in enumerate(walkers.items()):
                walker.next_frame()
                view = Image.fromarray(followers[index].draw(scene))
                joined.paste(_labelled(view, title, walker), (index * WIDTH, 0))
            yield joined


def write_video(images: Iterable[Image.Image], path: Path) -> None:
    with av.open(str(path), "w", format="mp4") as container:
        stream = container.add_stream("h264", RATE)
        for index, image in enumerate(images):
            if index == 0:
                stream.width, stream.height = image.size
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode(None))


def write_animation(images: Sequence[Image.Image], path: Path) -> None:
    """Smaller, and at half the rate, for a web page."""
    first, *rest = (ImageOps.contain(image, ANIMATION_SIZE) for image in images[::2])
    first.save(path, save_all=True, append_images=rest, duration=2000 // RATE, quality=45)


def _labelled(image: Image.Image, title: str, walker: Walker) -> Image.Image:
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(17)
    draw.text((10, 8), f"{title}\n{walker.status}", "black", font, stroke_width=2, stroke_fill="white")
    for row, (name, values) in enumerate({"told": walker.sight.asked, "doing": walker.motion}.items()):
        for left, text in ((10, name), (65, as_text(values))):
            draw.text((left, HEIGHT - 48 + 21 * row), text, "black", font, stroke_width=2, stroke_fill="white")
    image.paste(Image.fromarray(belief_image(walker.sight, MAP_SIZE)), (WIDTH - MAP_SIZE - 6, HEIGHT - MAP_SIZE - 6))
    draw.rectangle((0, 0, image.width - 1, image.height - 1), outline="grey")
    return image
