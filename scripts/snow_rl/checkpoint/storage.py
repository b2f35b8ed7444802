"""Load and save checkpoints."""

from pathlib import Path

import jax
import numpy as np

from snow_rl.checkpoint import brax_format, inference
from snow_rl.checkpoint.locate import MARKERS, locate
from snow_rl.checkpoint.model import Checkpoint, by_key, input_size, layers
from snow_rl.errors import SnowError
from snow_rl.files import staged


def load(path: str | Path) -> Checkpoint:
    """A Brax PPO step folder, the latest step in a folder of them, or an ONNX actor."""
    path = locate(path)
    if path.is_dir():
        checkpoint = brax_format.read(path)
    else:
        from snow_rl.checkpoint import onnx_format

        checkpoint = onnx_format.read(path)
    if problem := _unsupported(checkpoint):
        raise SnowError(f"{path} holds an unsupported network: {problem}")
    return checkpoint


def save(checkpoint: Checkpoint, path: str | Path, overwrite: bool = False) -> None:
    path = Path(path).expanduser()
    replaceable = path.is_dir() and (not any(path.iterdir()) or any((path / name).exists() for name in MARKERS))
    if overwrite and path.exists() and not replaceable:
        raise SnowError(f"{path} is not a checkpoint, so it will not be replaced")
    with staged(path, overwrite) as draft:
        brax_format.write(draft, checkpoint)


def require_finite(checkpoint: Checkpoint) -> None:
    tree = {"normaliser": vars(checkpoint.normaliser), "actor": checkpoint.policy, "critic": checkpoint.value}
    for path, leaf in jax.tree.leaves_with_path(tree):
        if not np.isfinite(leaf).all():
            raise SnowError(f"{jax.tree_util.keystr(path, simple=True, separator='/')} holds NaN or infinity")


def _unsupported(checkpoint: Checkpoint) -> str | None:
    architecture, means = checkpoint.architecture, by_key(checkpoint.normaliser.mean)
    if architecture.activation not in inference.ACTIVATIONS:
        return f"its activation is {architecture.activation!r}, not one of {', '.join(inference.ACTIVATIONS)}"
    if any(mean.ndim != 1 for mean in means.values()):
        return "its observations are not vectors"
    for role, (key, network) in checkpoint.networks.items():
        dense = layers(network)
        extra = len(jax.tree.leaves(network)) - 2 * len(dense)
        std_leaves = (1 + architecture.state_dependent_std) * (architecture.distribution_type == "normal")
        if not dense or extra != (std_leaves if role == "actor" else 0):
            return f"its {role} is not the plain MLP that its config describes"
        if key not in means:
            return f"its {role} reads {key!r}, but the normaliser has only {', '.join(means)}"
        if input_size(network) != len(means[key]):
            return f"its {role} takes {input_size(network)} inputs, but the normaliser has {len(means[key])}"
    return None
