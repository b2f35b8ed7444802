"""Load and save checkpoints."""

import dataclasses
import itertools
from pathlib import Path

import jax
import numpy as np

from snow_rl.checkpoint import brax_format, inference
from snow_rl.checkpoint.destination import drafted
from snow_rl.checkpoint.formats import format_of
from snow_rl.checkpoint.locate import locate
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import EXACT_GELU, STATISTICS, Architecture, Checkpoint, by_key, input_size, layers
from snow_rl.config.values import unknown
from snow_rl.errors import SnowError

# By the name that a user may give: another that a file may record for the same choice.
SYNONYMS = {"swish": "silu", "silu": "swish", "gelu": EXACT_GELU, "lrelu": "leaky_relu", "crelu": "celu"}


def load(path: str | Path, activation: str | None = None) -> Checkpoint:
    """Whatever `locate` finds. `activation` is for a file that does not record its own."""
    path, activation = locate(path), activation and activation.strip().lower()
    if activation is not None and activation not in (known := sorted({*inference.ACTIVATIONS, *SYNONYMS})):
        raise SnowError(unknown("activation", activation, known))
    checkpoint = _read(path, activation)
    found = checkpoint.architecture.activation
    if activation is not None and found not in (activation, SYNONYMS.get(activation)):
        raise SnowError(f"{path} records the activation {found}, not {activation}")
    try:
        problem = _unsupported(checkpoint)
    except KeyError, IndexError, TypeError, AttributeError:
        problem = "a layer lacks its kernel or bias"
    if problem:
        raise SnowError(f"{path} holds an unsupported network: {problem}")
    return checkpoint


def _read(path: Path, activation: str | None) -> Checkpoint:
    """Each reader is imported only when needed, to keep the commands quick."""
    match format_of(path):
        case "orbax":
            return brax_format.read(path, activation)
        case "msgpack":
            from snow_rl.checkpoint import msgpack_format

            return msgpack_format.read(path, activation)
        case "safetensors":
            from snow_rl.checkpoint import safetensors_format

            return safetensors_format.read(path, activation)
        case "onnx":
            from snow_rl.checkpoint import onnx_graph, onnx_parse

            return onnx_parse.to_checkpoint(onnx_graph.load(path))


def save(checkpoint: Checkpoint, path: str | Path, overwrite: bool = False, like: Path | None = None) -> None:
    """Write a Brax folder, in the tree form of the folder `like` if given. It appears once it has been read back."""
    with drafted(path, overwrite, folder=True) as draft:
        brax_format.write(draft, checkpoint, like)
        try:
            written = brax_format.read(draft)
        except SnowError as error:
            raise SnowError(f"{path} was not written, because it did not read back: {error}") from None
        if _contents(written) != _contents(checkpoint):
            raise SnowError(f"{path} was not written, because it read back with other weights")


def _contents(checkpoint: Checkpoint) -> str:
    """A digest of the numbers alone, since reading corrects a description's layer sizes."""
    return weights_digest(dataclasses.replace(checkpoint, architecture=Architecture()))


def require_finite(checkpoint: Checkpoint) -> None:
    tree = {"normaliser": vars(checkpoint.normaliser), "actor": checkpoint.policy, "critic": checkpoint.value}
    for path, leaf in jax.tree.leaves_with_path(tree):
        if not np.isfinite(leaf).all():
            raise SnowError(f"{jax.tree_util.keystr(path, simple=True, separator='/')} holds NaN or infinity")


def _unsupported(checkpoint: Checkpoint) -> str | None:
    architecture, means = checkpoint.architecture, by_key(checkpoint.normaliser.mean)
    if architecture.activation not in inference.ACTIVATIONS:
        return f"its activation is {architecture.activation!r}, not one of {', '.join(inference.ACTIVATIONS)}"
    numbers = [getattr(checkpoint.normaliser, name) for name in STATISTICS], checkpoint.policy, checkpoint.value
    if not all(isinstance(leaf, np.ndarray) and leaf.dtype.kind in "fV" for leaf in jax.tree.leaves(numbers)):
        return "it holds something other than arrays of floats"  # V is NumPy's kind for bfloat16
    if any(mean.ndim != 1 for mean in means.values()):
        return "its observations are not vectors"
    shapes = [jax.tree.map(np.shape, by_key(getattr(checkpoint.normaliser, name))) for name in STATISTICS]
    if any(each != shapes[0] for each in shapes):
        return "its means, stds and variances differ in size"
    for role, (key, network) in checkpoint.networks.items():
        dense = layers(network)
        extra = len(jax.tree.leaves(network)) - 2 * len(dense)
        std_leaves = (1 + architecture.state_dependent_std) * (architecture.distribution_type == "normal")
        if not dense or extra != (std_leaves if role == "actor" else 0):
            return f"its {role} is not the plain MLP that its config describes"
        widths = [input_size(network), *(len(layer["bias"]) for layer in dense)]
        if [layer["kernel"].shape for layer in dense] != list(itertools.pairwise(widths)):
            return f"the layers of its {role} do not fit each other"
        if key not in means:
            return f"its {role} reads {key!r}, but the normaliser has only {', '.join(means)}"
        if input_size(network) != len(means[key]):
            return f"its {role} takes {input_size(network)} inputs, but the normaliser has {len(means[key])}"
    return None
