"""Teach the Unitree G1 humanoid to walk on snow. The names here are those of snow_rl.api, imported on first use."""

from typing import TYPE_CHECKING, Any

__all__ = ["Checkpoint", "Course", "Insertion", "SnowError", "Terrain"]
__all__ += ["evaluate", "expand", "export", "load", "save", "verify"]

if TYPE_CHECKING:
    from snow_rl.api import (
        Checkpoint,
        Course,
        Insertion,
        SnowError,
        Terrain,
        evaluate,
        expand,
        export,
        load,
        save,
        verify,
    )
else:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from snow_rl import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return __all__
