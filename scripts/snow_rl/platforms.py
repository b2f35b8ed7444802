"""Where snow-rl runs."""

import sys

from snow_rl.errors import SnowError


def require_posix(what: str) -> None:
    """The workflow and the simulators need POSIX processes and signals. Checkpoint surgery does not."""
    if sys.platform == "win32":
        raise SnowError(
            f"{what} needs Linux or macOS; on Windows, run it in WSL 2 (wsl --install). "
            "inspect, expand, verify and export do not need it"
        )
