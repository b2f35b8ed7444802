"""Widen rsl_rl's tensors under their own names, so that its modules load them."""

from pathlib import Path

import numpy as np

from snow_rl.checkpoint import safetensors_format
from snow_rl.checkpoint.model import RECORDED_FACTS, Checkpoint
from snow_rl.errors import SnowError
from snow_rl.warmstart.expand import Insertion, Statistics, new_channels, new_statistics, spread


def write_expanded(draft: Path, source: Path, expanded: Checkpoint, statistics: Statistics) -> None:
    """The old statistics come from the file, since a Checkpoint holds them with rsl_rl's epsilon added."""
    tensors, metadata = safetensors_format.read_tensors(source)
    facts = {name: fact for name, fact in (expanded.manifest or {}).items() if name in RECORDED_FACTS}
    insertions = [Insertion(**each) for each in facts["insertions"]]
    for role, names in safetensors_format.names_by_role(source, tensors).items():
        key, first = expanded.readers[role], names.layers[0]["weight"]
        masks = new_channels({key: tensors[first].shape[1]}, [each for each in insertions if each.key == key])
        if key in statistics and not names.statistics:
            raise SnowError(f"{source} has no normaliser for {key!r}, to keep the statistics in")
        mean, std = new_statistics(masks, {key: statistics[key]} if key in statistics else {})[key]
        fills = {"_mean": mean, "_std": std, "_var": np.square(std)}
        widened = {first: np.zeros(1)} | {name: fills[part] for part, name in names.statistics.items() if part in fills}
        for name, fill in widened.items():
            columns = tensors[name].T
            tensors[name] = spread(columns, masks[key], fill.reshape(-1, *[1] * (columns.ndim - 1))).T
    safetensors_format.write_tensors(draft, tensors, metadata, facts | {"activation": expanded.architecture.activation})
