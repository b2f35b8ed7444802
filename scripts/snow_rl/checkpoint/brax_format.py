"""The folder that Brax's PPO writes and `load_policy` opens: an orbax tree and a JSON description."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from pydantic import ValidationError

from snow_rl.checkpoint import manifest
from snow_rl.checkpoint.model import Architecture, Checkpoint, Normaliser, layers
from snow_rl.errors import SnowError
from snow_rl.files import write_json

CONFIG_NAME = "ppo_network_config.json"
OLD_CONFIG_NAME = "config.json"  # before Brax 0.12.2
OURS = "snow_rl_format"  # in the config, so that a lost manifest is noticed


def read(folder: Path) -> Checkpoint:
    recorded = manifest.read_checked(folder) if _has_our_manifest(folder) else None
    config = _read_config(folder)
    if OURS in config:
        recorded = recorded or manifest.read_checked(folder)
    statistics, policy, value = _read_tree(folder)
    count = statistics["count"]
    normaliser = Normaliser(
        statistics["mean"],
        statistics["std"],
        statistics["summed_variance"],
        count=int(count["hi"]) << 32 | int(count["lo"]) if isinstance(count, Mapping) else float(count),
        std_eps=float(statistics.get("std_eps", 0.0)),
    )
    return Checkpoint(normaliser, policy, value, _architecture(folder, config, policy, value), recorded)


def write(folder: Path, checkpoint: Checkpoint) -> None:
    normaliser, count = checkpoint.normaliser, checkpoint.normaliser.count
    statistics = {
        "mean": normaliser.mean,
        "std": normaliser.std,
        "summed_variance": normaliser.summed_variance,
        "count": (
            np.array(count, np.float32)
            if isinstance(count, float)
            else {"hi": np.array(count >> 32, np.uint32), "lo": np.array(count & 0xFFFFFFFF, np.uint32)}
        ),
        "std_eps": normaliser.std_eps,
    }
    networks = [weights for _, weights in checkpoint.networks.values()]
    ocp.PyTreeCheckpointer().save(folder, [statistics, *networks])
    # Orbax needs this file only on stores without an atomic rename, and writes the absolute path into it.
    (folder / "commit_success.txt").write_text("complete\n")
    config = {
        "action_size": checkpoint.action_size,
        "observation_size": checkpoint.observation_size,
        "normalize_observations": checkpoint.architecture.normalize_observations,
        "network_factory_kwargs": checkpoint.architecture.brax_keywords(),
        OURS: manifest.FORMAT_VERSION,
    }
    write_json(folder / CONFIG_NAME, config)
    manifest.write(folder, checkpoint)


def _has_our_manifest(folder: Path) -> bool:
    return (folder / manifest.NAME).is_file() and b"weights_digest" in (folder / manifest.NAME).read_bytes()


def _read_config(folder: Path) -> dict[str, Any]:
    candidates = [folder / CONFIG_NAME, folder / OLD_CONFIG_NAME, folder.parent / OLD_CONFIG_NAME]
    for path in filter(Path.is_file, candidates):
        try:
            config = json.loads(path.read_bytes())
        except ValueError as error:
            raise SnowError(f"{path} is not valid JSON: {error}") from None
        if isinstance(config, dict) and isinstance(config.get("network_factory_kwargs"), dict):
            return config
    raise SnowError(f"{folder} has no {CONFIG_NAME} from Brax's PPO, and weights alone do not name the activation")


def _read_tree(folder: Path) -> tuple[dict[str, Any], Any, Any]:
    checkpointer = ocp.PyTreeCheckpointer()
    try:
        # As NumPy, because a checkpoint from a GPU names devices that may not exist here.
        shapes = checkpointer.metadata(folder.resolve()).item_metadata
        as_numpy = jax.tree.map(lambda _: ocp.RestoreArgs(restore_type=np.ndarray), shapes)
        tree = checkpointer.restore(folder.resolve(), ocp.args.PyTreeRestore(restore_args=as_numpy))
    except Exception as error:  # orbax and tensorstore raise many kinds, plain Exception among them
        raise SnowError(f"{folder} cannot be read by orbax: {str(error).partition(chr(10))[0][:200]}") from None
    is_ppo = isinstance(tree, list | tuple) and len(tree) in (2, 3) and isinstance(tree[0], Mapping)
    if not is_ppo or not {"mean", "std", "summed_variance", "count"} <= set(tree[0]):
        raise SnowError(f"{folder} does not hold Brax PPO's (normaliser, policy) or (normaliser, policy, value)")
    return tree[0], tree[1], tree[2] if len(tree) == 3 else None


def _architecture(folder: Path, config: dict[str, Any], policy: Any, value: Any) -> Architecture:
    """Sizes come from the kernels, because the ones in a config are sometimes wrong."""
    keywords = {name: given for name, given in config["network_factory_kwargs"].items() if given is not None}
    keywords["normalize_observations"] = config.get("normalize_observations", True)
    try:
        for name, network in (("policy", policy), ("value", value)):
            if network is not None:
                keywords[f"{name}_hidden_layer_sizes"] = [len(layer["bias"]) for layer in layers(network)[:-1]]
        return Architecture(**keywords)
    except ValidationError as error:
        first = error.errors()[0]
        raise SnowError(f"{folder} has an unsupported {first['loc'][0]}: {first['input']!r}") from None
    except (KeyError, TypeError, AttributeError):
        raise SnowError(f"{folder} holds an unsupported network; only Brax's plain MLPs can be read") from None
