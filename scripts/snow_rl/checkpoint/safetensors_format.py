"""The state dicts of rsl_rl's actor and critic, as safetensors. Each version nests the same tensors in its own way."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from snow_rl.checkpoint.model import (
    ASSUMED_COUNT,
    ASSUMED_STD,
    EXACT_GELU,
    USUAL_KEYS,
    Architecture,
    Checkpoint,
    NeedsActivation,
    Normaliser,
    mlp,
    normal_policy,
)
from snow_rl.errors import SnowError
from snow_rl.files import first_line

RECORD = "snow_rl"  # in the metadata: what a folder keeps in its manifest
EPS = np.float32(0.01)  # rsl_rl divides by std + EPS, and does not save it
ACTIVATION_NAMES = {"lrelu": "leaky_relu", "crelu": "celu", "gelu": EXACT_GELU}
LINEAR = re.compile(r"(?P<prefix>.*?)(?P<index>\d+)\.(?P<part>weight|bias)")
STDS = {"std": "scalar", "std_param": "scalar", "log_std": "log", "log_std_param": "log"}
Tensors = dict[str, np.ndarray]


@dataclass
class Names:
    """What one network's tensors are called."""

    layers: dict[int, dict[str, str]] = field(default_factory=dict)  # by place in the Sequential: weight and bias
    statistics: dict[str, str] = field(default_factory=dict)  # _mean, _std, _var and count
    std: str | None = None


def read_tensors(path: Path) -> tuple[Tensors, dict[str, str]]:
    try:
        with safetensors.safe_open(path, "np") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except (safetensors.SafetensorError, TypeError) as error:
        raise SnowError(f"{path} is not valid safetensors: {first_line(error)}") from None


def write_tensors(path: Path, tensors: Tensors, metadata: dict[str, str], facts: dict[str, Any]) -> None:
    in_order = {name: np.array(tensor, order="C") for name, tensor in tensors.items()}  # safetensors ignores strides
    path.write_bytes(safetensors.numpy.save(in_order, metadata | {RECORD: json.dumps(facts)}))


def names_by_role(path: Path, tensors: Tensors) -> dict[str, Names]:
    """Accounts for every tensor, or refuses."""
    roles: dict[str, Names] = {}
    prefixes: dict[str, str] = {}
    for name, tensor in tensors.items():
        if name.startswith("rnd_"):  # the networks of an exploration bonus, which do not act
            continue
        role = "critic" if re.search(r"(?<!actor_)critic|privileged", name) else "actor"
        names, last, linear = roles.setdefault(role, Names()), name.rpartition(".")[2], LINEAR.fullmatch(name)
        is_linear = linear and tensor.ndim == (2 if last == "weight" else 1) and int(linear["index"]) % 2 == 0
        if linear and is_linear and prefixes.setdefault(role, linear["prefix"]) == linear["prefix"]:
            names.layers.setdefault(int(linear["index"]), {})[last] = name
        elif last in ("_mean", "_std", "_var", "count") and last not in names.statistics:
            names.statistics[last] = name
        elif last in STDS and role == "actor" and names.std is None:
            names.std = name
        else:
            raise SnowError(
                f"{path} is not an rsl_rl MLP: {name!r} is no layer, normaliser or std of its actor or critic. "
                "Any other network can be expanded as ONNX"
            )
    return {role: roles[role] for role in USUAL_KEYS if role in roles}


def read(path: Path, activation: str | None) -> Checkpoint:
    tensors, metadata = read_tensors(path)
    roles = names_by_role(path, tensors)
    if "actor" in roles and "critic" in roles and roles["actor"].std is None:
        raise SnowError(f"{path} has no std or log_std, so its actor's outputs may be actions or actions and stds")
    try:
        facts = dict(json.loads(metadata.get(RECORD, "{}")))
        activation = facts.pop("activation", None) or ACTIVATION_NAMES.get(activation or "", activation)
        checkpoint = _checkpoint(tensors, roles, activation or "elu", facts)
    except KeyError, IndexError, ValueError, TypeError:
        raise SnowError(f"{path} is not an rsl_rl MLP: part of a network or of its normaliser is missing") from None
    if activation is None:
        raise NeedsActivation(path, "rsl_rl's default is elu")
    return checkpoint


def _checkpoint(tensors: Tensors, roles: dict[str, Names], activation: str, facts: dict[str, Any]) -> Checkpoint:
    dense = {role: _layers(tensors, names) for role, names in roles.items()}
    found = {role: _statistics(tensors, names, len(dense[role][0]["kernel"])) for role, names in roles.items()}
    keys = {role: USUAL_KEYS[role] for role in roles}
    if "critic" in roles and _critic_shares(tensors, roles["critic"], found):
        keys["critic"] = keys["actor"]
        del found["critic"]
    counts = [int(tensors[names.statistics["count"]]) for names in roles.values() if "count" in names.statistics]
    count = max(counts, default=ASSUMED_COUNT)
    mean, std, variance = ({keys[role]: found[role][row] for role in found} for row in range(3))
    normaliser = Normaliser(mean, std, {key: each * np.float32(count) for key, each in variance.items()}, count)

    std_name = roles["actor"].std
    std_type = STDS[std_name.rpartition(".")[2]] if std_name else "scalar"
    action_std = tensors[std_name] if std_name else np.full_like(dense["actor"][-1]["bias"], ASSUMED_STD)
    hidden = {role: [len(layer["bias"]) for layer in layers[:-1]] for role, layers in dense.items()}
    architecture = Architecture(
        normalize_observations=any(names.statistics for names in roles.values()),
        activation=activation,
        distribution_type="normal",
        noise_std_type=std_type,  # type: ignore[arg-type]
        policy_hidden_layer_sizes=hidden["actor"],
        value_hidden_layer_sizes=hidden.get("critic", hidden["actor"]),
        value_obs_key=keys.get("critic", keys["actor"]),
    )
    assumed = [name for name, known in (("count", counts), ("std", std_name)) if not known]
    critic = {"params": mlp(dense["critic"])} if "critic" in dense else None
    policy = normal_policy(dense["actor"], std_type, action_std)
    return Checkpoint(normaliser, policy, critic, architecture, facts | {"assumed": assumed})


def _layers(tensors: Tensors, names: Names) -> list[dict[str, np.ndarray]]:
    parts = [names.layers[2 * index] for index in range(len(names.layers))]  # the activations lie between
    return [{"kernel": tensors[each["weight"]].T, "bias": tensors[each["bias"]]} for each in parts]


def _statistics(tensors: Tensors, names: Names, size: int) -> np.ndarray:
    """Three rows: the mean, the divisor, and the square of the divisor that the next update will start from."""
    if not names.statistics:
        return np.repeat(np.array([[0], [1], [1]], np.float32), size, axis=1)
    mean, std, variance = (tensors[names.statistics[name]].ravel() for name in ("_mean", "_std", "_var"))
    return np.array([mean, std + EPS, np.square(np.sqrt(variance) + EPS)])


def _critic_shares(tensors: Tensors, critic: Names, found: dict[str, np.ndarray]) -> bool:
    """With no privileged observation, rsl_rl's critic has the actor's statistics, or a set that it never used."""
    unused = "count" in critic.statistics and not tensors[critic.statistics["count"]]
    return np.array_equal(found["actor"], found["critic"]) or (unused and found["actor"].shape == found["critic"].shape)
