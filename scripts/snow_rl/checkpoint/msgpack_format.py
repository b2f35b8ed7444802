"""Brax's params as `flax.serialization.to_bytes` writes them."""

from pathlib import Path
from typing import Any

from flax import serialization

from snow_rl.checkpoint import brax_tree
from snow_rl.checkpoint.model import Checkpoint
from snow_rl.errors import SnowError
from snow_rl.files import first_line


def read(path: Path, activation: str | None) -> Checkpoint:
    try:
        return brax_tree.undescribed(path, _read_tree(path), activation)
    except RecursionError:
        raise SnowError(f"{path} is nested too deeply to be a policy") from None


def write(path: Path, checkpoint: Checkpoint, like: Path) -> None:
    path.write_bytes(serialization.msgpack_serialize(brax_tree.refilled(like, _read_tree(like), checkpoint)))


def _read_tree(path: Path) -> Any:
    try:
        return serialization.msgpack_restore(path.read_bytes())
    except (ValueError, TypeError, KeyError) as error:
        raise SnowError(f"{path} is not valid Flax msgpack: {first_line(error)}") from None
