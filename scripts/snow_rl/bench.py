"""Speed, side by side. Each measurement has a process of its own, so start-up and memory are its alone."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from tqdm import tqdm

from snow_rl.config.load import load_config
from snow_rl.config.schema import Config
from snow_rl.hardware import describe_hardware

SECONDS = 4.0
HEADLINE_ENVIRONMENTS = 256
RATIOS = {
    "flat_vs_stock": ("flat", "stock_mjx"),
    "same_physics_vs_stock": ("flat_stock_physics", "stock_mjx"),
    "train_vs_stock": ("training", "stock_mjx"),
    "flat_vs_ceiling": ("flat", "bare_mujoco"),
    "snow_vs_flat": ("snow", "flat"),
}
PATHS = ("stock_mjx", "bare_mujoco", "flat_stock_physics", "flat", "snow", "learner", "training")

Work = Callable[[], int]  # does some, and returns the control steps that it covered


def _config(environments: int) -> Config:
    return load_config(overrides={"pretrain": {"ppo": {"environments": environments}}})


def _prepare(path: str, environments: int) -> Work:
    import jax
    import numpy as np

    from snow_rl.checkpoint import storage
    from snow_rl.evaluation.play import g1_policy
    from snow_rl.physics import choose_backend
    from snow_rl.ppo import rollout
    from snow_rl.ppo.iteration import Trainer
    from snow_rl.tasks import episodes
    from snow_rl.tasks.flat import STOCK, FlatG1, HarnessedG1
    from snow_rl.tasks.snow import SnowG1

    backend, pretrain = choose_backend(), _config(environments).pretrain
    reference, key, unroll = storage.load("reference"), jax.random.PRNGKey(0), pretrain.ppo.unroll
    policy = g1_policy(reference)

    def repeated(function: Callable[[Any], Any], state: Any, steps: int = unroll) -> Work:
        compiled, states = (jax.jit(function, donate_argnums=0), [jax.tree.map(lambda leaf: leaf.copy(), state)])

        def work() -> int:
            states[0] = jax.block_until_ready(compiled(states[0]))
            return steps * environments

        return work

    if path in ("learner", "training"):
        trainer = Trainer(HarnessedG1(backend, pretrain.simulation), reference, pretrain.ppo)
        state = trainer.initial_state(0)
        if path == "training":
            return repeated(lambda state: trainer.iterate(state)[0], state)
        actor = state.normaliser, state.weights["policy"]
        steps = jax.jit(
            lambda: rollout.collect(trainer.task, trainer.networks, actor, state.envs, state.difficulty, key, unroll)[1]
        )()
        return repeated(
            lambda both: (trainer.learn(both[0], both[1], key)[0], both[1]), (state.replace(envs=None), steps)
        )

    if path == "stock_mjx":
        stock = FlatG1("native").stock
        step = jax.vmap(stock.step)
        state = jax.jit(jax.vmap(stock.reset))(jax.random.split(key, environments))
        return repeated(lambda state: step(state, policy(state.obs["state"])), state, steps=1)

    settings = STOCK if path == "flat_stock_physics" else pretrain.simulation
    task = SnowG1(backend=backend, settings=settings) if path == "snow" else FlatG1(backend, settings)

    def simulate(carry: Any, _: None) -> tuple[Any, Any]:
        key, reset_key = jax.random.split(carry[1])
        envs = episodes.restart_finished(task, carry[0], reset_key, jax.numpy.float32(0.3))
        envs, _outcome = episodes.advance(task, envs, policy(envs.state.obs["state"]))
        return (envs, key), envs.state.data

    start = episodes.unstarted(task, environments), key
    if path != "bare_mujoco":
        return repeated(lambda carry: jax.lax.scan(simulate, carry, length=unroll)[0], start)

    # The ceiling: the same walking states and controls, through the engine and nothing else.
    from mujoco.batch import Batch

    from snow_rl.hardware import usable_cores

    walk = jax.device_get(jax.jit(lambda: jax.lax.scan(simulate, start, length=3 * unroll)[1])())
    batch = Batch(FlatG1("native", settings).physics.model, environments, usable_cores())

    def bare() -> int:
        batch.qpos, batch.qvel = walk.qpos[-unroll - 1], walk.qvel[-unroll - 1]
        for control in np.asarray(walk.ctrl[-unroll:]):
            batch.ctrl = control
            batch.step(nstep=task.stock.n_substeps)
        return unroll * environments

    return bare


def _measure(path: str, environments: int) -> dict[str, float]:
    started = time.perf_counter()
    work = _prepare(path, environments)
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
