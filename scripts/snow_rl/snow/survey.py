"""Probed depths. All environments share one table of them, so that theirs stay the same size."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax.scipy.ndimage import map_coordinates

from snow_rl.config.terrain import Terrain
from snow_rl.noise import streams, unit


@dataclass(frozen=True)
class Atlas:
    """Every terrain's depths over their mean, end to end. It is a constant of the compiled program."""

    digest: str
    values: np.ndarray = field(compare=False, repr=False)


class Survey(struct.PyTreeNode):
    first_row: Any  # in the atlas
    last: Any  # (2,) row and column
    turn: Any  # (2, 2) from the ground's metres to rows and columns
    atlas: Atlas | None = struct.field(pytree_node=False)

    @classmethod
    def stacked(cls, terrains: Sequence[Terrain]) -> Survey:
        grids = {id(each.depth_grid): _relative(each) for each in {id(t.depth_grid): t for t in terrains}.values()}
        firsts = dict(zip(grids, np.cumsum([0] + [len(grid) for grid in grids.values()]), strict=False))
        width = max(grid.shape[1] for grid in grids.values())
        values = np.concatenate([np.pad(grid, [(0, 0), (0, width - grid.shape[1])]) for grid in grids.values()])
        digest = hashlib.sha256(values.tobytes() + repr(values.shape).encode()).hexdigest()
        return cls(
            first_row=np.array([firsts[id(each.depth_grid)] for each in terrains], np.float32),
            last=np.array([grids[id(each.depth_grid)].shape for each in terrains], np.float32) - 1,
            turn=np.array([_turn(each) for each in terrains], np.float32),
            atlas=Atlas(digest, values) if width > 1 else None,
        )

    def factor(self, seed: jax.Array, xy: jax.Array) -> jax.Array | float:
        """The depth over the mean. The seed puts the origin anywhere on the grid, and the edges go on for ever."""
        if self.atlas is None:
            return 1.0
        place = jnp.clip(unit(streams(seed, 2)) * self.last + xy @ self.turn, 0, self.last)
        return map_coordinates(jnp.asarray(self.atlas.values), [self.first_row + place[..., 0], place[..., 1]], order=1)


def _relative(terrain: Terrain) -> np.ndarray:
    if not terrain.depth_grid or not terrain.mean_depth:
        return np.ones((1, 1), np.float32)
    return np.array(terrain.depth_grid, np.float32) / np.float32(terrain.mean_depth)


def _turn(terrain: Terrain) -> np.ndarray:
    """The ground's x runs downhill, and the grid's rows run south."""
    east, north = math.sin(math.radians(terrain.aspect)), math.cos(math.radians(terrain.aspect))
    return np.array([[-north, east], [-east, -north]]) / (terrain.cell or 1)
