"""Run a trainer to its end, with progress, a metrics table and resumption."""

import contextlib
import math
import shutil
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import filelock
import jax
import numpy as np
import pandas as pd

from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import Checkpoint
from snow_rl.errors import SnowError
from snow_rl.files import json_digest
from snow_rl.ppo import progress, snapshot
from snow_rl.ppo.iteration import Trainer, TrainingState

SAVE_EVERY = 60.0  # seconds
LOCK_PATIENCE = 60.0  # a scheduler can start a retry while the old process is still saving
MUST_BE_FINITE = ("value_prediction", "value_target", "policy_loss", "value_loss", "entropy", "gradient_norm")
STATE_NAME = "state.npz"


class Interrupted(SnowError):
    pass


def train(
    trainer: Trainer,
    seed: int,
    folder: Path,
    name: str = "training",
    task_definition: object = None,
    starts_as: str | None = None,
    save_every: float = SAVE_EVERY,
) -> tuple[Checkpoint, pd.DataFrame]:
    """Train, or continue from the state in `folder`, which also gets TensorBoard's events.

    `task_definition` is any JSON that tells this task from others. `starts_as` is the weights digest that the
    state must have at step 0.
    """
    settings = trainer.settings
    definition = [weights_digest(trainer.start), settings.model_dump(), trainer.curriculum.model_dump(), seed]
    identity = json_digest([*definition, type(trainer.task.whole).__name__, task_definition])
    with _only_writer(folder), _stop_requests() as stop:
        history: snapshot.History = []
        state = trainer.initial_state(seed)
        if starts_as is not None and weights_digest(trainer.checkpoint(state)) != starts_as:
            raise SnowError(f"{name}: the weights at step 0 are not the ones that were verified")
        if (folder / STATE_NAME).exists():
            state, history = snapshot.restore(folder / STATE_NAME, identity, state)
        iterate, saved = trainer.compiled(), time.monotonic()
        with progress.shown(name, folder, len(history) * settings.batch, settings.iterations * settings.batch) as show:
            while len(history) < settings.iterations:
                started = time.perf_counter()
                later, metrics = iterate(state)
                row = _row(trainer, jax.device_get(metrics), history, started)
                if broken := [metric for metric in MUST_BE_FINITE if not math.isfinite(row[metric])]:
                    if history:
                        snapshot.save(folder / STATE_NAME, identity, state.replace(envs=later.envs), history)
                    raise SnowError(
                        f"{name}: {broken[0]} became {row[broken[0]]} at step {row['steps']:,}; the last good state "
                        f"is kept in {folder}. Check the learning rate and the reward scales"
                    )
                state = later
                history.append(row)
                show(row)
                stopping = stop.is_set()
                if stopping or time.monotonic() - saved > save_every or len(history) == settings.iterations:
                    snapshot.save(folder / STATE_NAME, identity, state, history)
                    saved = time.monotonic()
                if stopping:
                    raise Interrupted(f"{name}: stopped and saved at step {row['steps']:,}; run again to continue")
    return _finish(trainer, state, history)


def _finish(trainer: Trainer, state: TrainingState, history: snapshot.History) -> tuple[Checkpoint, pd.DataFrame]:
    counts = dict.fromkeys(("steps", "episodes", "falls", "diverged"), np.int64)
    return trainer.checkpoint(state), pd.DataFrame(history).astype(counts)


def _row(
    trainer: Trainer, metrics: dict[str, np.ndarray], history: snapshot.History, started: float
) -> dict[str, float]:
    seconds, batch = time.perf_counter() - started, trainer.settings.batch
    return {
        "steps": (len(history) + 1) * batch,  # a Python int, which cannot overflow
        "seconds": seconds + (history[-1]["seconds"] if history else 0),
        "steps_per_second": batch / seconds,
    } | {name: float(value) for name, value in metrics.items()}


@contextlib.contextmanager
def _only_writer(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / "lock").acquire(timeout=LOCK_PATIENCE)
    except filelock.Timeout:
        raise SnowError(f"another process is training in {folder}") from None
    with lock:
        for abandoned in folder.glob(".partial-*"):
            shutil.rmtree(abandoned)
        yield


@contextlib.contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Signals only raise a flag, so that the iteration under way ends and is saved."""
    stop = threading.Event()
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGTERM, signal.SIGINT) if on_main_thread else ()
    previous = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
