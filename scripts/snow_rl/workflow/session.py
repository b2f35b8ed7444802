"""What the Snakefile does before it builds its graph."""

import contextlib
import importlib.util
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock

from snow_rl.config.load import load_config
from snow_rl.config.schema import Config
from snow_rl.errors import SnowError
from snow_rl.workflow.plan import BASELINE, Plan

CONFIG_VARIABLE = "SNOW_RL_CONFIG"
WORKFLOW_LOCK = Path(".snakemake/snow_rl.lock")

_held = contextlib.ExitStack()


def start(config_files: Sequence[str | Path], overrides: Mapping[str, Any]) -> Plan:
    """Check the config, or exit with the cause. Jobs inherit it through the environment."""
    try:
        plan = Plan(load_config(config_files, _with_nulls(overrides)))
        plan.policy(BASELINE)
        plan.job("video")
    except SnowError as error:
        sys.exit(f"error: {error}")
    os.environ.update({CONFIG_VARIABLE: plan.config.model_dump_json(), "SNOW_RL_PYTHON": sys.executable})
    return plan


def _with_nulls(value: Any) -> Any:
    """Snakemake hands over `--config key=null` as text."""
    if isinstance(value, Mapping):
        return {key: _with_nulls(item) for key, item in value.items()}
    return None if value == "null" else value


def lock_folder() -> None:
    """Keep a second workflow out until this process ends. Snakemake's own lock outlives a kill and blocks the rerun."""
    try:
        _held.enter_context(filelock.FileLock(WORKFLOW_LOCK, timeout=0))
    except filelock.Timeout:
        sys.exit("error: another workflow is running in this folder")


def needs_gpu(config: Config) -> bool:
    """What JAX will find, guessed without importing it."""
    if config.backend == "native" or config.device != "auto":
        return config.device == "gpu"
    return bool(shutil.which("nvidia-smi") and importlib.util.find_spec("jax_plugins"))
