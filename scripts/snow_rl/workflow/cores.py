"""Keep concurrent jobs on their own cores. JAX and MuJoCo follow CPU affinity, not Snakemake's `threads`."""

import contextlib
import os
import platform
from collections.abc import Iterator
from pathlib import Path

import filelock

from snow_rl.hardware import usable_cores

LOCKS = Path(".snakemake/snow_rl/cores")


@contextlib.contextmanager
def claimed(threads: int) -> Iterator[None]:
    with contextlib.ExitStack() as held:
        if hasattr(os, "sched_setaffinity") and threads < usable_cores():
            LOCKS.mkdir(parents=True, exist_ok=True)
            cores: list[int] = []
            for core in sorted(os.sched_getaffinity(0)):
                if len(cores) < threads:
                    with contextlib.suppress(filelock.Timeout):
                        held.enter_context(filelock.FileLock(LOCKS / f"{platform.node()}-{core}", timeout=0))
                        cores.append(core)
            # Too few are free only when --cores exceeds the machine's; the kernel then shares them out.
            if len(cores) == threads:
                os.sched_setaffinity(0, cores)
        yield
