"""Keep compiled programs between processes. JAX names each by all that it computes, and by the processor."""

import jax
import platformdirs

from snow_rl.hardware import usable_cores

MAX_BYTES = 2**30


def keep_compiled_programs() -> None:
    if jax.config.jax_compilation_cache_dir is None:
        # The compiler splits work by the cores that it sees, and JAX's name leaves that out.
        folder = platformdirs.user_cache_path("snow-rl") / f"programs-{usable_cores()}-cores"
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_compilation_cache_max_size", MAX_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
