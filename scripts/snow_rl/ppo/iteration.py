"""One PPO iteration as a pure function of the whole training state."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from brax.training.acme import running_statistics
from flax import struct

from snow_rl.checkpoint.model import Checkpoint, layers
from snow_rl.config.training import PPO, Curriculum
from snow_rl.errors import SnowError
from snow_rl.ppo import agent, rollout
from snow_rl.ppo.advantages import RewardScaler, generalised_advantages
from snow_rl.ppo.narrowing import Narrowed
from snow_rl.ppo.update import Learner, Metrics, Samples, Weights
from snow_rl.tasks import episodes
from snow_rl.tasks.interface import Task

KL_BAND = 2**0.5  # the rate moves when the KL is this factor off its target
RATE_STEP = 1.25
FIRST_STEERED_RATE = 0.1  # of the configured rate
NOISE_FADES = 0.65, 0.9  # between these shares of the run


class TrainingState(struct.PyTreeNode):
    iteration: jax.Array
    key: jax.Array
    weights: Weights
    optimiser: Any
    steered_rate: jax.Array
    normaliser: running_statistics.RunningStatisticsState
    reward_scaler: RewardScaler
    envs: episodes.Environments
    difficulty: jax.Array


class Trainer:
    def __init__(
        self,
        task: Task,
        start: Checkpoint,
        settings: PPO,
        curriculum: Curriculum | None = None,
        devices: list[Any] | None = None,
        watched_inputs: dict[str, np.ndarray] | None = None,
    ) -> None:
        """Environments and minibatches are split between the `devices`. `start` is silent where the task is idle.

        The metrics report the size of the actor's first-layer rows for each group of `watched_inputs`.
        """
        self.watched_inputs = watched_inputs or {}
        self.task, self.start, self.settings = Narrowed(task), start, settings
        self._narrow_start = start = self.task.narrow(start)
        self.curriculum = curriculum or Curriculum()
        self.networks = agent.networks_of(start)
        self.sharding = _sharding(devices, settings) if devices and len(devices) > 1 else None
        mirror = self.task.mirror if settings.mirror else None
        self.learner = Learner(self.networks, settings, mirror, agent.constant_outputs(start), self.sharding)

    def initial_state(self, seed: int) -> TrainingState:
        weights = {"policy": self._narrow_start.policy, "value": self._narrow_start.value}
        normaliser = agent.to_brax(self._narrow_start.normaliser)

        def build(weights: Weights, normaliser: Any) -> TrainingState:
            return TrainingState(
                iteration=jnp.int32(0),
                key=jax.random.fold_in(jax.random.PRNGKey(seed), 1),
                weights=weights,
                optimiser=self.learner.optimiser.init(weights),
                steered_rate=jnp.float32(self.settings.learning_rate * FIRST_STEERED_RATE),
                normaliser=normaliser,
                reward_scaler=RewardScaler.create(self.settings.environments),
                envs=self._split(episodes.unstarted(self.task, self.settings.environments)),
                difficulty=jnp.float32(self.curriculum.start),
            )

        return jax.jit(build)(weights, normaliser)

    def checkpoint(self, state: TrainingState) -> Checkpoint:
        normaliser = agent.from_brax(state.normaliser)
        trained = dataclasses.replace(self._narrow_start, normaliser=normaliser, **jax.device_get(state.weights))
        return dataclasses.replace(self.task.widen(trained, self.start), manifest=None)

    def compiled(self) -> Callable[[TrainingState], tuple[TrainingState, Metrics]]:
        """One iteration, which uses up the state's `envs`, so that their large grids are not copied.

        It is compiled in two halves, because the compiler's memory is the process's peak.
        """
        collect = jax.jit(lambda state, envs: self.collect(state.replace(envs=envs)), donate_argnums=1)
        finish = jax.jit(self._finish)

        def iterate(state: TrainingState) -> tuple[TrainingState, Metrics]:
            rest = state.replace(envs=None)
            envs, steps = collect(rest, state.envs)
            later, metrics = finish(rest, steps)
            return later.replace(envs=envs), metrics

        return iterate

    def collect(self, state: TrainingState) -> tuple[episodes.Environments, rollout.Rollout]:
        actor, key = (state.normaliser, state.weights["policy"]), jax.random.split(state.key, 3)[1]
        envs, noise = self._split(state.envs), self._noise(state)
        envs, steps = rollout.collect(
            self.task, self.networks, actor, envs, state.difficulty, noise, key, self.settings.unroll
        )
        return self._split(envs), steps

    def _finish(self, state: TrainingState, steps: rollout.Rollout) -> tuple[TrainingState, Metrics]:
        key, _, update_key = jax.random.split(state.key, 3)
        state, metrics = self.learn(state, steps, update_key)
        metrics |= rollout.summarise(steps.outcome) | {"difficulty": state.difficulty}
        kernel = layers(state.weights["policy"])[0]["kernel"]
        for name, rows in self.watched_inputs.items():
            trained = np.flatnonzero(np.isin(self.task.inputs[self.start.readers["actor"]], rows))
            metrics[f"weight_rms/{name}"] = jnp.sqrt(jnp.square(kernel[trained]).sum() / max(kernel[trained].size, 1))
        difficulty = self._next_difficulty(state, metrics)
        return state.replace(iteration=state.iteration + 1, key=key, difficulty=difficulty), metrics

    def learn(self, state: TrainingState, steps: rollout.Rollout, key: jax.Array) -> tuple[TrainingState, Metrics]:
        # New statistics would move the actor too, so they wait for the critic as well.
        actor_learns = state.iteration >= self.settings.warmup_iterations
        normaliser = jax.lax.cond(actor_learns, self._observe, lambda old, _: old, state.normaliser, steps.obs)
        reward_scaler, samples = self._samples(state, normaliser, steps)
        rate = self._learning_rate(state)
        weights, optimiser, losses = self.learner.update(
            state.weights, state.optimiser, normaliser, samples, key, rate, self._noise(state), actor_learns
        )
        kl, target = losses["kl"][-1].mean(), self.settings.kl_target
        change = jnp.select([kl > target * KL_BAND, kl < target / KL_BAND], [1 / RATE_STEP, RATE_STEP], 1.0)
        state = state.replace(
            weights=weights,
            optimiser=optimiser,
            steered_rate=jnp.where(actor_learns, rate * change, state.steered_rate),
            normaliser=normaliser,
            reward_scaler=reward_scaler,
        )
        return state, jax.tree.map(jnp.mean, losses) | _diagnostics(samples) | {"kl": kl, "learning_rate": rate}

    def _split(self, envs: episodes.Environments) -> episodes.Environments:
        return jax.lax.with_sharding_constraint(envs, self.sharding) if self.sharding else envs

    def _observe(self, normaliser: Any, obs: Any) -> Any:
        if self.learner.mirror:
            # Every other environment is reflected, so that the statistics are symmetric too.
            reflected = (jnp.arange(self.settings.environments) % 2 == 1)[:, None]
            obs = jax.tree.map(lambda a, b: jnp.where(reflected, a, b), self.learner.mirror.observe(obs), obs)
        return running_statistics.update(normaliser, obs)

    def _samples(self, state: TrainingState, normaliser: Any, steps: rollout.Rollout) -> tuple[RewardScaler, Samples]:
        settings, outcome = self.settings, steps.outcome
        scaler, rewards = state.reward_scaler, outcome.reward
        if settings.normalise_rewards:
            scaler, rewards = scaler.scale(rewards, outcome.failed | outcome.timed_out, settings.discount)
        critic = functools.partial(self.networks.value_network.apply, normaliser, state.weights["value"])
        values = critic(steps.obs)
        next_values = rollout.next_values(critic, values, outcome, self.task.episode_length)
        advantages = generalised_advantages(
            rewards, values, next_values, outcome.failed, outcome.timed_out, settings.discount, settings.gae_lambda
        )
        samples = Samples(
            obs=steps.obs,
            raw_action=steps.raw_action,
            log_prob=steps.log_prob,
            mean=steps.mean,
            std=steps.std,
            neighbours=rollout.neighbours(steps.mean, outcome.failed | outcome.timed_out),
            value=values,
            advantage=advantages,
            mirrored=jnp.zeros(values.shape, bool),
        )
        return scaler, jax.tree.map(lambda column: column.reshape(settings.batch, *column.shape[2:]), samples)

    def _next_difficulty(self, state: TrainingState, metrics: Metrics) -> jax.Array:
        curriculum, settings = self.curriculum, self.settings
        slack = curriculum.fall_share * metrics["episodes"] - metrics["falls"]
        elapsed = (state.iteration + 1) * (settings.batch / curriculum.full_by) if curriculum.full_by else 0.0
        least = curriculum.start + (1 - curriculum.start) * elapsed if curriculum.full_by else 0.0
        return jnp.minimum(jnp.maximum(state.difficulty + curriculum.rate * slack / settings.environments, least), 1)

    def _noise(self, state: TrainingState) -> jax.Array:
        """Scores and robots use the mean action, which walks differently from a noisy one, so the noise fades."""
        shares = jnp.array([1, self.settings.final_noise])
        return jnp.interp(state.iteration / self.settings.iterations, jnp.array(NOISE_FADES), shares)

    def _learning_rate(self, state: TrainingState) -> jax.Array:
        settings = self.settings
        if settings.schedule == "constant":
            return jnp.float32(settings.learning_rate)
        decayed = settings.learning_rate * (1 - state.iteration / settings.iterations)
        if settings.schedule == "linear":
            return decayed
        warming_up = state.iteration < settings.warmup_iterations
        return jnp.where(warming_up, decayed, jnp.minimum(decayed, state.steered_rate))


def _diagnostics(samples: Samples) -> Metrics:
    target = samples.value + samples.advantage
    return {
        "value_r2": 1 - jnp.square(samples.advantage).mean() / target.var(),
        "value_target": target.mean(),
        "value_prediction": samples.value.mean(),
        "advantage_mean": samples.advantage.mean(),
        "advantage_std": samples.advantage.std(),
        "action_std": samples.std.mean(),
    }


def _sharding(devices: list[Any], settings: PPO) -> jax.sharding.Sharding:
    if settings.environments % len(devices) or settings.minibatch % len(devices):
        raise SnowError(f"environments and minibatch must both divide between {len(devices)} devices")
    mesh = jax.sharding.Mesh(np.array(devices), ("batch",))
    return jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("batch"))
