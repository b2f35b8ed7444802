"""The way out to a robot."""

from snow_rl.deploy.controller import Controller
from snow_rl.sensing.readings import Crampon

__all__ = ["Controller", "Crampon"]
