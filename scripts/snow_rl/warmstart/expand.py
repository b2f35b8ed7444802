"""Insert zero rows into first layers, and matching entries into the normaliser."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import STATISTICS, STD_RANGE, TRIMMED, Checkpoint, Normaliser, layers, map_keys
from snow_rl.checkpoint.storage import require_finite
from snow_rl.config.values import unknown
from snow_rl.errors import SnowError

MAX_INPUTS = 100_000
MAX_MEAN = 1e12  # so that a normalised value, and the square of one that is not, fit in float32
# Of the training behind the weights, and of the file that they were first read from.
INHERITED_FACTS = ("definition", "seed", "steps", "backend", "device", "assumed", "onnx", TRIMMED)

Masks = Mapping[str, np.ndarray]  # by key: true at the new channels of the expanded observation
Statistics = Mapping[str, Mapping[str, Sequence[float]]]  # by key: "mean" and "std" of its new channels


@dataclass(frozen=True)
class Insertion:
    """`count` new channels of the observation `key`, before the source's channel `index`."""

    key: str
    index: int
    count: int

    @classmethod
    def parse(cls, text: str) -> Insertion:
        try:
            key, index, count = text.rsplit(":", 2)
            return cls(key.strip(), int(index), int(count))
        except ValueError:
            raise SnowError(f"--insert takes KEY:INDEX:COUNT, such as state:103:53, not {text!r}") from None


def new_channels(sizes: Mapping[str, int], insertions: Sequence[Insertion]) -> Masks:
    for insertion in insertions:
        if insertion.key not in sizes:
            raise SnowError(unknown("observation key", insertion.key, sizes))
        if not 0 <= insertion.index <= sizes[insertion.key]:
            size = sizes[insertion.key]
            raise SnowError(f"index {insertion.index} is outside {insertion.key!r}, which has {size} channels")
        if insertion.count < 1:
            raise SnowError(f"cannot insert {insertion.count} channels into {insertion.key!r}; inputs only grow")
    masks = {}
    for key, size in sizes.items():
        own = [insertion for insertion in insertions if insertion.key == key]
        if size + sum(insertion.count for insertion in own) > MAX_INPUTS:
            raise SnowError(f"{key!r} would have more than {MAX_INPUTS} channels, which is the limit")
        positions = np.array([insertion.index for insertion in own for _ in range(insertion.count)], int)
        masks[key] = np.insert(np.zeros(size, bool), positions, True)
    return masks


def spread(values: Any, is_new: np.ndarray, fill: Any) -> np.ndarray:
    """The rows of `values` in order, with `fill` in the rows where `is_new`."""
    values = np.asarray(values)
    wider = np.empty((len(is_new), *values.shape[1:]), values.dtype)
    wider[~is_new], wider[is_new] = values, fill
    return wider


def expand_network(network: Any, is_new: np.ndarray) -> Any:
    network = jax.tree.map(np.asarray, network)  # also copies the containers
    first = layers(network)[0]
    first["kernel"] = spread(first["kernel"], is_new, 0)
    return network


def new_statistics(masks: Masks, statistics: Statistics) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The mean and std of each key's new channels, which are 0 and 1 unless given."""
    for key in statistics:
        if key not in masks or not masks[key].any():
            raise SnowError(f"statistics are given for {key!r}, which gains no channels")
    found = {}
    for key, is_new in masks.items():
        given, count = statistics.get(key, {}), is_new.sum()
        mean = np.array(given.get("mean", np.zeros(count)), float)
        std = np.array(given.get("std", np.ones(count)), float)
        if mean.shape != (count,) or std.shape != (count,):
            raise SnowError(f"{key!r} gains {count} channels, but has {mean.size} means and {std.size} stds for them")
        if not ((np.abs(mean) <= MAX_MEAN) & (STD_RANGE[0] <= std) & (std <= STD_RANGE[1])).all():
            raise SnowError(
                f"the new channels of {key!r} need finite means within {MAX_MEAN:g} of zero, "
                f"and stds from {STD_RANGE[0]:g} to {STD_RANGE[1]:g}"
            )
        found[key] = mean, std
    return found


def expand_normaliser(normaliser: Normaliser, masks: Masks, statistics: Statistics) -> Normaliser:
    fills: dict[str, dict[str, np.ndarray]] = {name: {} for name in STATISTICS}
    for key, (mean, std) in new_statistics(masks, statistics).items():
        std = np.maximum(std, np.sqrt(normaliser.std_eps))  # the least that Brax's next update can give
        for name, fill in zip(STATISTICS, (mean, std, normaliser.summed_variance_for(std)), strict=True):
            fills[name][key] = fill

    def widened(name: str) -> Any:
        return map_keys(lambda key, old: spread(old, masks[key], fills[name][key]), getattr(normaliser, name))

    return dataclasses.replace(normaliser, **{name: widened(name) for name in STATISTICS})


def insert_channels(
    source: Checkpoint,
    insertions: Sequence[Insertion],
    statistics: Statistics | None = None,
    facts: Mapping[str, Any] | None = None,
) -> Checkpoint:
    """`facts` go into the manifest, to say what the new channels are."""
    require_finite(source)
    masks = new_channels(source.input_sizes, insertions)
    networks = {role: expand_network(network, masks[key]) for role, (key, network) in source.networks.items()}
    manifest = {name: fact for name, fact in (source.manifest or {}).items() if name in INHERITED_FACTS}
    manifest |= {"parent": weights_digest(source), "insertions": [vars(each) for each in insertions], **(facts or {})}
    normaliser = expand_normaliser(source.normaliser, masks, statistics or {})
    expanded = Checkpoint(normaliser, networks["actor"], networks.get("critic"), source.architecture, manifest)
    require_finite(expanded)
    return expanded
