"""What `import snow_rl` offers. Bad input raises SnowError, with the message that the command would print."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from snow_rl.checkpoint import storage
from snow_rl.checkpoint.model import Checkpoint
from snow_rl.config.course import STRAIGHT, Course
from snow_rl.config.load import load_config
from snow_rl.config.lookup import find_trial
from snow_rl.config.terrain import Terrain
from snow_rl.errors import SnowError
from snow_rl.warmstart import Insertion, expand_checkpoint, verify_checkpoints
from snow_rl.warmstart.verify import Report

if TYPE_CHECKING:
    from snow_rl.evaluation.request import Evaluation

__all__ = ["Checkpoint", "Course", "Insertion", "SnowError", "Terrain"]
__all__ += ["evaluate", "expand", "export", "load", "save", "verify"]

Source = Checkpoint | str | Path


def load(path: str | Path, activation: str | None = None) -> Checkpoint:
    """A Brax folder, an ONNX, msgpack or safetensors file, or `reference`, `reference-snow` or `reference-blind`.

    `activation` is for a file that does not record its own.
    """
    return storage.load(path, activation)


def save(checkpoint: Checkpoint, path: str | Path, overwrite: bool = False) -> None:
    """As a folder that Brax opens."""
    storage.save(checkpoint, path, overwrite)


def export(source: Source, path: str | Path, overwrite: bool = False) -> None:
    """The actor as ONNX, for snow_rl.deploy.Controller."""
    from snow_rl.deploy.export import export_policy

    export_policy(_loaded(source), path, overwrite)


def expand(source: Source, insertions: Sequence[Insertion] = ()) -> Checkpoint:
    """A copy with more inputs, verified to act as `source` does. Without `insertions`, they are the snow inputs."""
    source = _loaded(source)
    expanded = expand_checkpoint(source, insertions)
    verify_checkpoints(source, expanded, insertions)
    return expanded


def verify(source: Source, expanded: Source, insertions: Sequence[Insertion] = ()) -> Report:
    """Prove that `expanded` acts as `source` does, whatever its new inputs hold, or raise VerificationError."""
    return verify_checkpoints(_loaded(source), _loaded(expanded), insertions)


def evaluate(
    policy: Source | Callable[[np.ndarray], Any],
    terrain: str | Path | Terrain,
    course: str | Course = STRAIGHT,
    *,
    episodes: int = 128,
    seed: int = 0,
    trim: bool | None = None,
    assume_layout: bool = False,
    backend: str = "auto",
    configfile: str | Path | None = None,
) -> "Evaluation":  # noqa: UP037, or inspect.signature would fail on it
    """As `snow-rl evaluate`. A `policy` that is a function maps (episode, 156) inputs to (episode, 29) actions."""
    from snow_rl.evaluation.actor import Actor, outside_jax
    from snow_rl.evaluation.opening import open_actor
    from snow_rl.evaluation.request import Scorer
    from snow_rl.physics import choose_backend

    overrides = {"backend": backend, "evaluation": {"episodes": episodes, "seed": seed}}
    config = load_config([configfile] if configfile else [], overrides)
    course, ground = find_trial(course, terrain, config)
    backend = choose_backend(config.backend, config.device)
    actor = Actor(outside_jax(policy, "policy")) if callable(policy) else open_actor(policy, vouched=assume_layout)
    return Scorer(actor, course, backend, trim).on(ground, config.evaluation.episodes, config.evaluation.seed)


def _loaded(source: Source) -> Checkpoint:
    return source if isinstance(source, Checkpoint) else load(source)
