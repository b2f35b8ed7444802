"""What there is to see of the ground, and of what a robot believes about it."""

import jax
import numpy as np
from scipy.ndimage import shift, uniform_filter

from snow_rl.snow.grid import CELL
from snow_rl.snow.terrain import Ground
from snow_rl.video.walker import Sight

TILE = 16  # cells, by which the window moves
LOWEST = -0.6  # m; a crevasse is drawn no deeper
SNOW, PACKED, ICE, SOIL = np.array([[250, 251, 255], [120, 150, 200], [150, 205, 235], [170, 160, 150]])
WEAK_BRIDGE, SOUND_BRIDGE = np.array([[250, 195, 180], [200, 235, 205]])
UNKNOWN, DEEP, HAZARD = np.array([[110, 110, 115], [40, 90, 190], [225, 70, 30]])
PACKED_AT, DEEP_AT = 0.07, 0.5  # m
SURE_AT = 0.3  # of the prior's doubt, removed


class Surface:
    """A square of cells round the robot, by (y, x), which forgets the footprints that it leaves behind."""

    def __init__(self, ground: Ground, tiles: int) -> None:
        self.ground, self._tiles = ground, tiles
        self.corner: np.ndarray = np.zeros(2, int)  # in cells
        self._pressed, self._is_placed = np.zeros((tiles * TILE + 1,) * 2), False

    def follow(self, sight: Sight) -> None:
        offset = sight.qpos[:2] / CELL - self.corner - self._tiles * TILE / 2
        if not self._is_placed or np.abs(offset).max() > 0.75 * TILE:
            self._move(TILE * np.round(offset / TILE).astype(int))
        columns, rows = np.moveaxis(sight.cells - self.corner, -1, 0)
        self._pressed[rows, columns] = np.maximum(self._pressed[rows, columns], sight.pressed)

    @property
    def heights(self) -> np.ndarray:
        return np.maximum(self._depth - self._pressed, LOWEST)

    @property
    def colours(self) -> np.ndarray:
        blurred = uniform_filter(self._pressed)  # so that the tint reaches a footprint's rim
        return _blend(self._bare_colours, PACKED, blurred / PACKED_AT).astype(np.uint8)

    def _move(self, cells: np.ndarray) -> None:
        self.corner, self._is_placed = self.corner + cells, True
        self._pressed = shift(self._pressed, -cells[::-1], order=0)
        steps = np.arange(len(self._pressed))
        self.xy = CELL * (self.corner + np.stack(np.meshgrid(steps, steps), axis=-1) + 0.5)
        column = jax.device_get(jax.jit(Ground.column)(self.ground, self.xy.astype(np.float32)))
        bridge = WEAK_BRIDGE if self.ground.has_weak_bridge else SOUND_BRIDGE
        kinds = [each[..., None] for each in (column.bridge > 0, column.depth > 0, column.icy)]
        self._depth, self._bare_colours = column.depth, np.select(kinds, [bridge, SNOW, ICE], SOIL)


def belief_image(sight: Sight, size: int) -> np.ndarray:
    """Grey is unknown, blue is deep and red is a hazard. The robot is the black dot, and faces up."""
    colours = _blend(_blend(SNOW, DEEP, sight.believed_depth / DEEP_AT), HAZARD, sight.believed_hazard)
    colours = _blend(UNKNOWN, colours, sight.certainty / SURE_AT)
    middle = slice(len(colours) // 2 - 1, len(colours) // 2 + 1)
    colours[middle, middle] = 0
    nearest = np.arange(size) * len(colours) // size
    return colours[np.ix_(nearest, nearest)].astype(np.uint8)


def _blend(colour: np.ndarray, other: np.ndarray, share: np.ndarray) -> np.ndarray:
    return colour + np.clip(share, 0, 1)[..., None] * (other - colour)
