"""Brax networks for a checkpoint, and fresh checkpoints to start from."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from brax.training import networks as brax_networks
from brax.training import types
from brax.training.acme import running_statistics
from brax.training.agents.ppo import networks as ppo_networks

from snow_rl.checkpoint.inference import TANH_NORMAL_MIN_STD
from snow_rl.checkpoint.model import Architecture, Checkpoint, Normaliser, layers
from snow_rl.config.training import Network
from snow_rl.ppo.narrowing import silenced
from snow_rl.tasks.interface import Task

STD_EPS = 1e-4  # keeps the std of a channel that starts out constant at 0.01 or more


def make_networks(
    architecture: Architecture, observation_size: Any, action_size: int, **initialisers: Any
) -> ppo_networks.PPONetworks:
    keywords = architecture.brax_keywords() | {"activation": brax_networks.ACTIVATION[architecture.activation]}
    if architecture.normalize_observations:
        keywords["preprocess_observations_fn"] = running_statistics.normalize
    return ppo_networks.make_ppo_networks(observation_size, action_size, **keywords, **initialisers)


def networks_of(checkpoint: Checkpoint) -> ppo_networks.PPONetworks:
    return make_networks(checkpoint.architecture, checkpoint.observation_size, checkpoint.action_size)


def exploration(networks: ppo_networks.PPONetworks, logits: Any, noise: jax.Array) -> Any:
    """The Gaussian that raw actions are drawn from: the actor's, with `noise` times its std."""
    gaussian = networks.parametric_action_distribution.create_dist(logits)
    return type(gaussian)(gaussian.loc, noise * gaussian.scale)


def to_brax(normaliser: Normaliser) -> running_statistics.RunningStatisticsState:
    """Running statistics in Welford's form, whichever form they were saved in."""
    count = int(normaliser.count)
    factor = count if normaliser.is_ema else 1
    return running_statistics.RunningStatisticsState(
        count=types.UInt64(hi=np.uint32(count >> 32), lo=np.uint32(count & 0xFFFFFFFF)),
        mean=jax.tree.map(jnp.asarray, normaliser.mean),
        std=jax.tree.map(jnp.asarray, normaliser.std),
        summed_variance=jax.tree.map(lambda v: jnp.asarray(v) * float(factor), normaliser.summed_variance),
        std_eps=jnp.float32(normaliser.std_eps),
    )


def from_brax(state: running_statistics.RunningStatisticsState) -> Normaliser:
    mean, std, summed_variance = jax.device_get((state.mean, state.std, state.summed_variance))
    return Normaliser(mean, std, summed_variance, int(state.count), float(state.std_eps))


def fresh_checkpoint(task: Task, settings: Network, seed: int) -> Checkpoint:
    architecture = Architecture(
        activation=settings.activation,
        distribution_type=settings.head,
        noise_std_type="log",
        policy_hidden_layer_sizes=settings.hidden,
        value_hidden_layer_sizes=settings.hidden,
        value_obs_key="privileged_state" if "privileged_state" in task.observation_size else "state",
    )
    initialiser = brax_networks.KERNEL_INITIALIZER[settings.initialiser]
    gain = np.sqrt(2) if settings.initialiser == "orthogonal" else 1.0
    networks = make_networks(
        architecture,
        task.observation_size,
        task.action_size,
        policy_network_kernel_init_fn=initialiser,
        value_network_kernel_init_fn=initialiser,
    )
    policy_key, value_key = jax.random.split(jax.random.PRNGKey(seed))
    policy = jax.tree.map(np.array, jax.jit(networks.policy_network.init)(policy_key))
    value = jax.tree.map(np.array, jax.jit(networks.value_network.init)(value_key))
    for layer in layers(policy)[:-1] + layers(value)[:-1]:
        layer["kernel"] *= gain
    layers(policy)[-1]["kernel"] *= settings.output_gain
    if settings.initial_std is not None:
        _set_std(policy, settings.head, settings.initial_std * task.exploration * np.ones(task.action_size))
    blank = {key: jnp.zeros(size) for key, size in task.observation_size.items()}
    normaliser = from_brax(running_statistics.init_state(blank, std_eps=STD_EPS))
    return silenced(Checkpoint(normaliser, policy, value, architecture), task.idle)


def with_fresh_critic(actor: Checkpoint, observations: np.ndarray, seed: int) -> Checkpoint:
    """Give an actor an untrained critic, whose inputs are normalised like `observations`."""
    architecture = actor.architecture.model_copy(
        update={
            "value_obs_key": "privileged_state",
            "value_hidden_layer_sizes": actor.architecture.policy_hidden_layer_sizes,
        }
    )
    std = np.sqrt(observations.var(axis=0) + STD_EPS)
    normaliser = actor.normaliser.with_key("privileged_state", observations.mean(axis=0), std)
    both = dataclasses.replace(actor, normaliser=normaliser, architecture=architecture)
    value = networks_of(both).value_network.init(jax.random.PRNGKey(seed))
    return dataclasses.replace(both, value=jax.device_get(value))


def _set_std(policy: Any, head: str, std: np.ndarray) -> None:
    if head == "normal":
        policy["params"]["std_logparam"]["log_value"][:] = np.log(std)
    else:
        output = layers(policy)[-1]
        output["kernel"][:, len(std) :] = 0
        output["bias"][len(std) :] = np.log(np.expm1(std - TANH_NORMAL_MIN_STD))


def constant_outputs(checkpoint: Checkpoint) -> np.ndarray:
    """Which of the actor's outputs come from their bias alone. Training keeps them so."""
    return np.count_nonzero(layers(checkpoint.policy)[-1]["kernel"], axis=0) == 0
