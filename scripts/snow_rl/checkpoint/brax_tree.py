"""Brax's params as nested lists and dicts, which is how orbax and Flax's msgpack give them back."""

import copy
import dataclasses
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from snow_rl.checkpoint.model import (
    FLAT_KEY,
    STATISTICS,
    USUAL_KEYS,
    Architecture,
    Checkpoint,
    NeedsActivation,
    Normaliser,
    input_size,
    layers,
    likeliest_key,
)
from snow_rl.errors import SnowError

CRITIC_NAME = re.compile(r"value|critic|^/2$")


def to_checkpoint(path: Path, tree: Any, keywords: dict[str, Any], described: bool) -> Checkpoint:
    """`keywords` are those of Architecture. Unless they come from a config, the rest are read from the weights."""
    parts = _parts(path, tree)
    actor, critic = parts["actor"], parts.get("critic")
    try:
        if "statistics" in parts:
            normaliser = _normaliser(parts["statistics"])
        else:
            normaliser, keywords = _no_normaliser(actor, critic), keywords | {"normalize_observations": False}
        if not described:
            keywords = _evident_keywords(normaliser, actor, critic) | keywords
        # Sizes come from the kernels, because the ones in a config are sometimes wrong.
        for name, network in (("policy", actor), ("value", critic)):
            if network is not None:
                hidden = [len(layer["bias"]) for layer in layers(network)[:-1]]
                keywords = keywords | {f"{name}_hidden_layer_sizes": hidden}
        return Checkpoint(normaliser, actor, critic, Architecture(**keywords))
    except ValidationError as error:
        first = error.errors()[0]
        raise SnowError(f"{path} has an unsupported {first['loc'][0]}: {first['input']!r}") from None
    except KeyError, IndexError, TypeError, AttributeError:
        raise SnowError(f"{path} holds an unsupported network; only Brax's plain MLPs can be read") from None


def from_checkpoint(checkpoint: Checkpoint) -> list[Any]:
    """As today's Brax saves it."""
    normaliser, count = checkpoint.normaliser, checkpoint.normaliser.count
    statistics = {name: getattr(normaliser, name) for name in (*STATISTICS, "std_eps")}
    if isinstance(count, float):
        statistics["count"] = np.array(count, np.float32)
    else:
        statistics["count"] = {"hi": np.array(count >> 32, np.uint32), "lo": np.array(count & 0xFFFFFFFF, np.uint32)}
    return [statistics, *(weights for _, weights in checkpoint.networks.values())]


def refilled(path: Path, tree: Any, checkpoint: Checkpoint) -> Any:
    """The same tree with this checkpoint's numbers, so that the code that saved the one restores the other."""
    tree = copy.deepcopy(tree)
    parts = _parts(path, tree)
    for role, (_, network) in checkpoint.networks.items():
        parts[role].update(network)
    if "statistics" in parts:
        parts["statistics"].update({name: getattr(checkpoint.normaliser, name) for name in STATISTICS})
    return tree


def _parts(path: Path, tree: Any) -> dict[str, Any]:
    """The `actor` and, where there are any, the `critic` and the `statistics`."""
    parts = {}
    for role, name, part in _find_parts(tree, ""):
        if role is None or role in parts:
            raise SnowError(
                f"{path} does not hold Brax PPO's (normaliser, policy) or (normaliser, policy, value): "
                f"{name[1:]!r} is none of these. Any other network can be expanded as ONNX"
            )
        parts[role] = part
    if "actor" not in parts:
        raise SnowError(f"{path} holds no policy network")
    return parts


def _find_parts(node: Any, name: str) -> Iterator[tuple[str | None, str, Any]]:
    if isinstance(node, list | tuple):
        node = dict(enumerate(node))
    if not isinstance(node, Mapping):
        if np.ndim(node):  # a lone number, such as a step count, does no harm
            yield None, name, node
    elif {*STATISTICS, "count"} <= set(node):
        yield "statistics", name, node
    elif isinstance(node.get("params"), Mapping) and {"hidden_0", "MLP_0"} & set(node["params"]):
        yield "critic" if CRITIC_NAME.search(name) else "actor", name, node
    else:
        for key, child in node.items():
            yield from _find_parts(child, f"{name}/{key}")


def _normaliser(statistics: Mapping[str, Any]) -> Normaliser:
    count = statistics["count"]
    return Normaliser(
        **{name: statistics[name] for name in STATISTICS},
        count=int(count["hi"]) << 32 | int(count["lo"]) if isinstance(count, Mapping) else float(count),
        std_eps=float(statistics.get("std_eps", 0.0)),
    )


def _no_normaliser(actor: Any, critic: Any) -> Normaliser:
    sizes = {FLAT_KEY: input_size(actor)}
    if critic is not None and input_size(critic) != input_size(actor):
        sizes[USUAL_KEYS["critic"]] = input_size(critic)
    mean = {key: np.zeros(size, np.float32) for key, size in sizes.items()}
    return Normaliser(mean, {key: zeros + 1 for key, zeros in mean.items()}, mean, 0)


def _evident_keywords(normaliser: Normaliser, actor: Any, critic: Any) -> dict[str, Any]:
    sizes = normaliser.sizes
    keywords: dict[str, Any] = {"policy_obs_key": likeliest_key(sizes, "actor", actor)}
    keywords["value_obs_key"] = keywords["policy_obs_key"] if critic is None else likeliest_key(sizes, "critic", critic)
    if "Dense_0" in actor["params"]:
        keywords["distribution_type"] = "normal"
        keywords["noise_std_type"] = "log" if "std_logparam" in actor["params"] else "scalar"
        keywords["state_dependent_std"] = "Dense_1" in actor["params"]
    if critic is not None and "MLP_0" in critic["params"]:
        keywords |= {"use_distributional_critic": True, "num_quantiles": len(layers(critic)[-1]["bias"])}
    return keywords


def undescribed(path: Path, tree: Any, activation: str | None) -> Checkpoint:
    """Params that were saved with no config."""
    checkpoint = to_checkpoint(path, tree, {"activation": activation or "silu"}, described=False)
    if activation is None:
        raise NeedsActivation(path, "Brax's default is swish")
    # Brax gathers statistics whether or not it applies them.
    assumed = ["normalisation"] if checkpoint.architecture.normalize_observations else []
    return dataclasses.replace(checkpoint, manifest={"assumed": assumed})
