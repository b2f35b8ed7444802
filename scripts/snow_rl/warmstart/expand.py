"""Insert zero rows into first layers, and matching entries into the normaliser."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import Checkpoint, Normaliser, by_key, layers, map_keys
from snow_rl.checkpoint.storage import require_finite
from snow_rl.config.values import unknown
from snow_rl.errors import SnowError
from snow_rl.sensing import layout

MAX_INPUTS = 100_000
INHERITED_FACTS = ("definition", "seed", "steps", "backend", "device")  # of the training behind the weights

Statistics = Mapping[str, Mapping[str, Sequence[float]]]  # by key: "mean" and "std" of its new channels


@dataclass(frozen=True)
class Insertion:
    """`count` new channels of the observation `key`, before the source's channel `index`."""

    key: str
    index: int
    count: int

    @classmethod
    def parse(cls, text: str) -> "Insertion":
        try:
            key, index, count = text.rsplit(":", 2)
            return cls(key.strip(), int(index), int(count))
        except ValueError:
            raise SnowError(f"--insert takes KEY:INDEX:COUNT, such as state:103:53, not {text!r}") from None


def sizes_of(normaliser: Normaliser) -> dict[str, int]:
    return {key: len(mean) for key, mean in by_key(normaliser.mean).items()}


def snow_insertions(source: Checkpoint) -> list[Insertion]:
    sizes = sizes_of(source.normaliser)
    found = {role: sizes[key] for role, (key, _) in source.networks.items()}
    stock = dict(zip(("actor", "critic"), layout.STOCK_SIZES, strict=True))
    if any(size != layout.STOCK_SIZES[stock[role]] for role, size in found.items()):
        inputs = " and ".join(f"{size} {role}" for role, size in found.items())
        raise SnowError(
            f"the snow layout extends a G1 with 103 actor and 216 critic inputs, but this checkpoint has "
            f"{inputs} inputs; say where to add channels with --insert KEY:INDEX:COUNT"
        )
    keys = {key: stock[role] for role, (key, _) in source.networks.items()}
    if sizes.get(layout.CRITIC_KEY) == layout.STOCK_SIZES[layout.CRITIC_KEY]:
        keys.setdefault(layout.CRITIC_KEY, layout.CRITIC_KEY)
    return [Insertion(key, sizes[key], len(layout.ADDED[name])) for key, name in keys.items()]


def new_channels(sizes: Mapping[str, int], insertions: Sequence[Insertion]) -> dict[str, np.ndarray]:
    """For each key, a mask over the expanded observation that is true at the new channels."""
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


def expand_normaliser(normaliser: Normaliser, masks: Mapping[str, np.ndarray], statistics: Statistics) -> Normaliser:
    for key in statistics:
        if key not in masks or not masks[key].any():
            raise SnowError(f"statistics are given for {key!r}, which gains no channels")
    fills = {key: _new_statistics(normaliser, key, is_new.sum(), statistics) for key, is_new in masks.items()}
    fields = {
        name: map_keys(lambda key, old, name=name: spread(old, masks[key], fills[key][name]), getattr(normaliser, name))  # type: ignore[misc]
        for name in ("mean", "std", "summed_variance")
    }
    return dataclasses.replace(normaliser, **fields)


def _new_statistics(normaliser: Normaliser, key: str, count: int, statistics: Statistics) -> dict[str, np.ndarray]:
    given = statistics.get(key, {})
    mean, std = np.array(given.get("mean", np.zeros(count))), np.array(given.get("std", np.ones(count)))
    if mean.shape != (count,) or std.shape != (count,):
        raise SnowError(f"{key!r} gains {count} channels, but has {mean.size} means and {std.size} stds for them")
    if not (np.isfinite(mean).all() and np.isfinite(std).all() and (std > 0).all()):
        raise SnowError(f"the new channels of {key!r} need finite means and stds above zero")
    std = np.maximum(std, np.sqrt(normaliser.std_eps))  # the least that Brax's next update can give
    return {"mean": mean, "std": std, "summed_variance": normaliser.summed_variance_for(std)}


def expand_checkpoint(
    source: Checkpoint, insertions: Sequence[Insertion] = (), statistics: Statistics | None = None
) -> Checkpoint:
    """With no insertions, add the snow layout. New channels start at mean 0 and std 1 unless given."""
    require_finite(source)
    manifest = {name: fact for name, fact in (source.manifest or {}).items() if name in INHERITED_FACTS}
    manifest |= {} if insertions else {"layout": "snow"}
    insertions = insertions or snow_insertions(source)
    masks = new_channels(sizes_of(source.normaliser), insertions)
    networks = {role: expand_network(network, masks[key]) for role, (key, network) in source.networks.items()}
    manifest |= {"parent": weights_digest(source), "insertions": [vars(each) for each in insertions]}
    normaliser = expand_normaliser(source.normaliser, masks, statistics or {})
    return Checkpoint(normaliser, networks["actor"], networks.get("critic"), source.architecture, manifest)
