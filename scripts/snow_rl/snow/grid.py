"""A window of ground cells that follows the robot in constant memory."""

import jax
import jax.numpy as jnp
from flax import struct

CELL = 0.05
LAP_BITS = 6
IN_BOUNDS = "promise_in_bounds"  # indices wrap, and checking them again triples the cost


class Grid(struct.PyTreeNode):
    """Cells wrap around, and each is tagged with the place and episode that it describes.

    A cell with another tag reads as zero, so neither moving nor forgetting touches the buffer.
    The points of one write may share cells, but must be less than the window's width apart.
    """

    values: jax.Array
    tags: jax.Array
    episode: jax.Array
    side: int = struct.field(pytree_node=False)

    @classmethod
    def empty(cls, side: int, channels: int) -> Grid:
        return cls(jnp.zeros((side * side, channels)), jnp.zeros(side * side, jnp.int32), jnp.int32(1), side)

    def forget(self, wanted: jax.Array) -> Grid:
        return self.replace(episode=self.episode + wanted)

    def read(self, xy: jax.Array) -> jax.Array:
        index, tag = self._locate(xy)
        is_current = self.tags.at[index].get(mode=IN_BOUNDS) == tag
        return jnp.where(is_current[..., None], self.values.at[index].get(mode=IN_BOUNDS), 0.0)

    def raise_to(self, xy: jax.Array, values: jax.Array) -> Grid:
        """Each cell keeps the greatest of its own value and those given for it."""
        grid, index = self._claim(xy, self.read(xy))
        return grid.replace(values=grid.values.at[index].max(values, mode=IN_BOUNDS))

    def add(self, xy: jax.Array, kept: jax.Array, values: jax.Array) -> Grid:
        """Each cell becomes `kept`, which must depend on the cell alone, plus all the `values` given for it."""
        grid, index = self._claim(xy, kept)
        return grid.replace(values=grid.values.at[index].add(values, mode=IN_BOUNDS))

    def _claim(self, xy: jax.Array, kept: jax.Array) -> tuple[Grid, jax.Array]:
        """`set` keeps an undefined one of a cell's values, so they all have to be the same."""
        index, tag = self._locate(xy)
        values = self.values.at[index].set(kept, mode=IN_BOUNDS)
        return self.replace(values=values, tags=self.tags.at[index].set(tag, mode=IN_BOUNDS)), index

    def _locate(self, xy: jax.Array) -> tuple[jax.Array, jax.Array]:
        lap, cell = jnp.divmod(jnp.floor(xy / CELL).astype(jnp.int32), self.side)
        lap &= 2**LAP_BITS - 1
        tag = (self.episode << 2 * LAP_BITS) | (lap[..., 0] << LAP_BITS) | lap[..., 1]
        return cell[..., 0] * self.side + cell[..., 1], tag
