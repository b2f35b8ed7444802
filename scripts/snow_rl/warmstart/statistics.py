"""Statistics for new channels, given or measured, from a file."""

import json
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from snow_rl.checkpoint.formats import MAX_BYTES
from snow_rl.checkpoint.model import STD_RANGE
from snow_rl.config import load
from snow_rl.config.values import Real, Section, explain
from snow_rl.errors import SnowError
from snow_rl.files import first_line
from snow_rl.warmstart.expand import Statistics


class Given(Section):
    mean: list[Real] | None = None
    std: list[Real] | None = None


def read_statistics(path: Path) -> Statistics:
    """YAML or JSON gives `mean` and `std` by key. An .npz gives samples of the new channels by key."""
    if path.suffix.lower() == ".npz":
        return {key: _measured(rows) for key, rows in read_samples(path).items()}
    try:
        given = TypeAdapter(dict[str, Given]).validate_python(_read_text(path))
    except ValidationError as error:
        raise SnowError(f"{path}: {explain(error)}") from None
    return {key: each.model_dump(exclude_none=True) for key, each in given.items()}


def _measured(rows: np.ndarray) -> dict[str, list[float]]:
    with np.errstate(all="ignore"):  # an overflow is refused with the other values that are out of range
        mean, std = rows.mean(axis=0), rows.std(axis=0)
    # A channel that never varied gets std 1, so that its first change is not magnified.
    return {"mean": mean.tolist(), "std": np.where(std < STD_RANGE[0], 1, std).tolist()}


def _read_text(path: Path) -> Any:
    """JSON is not simply read as YAML, which forbids the tabs that it may be indented with."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, times in Counter(key for key, _ in pairs).items():
            if times > 1:
                raise SnowError(f"{path}: the key {key!r} is given twice")
        return dict(pairs)

    if path.stat().st_size > load.MAX_BYTES:
        raise SnowError(f"{path} is larger than {load.MAX_BYTES} bytes, which is the limit")
    try:
        return json.loads(path.read_bytes(), object_pairs_hook=without_repeats)
    except json.JSONDecodeError, UnicodeDecodeError, RecursionError:
        return load.read_yaml(path)


def read_samples(path: Path) -> dict[str, np.ndarray]:
    """One (sample, channel) array for each observation key."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise ValueError(f"it unpacks to more than {MAX_BYTES >> 20} MiB, which is the limit")
            file.seek(0)
            with np.load(file, allow_pickle=False) as arrays:
                samples = {key: arrays[key].astype(float, casting="same_kind") for key in arrays}
        except Exception as error:  # zipfile, zlib and NumPy's header parser each raise their own kinds
            raise SnowError(f"{path} is not an intact .npz file of numeric arrays: {first_line(error)}") from None
    if not samples:
        raise SnowError(f"{path} holds no arrays")
    for key, rows in samples.items():
        if rows.ndim != 2 or len(rows) < 2 or not np.isfinite(rows).all():
            raise SnowError(f"{path}: {key!r} must be finite, with one row a sample and two rows or more")
    return samples
