"""Three back ends behind one interface."""

from collections.abc import Sequence

import jax
import mujoco

from snow_rl.errors import SnowError
from snow_rl.physics.compiled import keep_compiled_programs
from snow_rl.physics.interface import GRAVITY, Data, Physics, make_data

__all__ = ["GRAVITY", "Data", "Physics", "choose_backend", "make_data", "make_physics"]


def choose_backend(backend: str = "auto", device: str = "auto") -> str:
    """Settle JAX's device and return the back end's name. Call it before any other use of JAX."""
    if backend == "native" and device == "gpu":
        raise SnowError("the native back end runs on the CPU; use backend 'mjx' or 'auto' with device 'gpu'")
    if device == "cpu" or backend == "native":
        jax.config.update("jax_platforms", "cpu")
    platform = jax.default_backend()
    if device == "gpu" and platform != "gpu":
        raise SnowError("device 'gpu' was asked for, but JAX finds no GPU; is the `cuda` extra installed?")
    if platform != "cpu":
        # Accelerators round matrix products by default, which is reported to hurt learning.
        jax.config.update("jax_default_matmul_precision", "highest")
    keep_compiled_programs()
    if backend == "auto":
        return "native" if platform == "cpu" else "mjx"
    return backend


def make_physics(backend: str, model: mujoco.MjModel, loaded_bodies: Sequence[int] = ()) -> Physics:
    if backend == "mjx":
        from snow_rl.physics.mjx import MjxPhysics

        return MjxPhysics(model, loaded_bodies)
    if backend == "warp":
        from snow_rl.physics.warp import WarpPhysics

        return WarpPhysics(model, loaded_bodies)
    if backend == "native":
        from snow_rl.physics.native import NativePhysics

        return NativePhysics(model, loaded_bodies)
    raise SnowError(f"unknown back end {backend!r}; choose native, mjx or warp")
