"""The whole training state in one file, so that a killed run can go on."""

import zipfile
from pathlib import Path
from typing import Any

import jax
import numpy as np

from snow_rl.errors import SnowError
from snow_rl.files import staged

History = list[dict[str, float]]


def save(path: Path, identity: str, state: Any, history: History) -> None:
    arrays = {f"state/{index}": leaf for index, leaf in enumerate(jax.device_get(jax.tree.leaves(state)))}
    arrays |= {"columns": list(history[0]), "history": [list(row.values()) for row in history], "identity": identity}
    try:
        with staged(path, overwrite=True) as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
    except OSError as error:
        raise SnowError(
            f"cannot save the training state to {path}: {error.strerror}. Any earlier save is intact, "
            "and the same command continues from it"
        ) from None


def restore(path: Path, identity: str, like: Any) -> tuple[Any, History]:
    leaves, structure = jax.tree.flatten(like)
    try:
        with np.load(path, allow_pickle=False) as arrays:
            is_ours = arrays["identity"] == identity
            if is_ours:
                leaves = [jax.device_put(arrays[f"state/{index}"], leaf.sharding) for index, leaf in enumerate(leaves)]
                columns = arrays["columns"].tolist()
                history = [dict(zip(columns, row, strict=True)) for row in arrays["history"].tolist()]
    except zipfile.BadZipFile, KeyError, ValueError, EOFError:
        raise SnowError(f"the training state {path} is damaged; delete it to start this run again") from None
    if not is_ours:
        raise SnowError(f"{path} holds the state of a run with other settings; use another folder")
    return jax.tree.unflatten(structure, leaves), history
