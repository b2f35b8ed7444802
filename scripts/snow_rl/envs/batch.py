"""Environments on native MuJoCo, with NumPy on both sides."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl.errors import SnowError
from snow_rl.evaluation.play import strongly_typed
from snow_rl.physics.compiled import keep_compiled_programs
from snow_rl.tasks import episodes
from snow_rl.tasks.interface import Task

Arrays = dict[str, np.ndarray]


class Batch:
    def __init__(self, task: Task, count: int, restarts: bool) -> None:
        """With `restarts`, an episode that ends is replaced in the same step."""
        keep_compiled_programs()
        self.task, self.count, self._restarts, self._cpu = task, count, restarts, jax.devices("cpu")[0]
        self._envs: episodes.Environments | None = None

    def reset(self, random: np.random.Generator) -> Arrays:
        """Nothing but `random` decides what follows."""
        envs = self._envs or jax.device_put(episodes.unstarted(self.task, self.count), self._cpu)
        finished, has_spare = jax.device_put([np.ones(self.count, bool), np.zeros(self.count, bool)], self._cpu)
        self._envs = _restart(self.task, envs.replace(finished=finished, has_spare=has_spare), _key(random))
        return self.observations

    @property
    def observations(self) -> Arrays:
        assert self._envs
        return {key: np.array(values) for key, values in self._envs.state.obs.items()}

    def advance(self, actions: Any, random: np.random.Generator) -> episodes.Outcome:
        actions, shape = np.asarray(actions, np.float32), (self.count, self.task.action_size)
        if self._envs is None:
            raise SnowError("call reset() before step()")
        if actions.shape != shape:
            raise SnowError(f"actions must have shape {shape}, not {actions.shape}")
        if not np.isfinite(actions).all():
            raise SnowError("an action is not finite")
        self._envs, outcome = _advance(self.task, self._envs, actions, _key(random) if self._restarts else None)
        return jax.tree.map(np.array, outcome)


def _key(random: np.random.Generator) -> np.ndarray:
    return random.integers(2**32, size=2, dtype=np.uint32)


@functools.partial(jax.jit, static_argnums=0, donate_argnums=1)
def _restart(task: Task, envs: episodes.Environments, key: jax.Array) -> episodes.Environments:
    return strongly_typed(episodes.restart_finished(task, envs, key, jnp.float32(1)))


@functools.partial(jax.jit, static_argnums=0, donate_argnums=1)
def _advance(
    task: Task, envs: episodes.Environments, actions: jax.Array, restart_key: jax.Array | None
) -> tuple[Any, episodes.Outcome]:
    """One program, because handing the state's hundreds of arrays to a second one costs a tenth of a step."""
    envs, outcome = episodes.advance(task, envs, actions)
    if restart_key is not None:
        envs = _restart(task, envs, restart_key)
    return strongly_typed(envs), outcome.replace(metrics={})
