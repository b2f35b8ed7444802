"""The folder that Brax's PPO writes and `load_policy` opens: an orbax tree and a JSON description."""

import dataclasses
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from snow_rl.checkpoint import brax_tree, manifest
from snow_rl.checkpoint.model import EXACT_GELU, Checkpoint
from snow_rl.errors import SnowError
from snow_rl.files import first_line, write_json

CONFIG_NAME = "ppo_network_config.json"
OLD_CONFIG_NAME = "config.json"  # before Brax 0.12.2
OURS = "snow_rl_format"  # in the config, so that a lost manifest is noticed
METADATA_BYTES = 2**17  # ample for what orbax writes beside the numbers


def read(folder: Path, activation: str | None = None) -> Checkpoint:
    recorded = manifest.read_checked(folder) if manifest.is_in(folder) else None
    config = _read_config(folder)
    if config is None:
        return brax_tree.undescribed(folder, _read_tree(folder), activation)
    if OURS in config:
        recorded = recorded or manifest.read_checked(folder)
    keywords = _given_keywords(config) | {"normalize_observations": config.get("normalize_observations", True)}
    checkpoint = brax_tree.to_checkpoint(folder, _read_tree(folder), keywords, described=True)
    return dataclasses.replace(checkpoint, manifest=recorded)


def write(folder: Path, checkpoint: Checkpoint, like: Path | None = None) -> None:
    """With `like`, keep that folder's tree and config keys: an older Brax refuses any that it does not know."""
    architecture = checkpoint.architecture
    if architecture.activation == EXACT_GELU:
        raise SnowError("Brax has only an approximation of PyTorch's GELU; write .safetensors or export to ONNX")
    # Brax's loader takes all statistics for Welford's, so others would collapse at its next update.
    checkpoint = dataclasses.replace(checkpoint, normaliser=checkpoint.normaliser.as_welford())
    keywords = architecture.brax_keywords()
    if like is None:
        _write_tree(folder, brax_tree.from_checkpoint(checkpoint))
    else:
        _write_tree(folder, brax_tree.refilled(like, _read_tree(like), checkpoint))
        theirs = _given_keywords(_read_config(like) or {})
        needed = {*theirs, *architecture.model_dump(exclude_defaults=True), "activation"}
        keywords = theirs | {name: value for name, value in keywords.items() if name in needed}
    config = {
        "action_size": checkpoint.action_size,
        "observation_size": checkpoint.observation_size,
        "normalize_observations": architecture.normalize_observations,
        "network_factory_kwargs": keywords,
        OURS: manifest.FORMAT_VERSION,
    }
    write_json(folder / CONFIG_NAME, config)
    manifest.write(folder, checkpoint)


def _read_config(folder: Path) -> dict[str, Any] | None:
    above = folder.resolve().parent
    candidates = [folder / CONFIG_NAME, folder / OLD_CONFIG_NAME, above / CONFIG_NAME, above / OLD_CONFIG_NAME]
    for path in filter(Path.is_file, candidates):
        try:
            config = json.loads(path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise SnowError(f"{path} is not valid JSON: {error}") from None
        if isinstance(config, dict) and isinstance(config.get("network_factory_kwargs"), dict):
            return config
    return None


def _given_keywords(config: dict[str, Any]) -> dict[str, Any]:
    """Without the nulls, which Brax writes and then cannot read."""
    return {name: given for name, given in config.get("network_factory_kwargs", {}).items() if given is not None}


def _read_tree(folder: Path) -> Any:
    checkpointer = ocp.PyTreeCheckpointer()
    try:
        # As NumPy, because a checkpoint from a GPU names devices that may not exist here.
        shapes = checkpointer.metadata(folder.resolve()).item_metadata
        as_numpy = jax.tree.map(lambda _: ocp.RestoreArgs(restore_type=np.ndarray), shapes)
        return checkpointer.restore(folder.resolve(), ocp.args.PyTreeRestore(restore_args=as_numpy))
    except Exception as error:  # orbax and tensorstore raise many kinds, plain Exception among them
        raise SnowError(f"{folder} cannot be read by orbax: {first_line(error)}") from None


def _write_tree(folder: Path, tree: Any) -> None:
    # Orbax globs the path that it writes to, and under a name such as `a [b]` silently leaves files out.
    with tempfile.TemporaryDirectory() as scratch:
        plain = Path(scratch).resolve() / "tree"
        try:
            _require_room(plain, sum(np.asarray(leaf).nbytes for leaf in jax.tree.leaves(tree)) + METADATA_BYTES)
            ocp.PyTreeCheckpointer().save(plain, tree)
        except (OSError, ValueError) as error:  # tensorstore reports a failed write as the latter
            raise OSError(f"in the temporary folder {plain.parent.parent}: {first_line(error)}") from None
        folder.mkdir()
        for path in sorted(plain.rglob("*")):  # not copytree, whose error lists every file and hides the cause
            copy = folder / path.relative_to(plain)
            if path.is_dir():
                copy.mkdir()
            else:
                shutil.copyfile(path, copy)
    # Orbax needs this file only on stores without an atomic rename, and writes the absolute path into it.
    (folder / "commit_success.txt").write_bytes(b"complete\n")


def _require_room(path: Path, size: int) -> None:
    """Fail here, in one line: orbax's threads would each log a traceback."""
    path.write_bytes(bytes(size))
    path.unlink()
