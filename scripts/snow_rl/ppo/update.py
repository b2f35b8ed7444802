"""Epochs of minibatch gradient steps over one rollout."""

import math
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from brax.training.agents.ppo.networks import PPONetworks
from flax import struct

from snow_rl.checkpoint.model import layers
from snow_rl.config.training import PPO
from snow_rl.ppo import losses
from snow_rl.ppo.agent import exploration
from snow_rl.symmetry import Mirror
from snow_rl.tasks.interface import Observation

# A mirrored action was never sampled, so an asymmetric policy can give it any ratio.
MAX_MIRRORED_LOG_RATIO = 1.0

Weights = dict[str, Any]  # "policy" and "value"
Metrics = dict[str, jax.Array]


class Samples(struct.PyTreeNode):
    obs: Observation
    raw_action: jax.Array
    log_prob: jax.Array
    mean: jax.Array
    std: jax.Array
    neighbours: jax.Array  # halfway between the means of the steps before and after
    value: jax.Array
    advantage: jax.Array
    mirrored: jax.Array


@dataclass(frozen=True)
class Learner:
    networks: PPONetworks
    settings: PPO
    mirror: Mirror | None
    constant_outputs: np.ndarray
    sharding: jax.sharding.Sharding | None = None

    @property
    def optimiser(self) -> optax.GradientTransformation:
        return optax.chain(
            optax.clip_by_global_norm(self.settings.max_gradient_norm),
            optax.scale_by_adam(eps=self.settings.adam_epsilon),
        )

    def loss(
        self, weights: Weights, normaliser: Any, batch: Samples, noise: jax.Array, key: jax.Array
    ) -> tuple[jax.Array, Metrics]:
        settings, distribution = self.settings, self.networks.parametric_action_distribution
        logits = self.networks.policy_network.apply(normaliser, weights["policy"], batch.obs)
        share = jax.tree.map(lambda column: column[: math.ceil(settings.critic_share * len(column))], batch)
        value = self.networks.value_network.apply(normaliser, weights["value"], share.obs)
        gaussian = exploration(self.networks, logits, noise)
        log_ratio = gaussian.log_prob(batch.raw_action).sum(axis=-1) - batch.log_prob
        ratio = jnp.exp(jnp.where(batch.mirrored, jnp.minimum(log_ratio, MAX_MIRRORED_LOG_RATIO), log_ratio))
        advantage = (batch.advantage - batch.advantage.mean()) / (batch.advantage.std() + 1e-8)
        kl = gaussian.kl_divergence(type(gaussian)(batch.mean, batch.std))
        sampled = jnp.maximum((~batch.mirrored).sum(), 1)
        metrics = {
            "policy_loss": losses.policy_loss(ratio, advantage, settings.clip).mean(),
            "value_loss": losses.value_loss(
                value, share.value, share.value + share.advantage, settings.value_clip
            ).mean(),
            "entropy": distribution.entropy(logits, key).mean(),
            "kl": jnp.sum(kl, where=~batch.mirrored) / sampled,
            "clip_fraction": jnp.sum((jnp.abs(ratio - 1) > settings.clip) & ~batch.mirrored) / sampled,
        }
        total = metrics["policy_loss"] + settings.value_coefficient * metrics["value_loss"]
        if settings.entropy_coefficient:
            total -= settings.entropy_coefficient * metrics["entropy"]
        if settings.smoothness:
            # This has the gradient of the squared changes from step to step, without running the actor on both.
            total += settings.smoothness * jnp.square(gaussian.loc - batch.neighbours).sum(axis=-1).mean()
        return total, metrics

    def update(
        self,
        weights: Weights,
        optimiser_state: Any,
        normaliser: Any,
        samples: Samples,
        key: jax.Array,
        learning_rate: jax.Array,
        noise: jax.Array,
        actor_learns: jax.Array,
    ) -> tuple[Weights, Any, Metrics]:
        """The metrics have one row an epoch and one column a minibatch."""
        order_key, loss_key = jax.random.split(key)
        order = self._minibatch_rows(order_key)
        if self.mirror:
            samples = jax.tree.map(lambda a, b: jnp.concatenate([a, b]), samples, _mirrored(self.mirror, samples))

        def descend(carry: Any, step: tuple[jax.Array, jax.Array]) -> tuple[Any, Metrics]:
            (weights, optimiser_state), (rows, key) = carry, step
            batch = jax.tree.map(lambda column: column[rows], samples)
            if self.sharding:
                batch = jax.lax.with_sharding_constraint(batch, self.sharding)
            gradient, metrics = jax.grad(self.loss, has_aux=True)(weights, normaliser, batch, noise, key)
            gradient["policy"] = jax.tree.map(lambda g: jnp.where(actor_learns, g, 0.0), gradient["policy"])
            layers(gradient["policy"])[-1]["kernel"] *= ~self.constant_outputs
            direction, optimiser_state = self.optimiser.update(gradient, optimiser_state)
            weights = jax.tree.map(lambda w, d: w - learning_rate * d, weights, direction)
            return (weights, optimiser_state), metrics | {"gradient_norm": optax.tree.norm(gradient)}

        steps = order, jax.random.split(loss_key, len(order))
        (weights, optimiser_state), metrics = jax.lax.scan(descend, (weights, optimiser_state), steps)
        return weights, optimiser_state, jax.tree.map(lambda m: m.reshape(self.settings.epochs, -1), metrics)

    def _minibatch_rows(self, key: jax.Array) -> jax.Array:
        """Each epoch visits every sample once. With a mirror, a sample and its image take turns."""
        size, epochs = self.settings.batch, self.settings.epochs
        rows = jax.vmap(lambda k: jax.random.permutation(k, size))(jax.random.split(key, epochs))
        if self.mirror:
            rows += size * ((rows + jnp.arange(epochs)[:, None]) % 2)
        return rows.reshape(-1, self.settings.minibatch)


def _mirrored(mirror: Mirror, samples: Samples) -> Samples:
    actions = {name: mirror.action(getattr(samples, name)) for name in ("raw_action", "neighbours")}
    return samples.replace(obs=mirror.observe(samples.obs), mirrored=~samples.mirrored, **actions)
