"""Speed, side by side. Each measurement has a process of its own, so start-up and memory are its alone."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from tqdm import tqdm

from snow_rl.config.load import load_config
from snow_rl.config.schema import Config
from snow_rl.hardware import describe_hardware

WARM_UP, SECONDS = 1.0, 4.0
HEADLINE_ENVIRONMENTS = 256
RATIOS = {  # both sides of each have the same physics settings
    "flat_vs_stock": ("flat", "stock_mjx"),
    "train_vs_stock": ("stock_training", "stock_mjx"),
    "flat_vs_ceiling": ("flat", "bare_mujoco"),
    "snow_vs_flat": ("snow", "flat"),
    "coarse_flat_vs_ceiling": ("coarse_flat", "coarse_bare_mujoco"),
    "coarse_snow_vs_flat": ("coarse_snow", "coarse_flat"),
}
SIMULATIONS = "bare_mujoco", "flat", "snow"  # each with Playground's physics settings, and with training's coarse ones
PATHS = (
    "stock_mjx",
    *SIMULATIONS,
    *(f"coarse_{name}" for name in SIMULATIONS),
    "learner",
    "training",
    "stock_training",
)


def _config(environments: int) -> Config:
    return load_config(overrides={"pretrain": {"ppo": {"environments": environments}}})


def measure(path: str, environments: int) -> dict[str, float]:
    started = time.perf_counter()
    from snow_rl.bench.workloads import Workloads

    workloads = Workloads(_config(environments).pretrain, coarse=path.startswith("coarse_"))
    work = getattr(workloads, path.removeprefix("coarse_"))()
    work()
    startup = time.perf_counter() - started
    while work() and time.perf_counter() - started < startup + WARM_UP:
        pass
    started, steps = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < SECONDS:
        steps += work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"steps_per_second": round(steps / elapsed), "startup_seconds": round(startup, 1), "peak_mb": round(peak)}


def measure_all(sizes: Sequence[int]) -> dict[str, Any]:
    """The ratios at the top level are those at 256 environments, or at the size nearest to it."""
    for size in sizes:
        _config(size)
    results: dict[int, dict[str, Any]] = {size: {} for size in sizes}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for size, path in tqdm([(size, path) for size in results for path in PATHS], desc="measuring"):
            results[size][path] = pool.submit(measure, path, size).result()
    for paths in results.values():
        for name, (ours, other) in RATIOS.items():
            paths[name] = round(paths[ours]["steps_per_second"] / paths[other]["steps_per_second"], 2)
    headline = results[min(results, key=lambda size: abs(size - HEADLINE_ENVIRONMENTS))]
    return {name: headline[name] for name in RATIOS} | {"hardware": describe_hardware(), "environments": results}


def format_report(report: dict[str, Any]) -> str:
    lines = []
    for size, results in report["environments"].items():
        lines.append(f"{f'{size} environments':<24}{'steps/s':>9}{'start-up s':>12}{'peak MB':>9}")
        lines += ["  {:<22}{:>9,}{:>12}{:>9,}".format(path, *results[path].values()) for path in PATHS]
        lines += [f"  {name:<22}{results[name]:>9}" for name in RATIOS]
    return "\n".join(lines)
