"""What a checkpoint computes: in NumPy and double precision, or in JAX. Tests hold it to Brax's own networks."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from snow_rl.checkpoint.model import EXACT_GELU, Architecture, Checkpoint, by_key, layers

TANH_NORMAL_MIN_STD = 0.001
Array = Any  # NumPy's or JAX's


def _library(x: Array) -> Any:
    return x.__array_namespace__()


def _tanh(x: Array) -> Array:
    return _library(x).tanh(x)


def _softplus(x: Array) -> Array:
    return _library(x).logaddexp(x, 0)


def _sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * _tanh(x / 2)


def _elu(x: Array, alpha: float = 1.0) -> Array:
    return x.clip(min=0) + alpha * _library(x).expm1(x.clip(max=0))


def _exact_gelu(x: Array) -> Array:
    special = "scipy.special" if _library(x) is np else "jax.scipy.special"  # slow to import, and seldom needed
    return x * importlib.import_module(special).ndtr(x)


ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "silu": lambda x: x * _sigmoid(x),
    "swish": lambda x: x * _sigmoid(x),
    "relu": lambda x: x.clip(min=0),
    "leaky_relu": lambda x: x.clip(min=0.01 * x),
    "elu": _elu,
    "celu": _elu,
    "selu": lambda x: 1.0507009873554805 * _elu(x, 1.6732632423543772),
    "gelu": lambda x: x * _sigmoid(2 * (2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)),
    EXACT_GELU: _exact_gelu,
    "mish": lambda x: x * _tanh(_softplus(x)),
    "tanh": _tanh,
    "sigmoid": _sigmoid,
    "softplus": _softplus,
    "soft_sign": lambda x: x / (1 + abs(x)),
}


def _dense(layer: dict[str, Any], x: Array) -> Array:
    return x @ layer["kernel"] + layer["bias"]


def features(architecture: Architecture, network: Any, mean: Array, std: Array, obs: Array) -> Array:
    """What a network's last layer reads."""
    x = (obs - mean) / std if architecture.normalize_observations else obs
    for layer in layers(network)[:-1]:
        x = ACTIVATIONS[architecture.activation](_dense(layer, x))
    return x


def action(architecture: Architecture, policy: Any, features: Array) -> Array:
    """The deterministic one."""
    head = _dense(layers(policy)[-1], features)
    if architecture.distribution_type == "tanh_normal":
        return _tanh(head[..., : head.shape[-1] // 2])
    if architecture.mean_clip_scale is not None:
        return architecture.mean_clip_scale * ACTIVATIONS["soft_sign"](head)
    return head


def _features(checkpoint: Checkpoint, key: str, network: Any, obs: dict[str, np.ndarray]) -> np.ndarray:
    mean, std = by_key(checkpoint.normaliser.mean)[key], by_key(checkpoint.normaliser.std)[key]
    return features(checkpoint.architecture, network, mean, std, np.asarray(obs[key], float))


def _action_std(checkpoint: Checkpoint, features: np.ndarray) -> np.ndarray:
    params, architecture = checkpoint.policy["params"], checkpoint.architecture
    if architecture.distribution_type == "tanh_normal":
        raw = _dense(layers(checkpoint.policy)[-1], features)[..., checkpoint.action_size :]
        return _softplus(raw) + TANH_NORMAL_MIN_STD
    if architecture.state_dependent_std:
        raw = _dense(params["Dense_1"], features)
        return np.exp(raw) if architecture.noise_std_type == "log" else raw
    if architecture.noise_std_type == "log":
        return np.exp(params["std_logparam"]["log_value"])
    return params["std_param"]["value"]


def outputs(checkpoint: Checkpoint, obs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The deterministic `action`, the `action_std` and, with a critic, the `value`."""
    hidden = _features(checkpoint, *checkpoint.networks["actor"], obs)
    results = {"action": action(checkpoint.architecture, checkpoint.policy, hidden)}
    results["action_std"] = np.broadcast_to(_action_std(checkpoint, hidden), results["action"].shape)
    if checkpoint.value is not None:
        hidden = _features(checkpoint, *checkpoint.networks["critic"], obs)
        results["value"] = _dense(layers(checkpoint.value)[-1], hidden).mean(axis=-1)  # over any quantiles
    return results
