"""What this process runs on."""

import atexit
import gc
import os
import platform
import subprocess
import sys

OPENGL_PROBE = "import mujoco; mujoco.Renderer(mujoco.MjModel.from_xml_string('<mujoco/>'), 8, 8).close()"


def usable_cores() -> int:
    """Cores this process may run on. Only Linux can restrict them."""
    return os.process_cpu_count() or 1


def collect_garbage_seldom() -> None:
    """For a process of our own. Importing and tracing make millions of objects, which Python would keep scanning."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # or it scans them all several times more on the way out, which takes seconds


def find_opengl() -> str | None:
    """A value of MUJOCO_GL that renders here. MuJoCo reads it once, on import, so each is tried in a new process."""
    usual = ["cgl"] if sys.platform == "darwin" else ["osmesa", "egl", "glfw"]
    for name in [chosen] if (chosen := os.environ.get("MUJOCO_GL")) else usual:
        environment = os.environ | {"MUJOCO_GL": name}
        if not subprocess.run([sys.executable, "-c", OPENGL_PROBE], env=environment, capture_output=True).returncode:
            return name
    return None


def describe_hardware() -> dict[str, str | int]:
    return {"system": platform.system(), "machine": platform.machine(), "cores": usable_cores()}
