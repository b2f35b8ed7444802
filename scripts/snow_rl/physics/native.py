"""MuJoCo's C engine on every core of this process, called from inside compiled JAX code."""

import copy
import functools
import threading
from collections.abc import Sequence
from typing import Any

import jax
import mujoco
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from mujoco.batch import Batch, SimulationError

from snow_rl.hardware import usable_cores
from snow_rl.physics.interface import INPUTS, OUTPUTS, Data


class NativePhysics:
    def __init__(self, model: mujoco.MjModel, loaded_bodies: Sequence[int] = ()) -> None:
        self.model = copy.copy(model)
        self.loaded_bodies = list(loaded_bodies)
        # A silent reset would hide divergence. Islands and dense Jacobians only cost time on one robot.
        flags = mujoco.mjtDisableBit
        self.model.opt.disableflags |= flags.mjDSBL_AUTORESET.value | flags.mjDSBL_ISLAND.value
        self.model.opt.jacobian = mujoco.mjtJacobian.mjJAC_SPARSE
        self._batches: dict[tuple[int, tuple[str, ...]], tuple[Batch, dict[str, np.ndarray]]] = {}
        self._lock = threading.Lock()

    def forward(self, data: Data) -> Data:
        return self.step(data, 0)

    def step(self, data: Data, substeps: int) -> Data:
        inputs = {name: getattr(data, name) for name in INPUTS if getattr(data, name).size}
        shapes = {
            name: jax.ShapeDtypeStruct(value.shape, value.dtype)
            for name in OUTPUTS
            if (value := getattr(data, name)).size
        }
        call = buffer_callback(functools.partial(self._run, substeps), shapes, vmap_method="broadcast_all")
        return data.replace(**call(inputs, data.overrides, data.active, *[data.wrench][: data.wrench.size]))

    def _batch(self, size: int, overridden: tuple[str, ...]) -> tuple[Batch, dict[str, np.ndarray]]:
        if (size, overridden) not in self._batches:
            batch = Batch(self.model, size, min(size, usable_cores()))
            fields = {name: batch.bind(name) for name in (*INPUTS, *OUTPUTS, "xfrc_applied")}
            self._batches[size, overridden] = (batch, fields | {name: batch.expand(name) for name in overridden})
        return self._batches[size, overridden]

    def _run(
        self, substeps: int, _context: Any, out: Any, inputs: Any, overrides: Any, active: Any, *wrench: Any
    ) -> None:
        """The batch is only scratch space: all state comes in and goes out, so the call is pure."""
        mask = np.asarray(active).reshape(-1)
        with self._lock:
            batch, fields = self._batch(mask.size, tuple(overrides))
            for name, value in (inputs | overrides).items():
                fields[name][...] = np.asarray(value).reshape(fields[name].shape)
            for value in wrench:
                fields["xfrc_applied"][:, self.loaded_bodies] = np.asarray(value).reshape(mask.size, -1, 6)
            try:
                batch.step(mask, substeps) if substeps else batch.forward(mask)
            except SimulationError as error:
                fields["qpos"][error.ids] = fields["qvel"][error.ids] = np.nan
            with np.errstate(over="ignore"):
                for name, buffer in out.items():
                    target = np.asarray(buffer)
                    target[...] = fields[name].reshape(target.shape)
