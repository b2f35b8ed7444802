"""What this process runs on."""

import os
import platform


def usable_cores() -> int:
    """Cores this process may run on. Only Linux can restrict them."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def describe_hardware() -> dict[str, str | int]:
    return {"system": platform.system(), "machine": platform.machine(), "cores": usable_cores()}
