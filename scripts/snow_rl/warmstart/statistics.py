"""Statistics for new channels, given or measured, from a file."""

import zipfile
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from snow_rl.config.load import explain, read_yaml
from snow_rl.config.values import Real, Section
from snow_rl.errors import SnowError
from snow_rl.warmstart.expand import Statistics


class Given(Section):
    mean: list[Real] | None = None
    std: list[Real] | None = None


def read_statistics(path: Path) -> Statistics:
    """YAML or JSON gives `mean` and `std` by key. An .npz gives samples of the new channels by key."""
    if path.suffix.lower() != ".npz":
        try:
            given = TypeAdapter(dict[str, Given]).validate_python(read_yaml(path))
        except ValidationError as error:
            raise SnowError(f"{path}: {explain(error)}") from None
        return {key: each.model_dump(exclude_none=True) for key, each in given.items()}
    samples = read_samples(path)
    # A channel that never varied gets std 1, so that its first change is not magnified.
    return {
        key: {"mean": rows.mean(axis=0).tolist(), "std": np.where(np.ptp(rows, axis=0), rows.std(axis=0), 1).tolist()}
        for key, rows in samples.items()
    }


def read_samples(path: Path) -> dict[str, np.ndarray]:
    """One (sample, channel) array for each observation key."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            samples = {key: np.asarray(arrays[key], float) for key in arrays}
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile):
        raise SnowError(f"{path} is not an .npz file of numeric arrays") from None
    for key, rows in samples.items():
        if rows.ndim != 2 or len(rows) < 2 or not np.isfinite(rows).all():
            raise SnowError(f"{path}: {key!r} must be finite, with one row a sample and two rows or more")
    return samples
