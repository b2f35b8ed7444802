"""MuJoCo's C engine on every core of this process, called from inside compiled JAX code."""

import copy
import functools
import hashlib
import threading
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from snow_rl.hardware import usable_cores
from snow_rl.physics import host
from snow_rl.physics.interface import INPUTS, OUTPUTS, Data

STAGES, NO_STAGE = "sensor_needstage", mujoco.mjtStage.mjSTAGE_NONE.value


class NativePhysics:
    def __init__(self, model: mujoco.MjModel, loaded_bodies: Sequence[int] = ()) -> None:
        self.model = copy.copy(model)
        self.loaded_bodies = list(loaded_bodies)
        # A silent reset would hide divergence. Islands only cost time on one robot.
        flags = mujoco.mjtDisableBit
        self.model.opt.disableflags |= flags.mjDSBL_AUTORESET.value | flags.mjDSBL_ISLAND.value
        self._digest = _digest(self.model)
        self._batches: dict[tuple[int, tuple[str, ...]], tuple[Batch, dict[str, np.ndarray]]] = {}
        self._lock = threading.Lock()

    def forward(self, data: Data) -> Data:
        return self.step(data, 0)

    def step(self, data: Data, substeps: int, sensors: jax.Array | None = None) -> Data:
        overridden = tuple(sorted(data.overrides))
        inputs = {name: getattr(data, name) for name in (*INPUTS, "wrench", "active")}
        # MuJoCo computes a sensor in the stage that it names, so never if that is none.
        stages = jnp.asarray(self.model.sensor_needstage)
        inputs[STAGES] = stages if sensors is None else jnp.where(sensors, stages, NO_STAGE)
        inputs |= {name: data.overrides[name] for name in overridden}
        inputs = {name: jnp.asarray(value) for name, value in inputs.items() if value.size}
        outputs = {name: getattr(data, name) for name in OUTPUTS if getattr(data, name).size}
        dtypes = {name: value.dtype.name for name, value in (inputs | outputs).items()}
        definition = repr([self._digest, self.loaded_bodies, substeps, dtypes])
        target = f"snow_rl_{hashlib.sha256(definition.encode()).hexdigest()}"
        return data.replace(**host.call(target, functools.partial(self._run, substeps, overridden), inputs, outputs))

    def _batch(self, size: int, overridden: tuple[str, ...]) -> tuple[Batch, dict[str, np.ndarray]]:
        if (size, overridden) not in self._batches:
            batch = Batch(self.model, size, min(size, usable_cores()))
            fields = {name: batch.bind(name) for name in (*INPUTS, *OUTPUTS, "xfrc_applied")}
            expanded = [*overridden, STAGES] if self.model.nsensor else overridden
            self._batches[size, overridden] = (batch, fields | {name: batch.expand(name) for name in expanded})
        return self._batches[size, overridden]

    def _run(self, substeps: int, overridden: tuple[str, ...], inputs: host.Arrays, outputs: host.Arrays) -> None:
        """The batch is only scratch space: all state comes in and goes out, so the call is pure."""
        active, wrench = inputs.pop("active").reshape(-1), inputs.pop("wrench", None)
        with self._lock:
            batch, fields = self._batch(active.size, overridden)
            for name, value in inputs.items():
                fields[name][...] = value.reshape(fields[name].shape)
            if wrench is not None:
                fields["xfrc_applied"][:, self.loaded_bodies] = wrench.reshape(active.size, -1, 6)
            try:
                if substeps > 1 and STAGES in inputs:
                    fields[STAGES][...] = NO_STAGE
                    batch.step(active, substeps - 1)
                    fields[STAGES][...] = inputs[STAGES].reshape(active.size, -1)
                    batch.step(active)
                elif substeps:
                    batch.step(active, substeps)
                else:
                    batch.forward(active)
            except SimulationError as error:
                fields["qpos"][error.ids] = fields["qvel"][error.ids] = np.nan
            with np.errstate(over="ignore"):
                for name, output in outputs.items():
                    output[...] = fields[name].reshape(output.shape)


def _digest(model: mujoco.MjModel) -> str:
    saved = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, buffer=saved)
    return hashlib.sha256(saved.data).hexdigest()
