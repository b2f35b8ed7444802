"""MuJoCo Warp, through MJX's interface to it."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import mujoco
from mujoco import mjx
from mujoco.mjx.third_party.mujoco_warp import OverflowType

from snow_rl.physics.interface import Data
from snow_rl.physics.mjx import MjxPhysics, through_mjx

CONTACTS, CONSTRAINTS = 16, 160  # room for one robot: both soles flat, its legs and hands touching, every joint limit
SENSOR_MASKS = "sensor_plain_types", "sensor_maybe_plain_types"
INT32_BITS = 2**31 - 1


class WarpPhysics(MjxPhysics):
    def __init__(self, model: mujoco.MjModel, loaded_bodies: Sequence[int] = ()) -> None:
        self.model, self.loaded_bodies = model, list(loaded_bodies)
        on_device = mjx.put_model(model, impl="warp")
        # MJX passes these masks of sensor types as int32, which a contact sensor's bit overflows. The high bits matter
        # only to sleeping bodies, to energy and subtree sensors, and to work that an accelerometer asks for anyway.
        masks = {f"_impl.{name}": getattr(on_device._impl, name) & INT32_BITS for name in SENSOR_MASKS}
        # The solver's iteration limits are deliberate, and Warp would print a warning at every step that meets one.
        warnings = on_device.opt._impl.warn_overflow & ~(OverflowType.ITERATIONS | OverflowType.LS_ITERATIONS)
        self._model = on_device.tree_replace(masks | {"opt._impl.warn_overflow": int(warnings)})

    def _apply(self, function: Callable[[mjx.Model, mjx.Data], mjx.Data], data: Data) -> Data:
        """All environments share Warp's contact buffers, so these are sized when the batch is known."""

        def batched(size: int, batch: Data) -> Data:
            blank = mjx.make_data(self.model, impl="warp", naconmax=CONTACTS * size, njmax=CONSTRAINTS)
            return jax.vmap(lambda each: through_mjx(function, self._model, blank, self.loaded_bodies, each))(batch)

        @jax.custom_batching.custom_vmap
        def single(each: Data) -> Data:
            return jax.tree.map(lambda leaf: leaf[0], batched(1, jax.tree.map(lambda leaf: leaf[None], each)))

        @single.def_vmap
        def many(size: int, mapped: Sequence[Data], batch: Data) -> tuple[Data, Data]:
            def spread(leaf: jax.Array, is_mapped: bool) -> jax.Array:
                return leaf if is_mapped else jnp.broadcast_to(leaf, (size, *leaf.shape))

            return batched(size, jax.tree.map(spread, batch, mapped[0])), jax.tree.map(lambda _: True, batch)

        return single(data)
