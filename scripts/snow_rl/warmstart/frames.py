"""Add the same channels to every frame of an observation that stacks a history."""

from collections.abc import Mapping, Sequence

from snow_rl.config.values import unknown
from snow_rl.errors import SnowError
from snow_rl.warmstart.expand import Insertion, Statistics


def parse_frames(texts: Sequence[str], sizes: Mapping[str, int], insertions: Sequence[Insertion]) -> dict[str, int]:
    """The number of frames by key. `N` is for every key that gains channels, and `KEY:N` for one."""
    if texts and not insertions:
        raise SnowError("--frames repeats the insertions, so it needs --insert")
    frames: dict[str, int] = {}
    for text in sorted(texts, key=lambda text: ":" in text):
        key, _, number = (part.strip() for part in text.rpartition(":"))
        if not number.isdecimal() or not int(number):
            raise SnowError(f"--frames takes N or KEY:N, such as 5 or state:5, not {text!r}")
        frames |= dict.fromkeys([key] if key else [each.key for each in insertions], int(number))
    for key, count in frames.items():
        if key not in sizes:
            raise SnowError(unknown("observation key", key, sizes))
        if sizes[key] % count:
            raise SnowError(f"{key!r} has {sizes[key]} channels, which do not make {count} equal frames")
    return frames


def in_every_frame(
    insertions: Sequence[Insertion], frames: Mapping[str, int], sizes: Mapping[str, int]
) -> list[Insertion]:
    repeated = []
    for each in insertions:
        if each.key not in frames:
            repeated.append(each)
            continue
        width = sizes[each.key] // frames[each.key]
        if not 0 <= each.index <= width:
            raise SnowError(f"index {each.index} is outside a frame of {each.key!r}, which has {width} channels")
        repeated += [Insertion(each.key, start + each.index, each.count) for start in range(0, sizes[each.key], width)]
    return repeated


def for_every_frame(statistics: Statistics, frames: Mapping[str, int]) -> Statistics:
    return {
        key: {name: list(values) * frames.get(key, 1) for name, values in given.items()}
        for key, given in statistics.items()
    }
