"""A progress bar and TensorBoard's events. Neither can change a result, so no digest covers this file."""

import contextlib
import logging
import math
from collections.abc import Callable, Iterator
from pathlib import Path

from tensorboardX import SummaryWriter
from tqdm import tqdm


@contextlib.contextmanager
def shown(name: str, folder: Path, done: int, total: int) -> Iterator[Callable[[dict[str, float]], None]]:
    """Yields the function that shows one row of metrics. `done` and `total` count steps."""
    if done:
        logging.getLogger(__name__).info("%s: continuing from step %s", name, f"{done:,}")
    bar = tqdm(desc=name, total=total, initial=done, unit="step", unit_scale=True, mininterval=10, smoothing=0.1)
    with bar, SummaryWriter(str(folder), purge_step=done + 1, flush_secs=10) as board:

        def show(row: dict[str, float]) -> None:
            if row["episodes"]:
                latest = {"return": f"{row['return']:.1f}", "length": f"{row['episode_length']:.0f}"}
                bar.set_postfix(latest, refresh=False)
            bar.update(row["steps"] - bar.n)
            for metric, value in row.items():
                if metric != "steps" and math.isfinite(value):
                    board.add_scalar(metric, value, row["steps"])

        yield show
