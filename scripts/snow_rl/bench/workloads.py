"""What is timed. The reference baseline drives every simulation, so the robots walk as they do in training."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from mujoco.batch import Batch

from snow_rl.checkpoint import storage
from snow_rl.config.training import Pretrain, Simulation
from snow_rl.evaluation.play import g1_policy
from snow_rl.hardware import usable_cores
from snow_rl.physics import choose_backend
from snow_rl.ppo.iteration import Trainer
from snow_rl.tasks import episodes
from snow_rl.tasks.flat import STOCK, FlatG1, HarnessedG1
from snow_rl.tasks.interface import Task
from snow_rl.tasks.snow import SnowG1

Work = Callable[[], int]  # does some, and returns the control steps that it covered
SNOW_DIFFICULTY = 0.3  # shallow enough for the baseline to stay up


class Workloads:
    def __init__(self, settings: Pretrain, coarse: bool) -> None:
        self.physics = settings.simulation if coarse else STOCK
        self.settings, self.backend = settings, choose_backend()
        self.count, self.unroll = settings.ppo.environments, settings.ppo.unroll
        self.reference, self.key = storage.load("reference"), jax.random.PRNGKey(0)
        self.policy = g1_policy(self.reference)

    def stock_mjx(self) -> Work:
        from snow_rl.robot.playground import Joystick

        stock = Joystick()
        start = jax.jit(jax.vmap(stock.reset))(jax.random.split(self.key, self.count))
        return self._repeated(lambda state: jax.vmap(stock.step)(state, self.policy(state.obs["state"])), start, 1)

    def bare_mujoco(self) -> Work:
        """The ceiling: recorded states and controls, through the engine and nothing else."""
        task = FlatG1("native", self.physics)
        run = jax.jit(functools.partial(self._walk, task, steps=3 * self.unroll))
        walk = jax.device_get(run((episodes.unstarted(task, self.count), self.key))[1])
        batch = Batch(task.physics.model, self.count, usable_cores())

        def work() -> int:
            batch.qpos, batch.qvel = walk.qpos[-self.unroll - 1], walk.qvel[-self.unroll - 1]
            for control in walk.ctrl[-self.unroll :]:
                batch.ctrl = control
                batch.step(nstep=task.substeps)
            return self.unroll * self.count

        return work

    def flat(self) -> Work:
        return self._simulation(FlatG1(self.backend, self.physics))

    def snow(self) -> Work:
        return self._simulation(SnowG1(backend=self.backend, settings=self.physics))

    def learner(self) -> Work:
        trainer = self._trainer(self.settings.simulation)
        state = trainer.initial_state(0)
        _, steps = jax.jit(trainer.collect)(state)
        start = state.replace(envs=None), steps
        return self._repeated(lambda both: (trainer.learn(both[0], both[1], self.key)[0], both[1]), start, self.unroll)

    def training(self) -> Work:
        return self._training(self.settings.simulation)

    def stock_training(self) -> Work:
        return self._training(STOCK)

    def _training(self, physics: Simulation) -> Work:
        trainer = self._trainer(physics)
        iterate = trainer.compiled()
        return self._looped(lambda state: iterate(state)[0], trainer.initial_state(0), self.unroll)

    def _trainer(self, physics: Simulation) -> Trainer:
        still_arms = self.settings.network.still_arms and physics is not STOCK  # whose rival simulates them
        return Trainer(HarnessedG1(self.backend, physics, still_arms), self.reference, self.settings.ppo)

    def _simulation(self, task: Task) -> Work:
        start = episodes.unstarted(task, self.count), self.key
        return self._repeated(lambda carry: self._walk(task, carry, self.unroll)[0], start, self.unroll)

    def _walk(self, task: Task, start: Any, steps: int) -> tuple[Any, Any]:
        def step(carry: Any, _: None) -> tuple[Any, Any]:
            key, reset_key = jax.random.split(carry[1])
            envs = episodes.restart_finished(task, carry[0], reset_key, jnp.float32(SNOW_DIFFICULTY))
            envs = episodes.advance(task, envs, self.policy(envs.state.obs["state"]))[0]
            return (envs, key), envs.state.data

        return jax.lax.scan(step, start, length=steps)

    def _repeated(self, function: Callable[[Any], Any], state: Any, steps: int) -> Work:
        def strongly_typed(tree: Any) -> Any:  # or the second call would compile again
            return jax.tree.map(lambda leaf: jnp.array(leaf, leaf.dtype), tree)

        compiled = jax.jit(lambda state: strongly_typed(function(state)), donate_argnums=0)
        return self._looped(compiled, strongly_typed(state), steps)

    def _looped(self, compiled: Callable[[Any], Any], state: Any, steps: int) -> Work:
        def work() -> int:
            nonlocal state
            state = jax.block_until_ready(compiled(state))
            return steps * self.count

        return work
