"""What a checkpoint computes, in NumPy and double precision. Tests hold it to Brax's own networks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from snow_rl.checkpoint.model import EXACT_GELU, Checkpoint, by_key, layers

TANH_NORMAL_MIN_STD = 0.001


def _softplus(x: np.ndarray) -> np.ndarray:
    return np.logaddexp(x, 0)


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(x / 2)


def _elu(x: np.ndarray, alpha: float = 1.0) -> np.ndarray:
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0)))


def _exact_gelu(x: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr  # slow to import, and seldom needed

    return x * ndtr(x)


ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "silu": lambda x: x * _sigmoid(x),
    "swish": lambda x: x * _sigmoid(x),
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
    "elu": _elu,
    "celu": _elu,
    "selu": lambda x: 1.0507009873554805 * _elu(x, 1.6732632423543772),
    "gelu": lambda x: x * _sigmoid(2 * np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)),
    EXACT_GELU: _exact_gelu,
    "mish": lambda x: x * np.tanh(_softplus(x)),
    "tanh": np.tanh,
    "sigmoid": _sigmoid,
    "softplus": _softplus,
    "soft_sign": lambda x: x / (1 + np.abs(x)),
}


def _dense(layer: dict[str, Any], x: np.ndarray) -> np.ndarray:
    return x @ layer["kernel"] + layer["bias"]


def _features(checkpoint: Checkpoint, key: str, network: Any, obs: dict[str, np.ndarray]) -> np.ndarray:
    x = np.asarray(obs[key], float)
    if checkpoint.architecture.normalize_observations:
        x = (x - by_key(checkpoint.normaliser.mean)[key]) / by_key(checkpoint.normaliser.std)[key]
    for layer in layers(network)[:-1]:
        x = ACTIVATIONS[checkpoint.architecture.activation](_dense(layer, x))
    return x


def _normal_std(checkpoint: Checkpoint, features: np.ndarray) -> np.ndarray:
    params, architecture = checkpoint.policy["params"], checkpoint.architecture
    if architecture.state_dependent_std:
        raw = _dense(params["Dense_1"], features)
        return np.exp(raw) if architecture.noise_std_type == "log" else raw
    if architecture.noise_std_type == "log":
        return np.exp(params["std_logparam"]["log_value"])
    return params["std_param"]["value"]


def outputs(checkpoint: Checkpoint, obs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The deterministic `action`, the `action_std` and, with a critic, the `value`."""
    architecture = checkpoint.architecture
    features = _features(checkpoint, *checkpoint.networks["actor"], obs)
    head = _dense(layers(checkpoint.policy)[-1], features)
    if architecture.distribution_type == "tanh_normal":
        mean, raw_std = np.split(head, 2, axis=-1)
        results = {"action": np.tanh(mean), "action_std": _softplus(raw_std) + TANH_NORMAL_MIN_STD}
    else:
        if architecture.mean_clip_scale is not None:
            head = architecture.mean_clip_scale * ACTIVATIONS["soft_sign"](head)
        results = {"action": head, "action_std": np.broadcast_to(_normal_std(checkpoint, features), head.shape)}
    if checkpoint.value is not None:
        features = _features(checkpoint, *checkpoint.networks["critic"], obs)
        results["value"] = _dense(layers(checkpoint.value)[-1], features).mean(axis=-1)  # over any quantiles
    return results
