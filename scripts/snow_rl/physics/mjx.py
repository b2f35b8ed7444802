"""MJX: the same step as JAX operations, for accelerators."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import mujoco
from mujoco import mjx

from snow_rl.physics.interface import INPUTS, OUTPUTS, Data


class MjxPhysics:
    def __init__(self, model: mujoco.MjModel, loaded_bodies: Sequence[int] = ()) -> None:
        self.model = model
        self.loaded_bodies = list(loaded_bodies)
        self._model = mjx.put_model(model, impl="jax")
        self._blank = mjx.make_data(model, impl="jax")

    def forward(self, data: Data) -> Data:
        return self._apply(mjx.forward, data)

    def step(self, data: Data, substeps: int, sensors: jax.Array | None = None) -> Data:
        return jax.lax.fori_loop(0, substeps, lambda _, current: self._apply(mjx.step, current), data)

    def _apply(self, function: Callable[[mjx.Model, mjx.Data], mjx.Data], data: Data) -> Data:
        return through_mjx(function, self._model, self._blank, self.loaded_bodies, data)


def through_mjx(
    function: Callable[[mjx.Model, mjx.Data], mjx.Data],
    model: mjx.Model,
    blank: mjx.Data,
    bodies: list[int],
    data: Data,
) -> Data:
    applied = blank.xfrc_applied.at[jnp.array(bodies, int)].set(data.wrench)
    full = blank.replace(xfrc_applied=applied, **{name: getattr(data, name) for name in INPUTS})
    full = function(model.tree_replace(data.overrides), full)
    return data.replace(**{name: getattr(full, name) for name in OUTPUTS})
