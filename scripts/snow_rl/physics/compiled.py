"""Keep compiled programs between processes. JAX names each by all that it computes."""

import platform

import jax
import platformdirs

from snow_rl.hardware import usable_cores

MAX_BYTES = 2**30


def keep_compiled_programs() -> None:
    if jax.config.values["jax_compilation_cache_dir"] is None:
        # A program is built for one processor and number of cores, and a cluster's nodes share their home folder.
        folder = platformdirs.user_cache_path("snow-rl") / f"{platform.node()}-{usable_cores()}-cores"
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_compilation_cache_max_size", MAX_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
