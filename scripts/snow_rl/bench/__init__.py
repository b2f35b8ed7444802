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

SECONDS = 5.0
HEADLINE_ENVIRONMENTS = 256
RATIOS = {
    "flat_vs_stock": ("flat", "stock_mjx"),
    "same_physics_vs_stock": ("flat_stock_physics", "stock_mjx"),
    "train_vs_stock": ("training", "stock_mjx"),
    "flat_vs_ceiling": ("flat", "bare_mujoco"),
    "snow_vs_flat": ("snow", "flat"),
}
PATHS = ("stock_mjx", "bare_mujoco", "flat_stock_physics", "flat", "snow", "learner", "training")


def _config(environments: int) -> Config:
    return load_config(overrides={"pretrain": {"ppo": {"environments": environments}}})


def _measure(path: str, environments: int) -> dict[str, float]:
    started = time.perf_counter()
    from snow_rl.bench.workloads import Workloads

    work = getattr(Workloads(_config(environments).pretrain), path)()
    work()
    startup = time.perf_counter() - started
    work()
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
            results[size][path] = pool.submit(_measure, path, size).result()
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
