"""Compare what an ONNX model does in ONNX Runtime with something else, far into the tails."""

import dataclasses

import numpy as np

from snow_rl.checkpoint import inference
from snow_rl.checkpoint.model import FLAT_KEY, Checkpoint, by_key
from snow_rl.checkpoint.onnx_graph import Graph
from snow_rl.errors import SnowError

SPREADS = (1, 3, 10, 100)  # stds from the mean
PROBES = 32
ROUNDING = 1e-4  # allowed in single precision, times the larger of the spread and the output, with which it grows


def probes(mean: np.ndarray, std: np.ndarray, spread: float | np.ndarray) -> np.ndarray:
    noise = np.random.default_rng(0).normal(size=(PROBES, len(mean)))
    return (mean + std * spread * noise).astype(np.float32)


def require_close(name: str, expected: np.ndarray, found: np.ndarray, spread: float) -> float:
    """The largest difference between two outputs, if rounding explains it."""
    if expected.size != found.size:
        raise SnowError(f"{name} has another size in ONNX Runtime")
    compared = np.isfinite(expected.ravel())  # half precision can overflow in the tails
    if spread == 1 and expected.size and not compared.any():
        raise SnowError(f"{name} is never finite in ONNX Runtime")
    expected, found = expected.ravel()[compared], found.ravel()[compared]
    largest = float(np.abs(expected - found).max(initial=0))
    if not largest <= ROUNDING * max(spread, np.abs(expected).max(initial=0)):
        raise SnowError(f"{name} deviates by {largest:.3g} in ONNX Runtime, with inputs at {spread} std")
    return largest


def require_same_actions(graph: Graph, checkpoint: Checkpoint, is_new: np.ndarray | None = None) -> dict[int, float]:
    """The largest difference at each spread. The model is not given the checkpoint's channels where `is_new`."""
    key = checkpoint.readers["actor"]
    mean, std = by_key(checkpoint.normaliser.mean)[key], by_key(checkpoint.normaliser.std)[key]
    actor, deviations = dataclasses.replace(checkpoint, value=None), {}
    for spread in SPREADS:
        obs = probes(mean, std, spread)
        (theirs,) = graph.run({FLAT_KEY: obs if is_new is None else obs[:, ~is_new]}).values()
        ours = inference.outputs(actor, {key: obs})["action"]
        deviations[spread] = require_close("the action", theirs, ours, spread)
    return deviations
