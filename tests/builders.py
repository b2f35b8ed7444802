"""Checkpoints made by Brax itself, and probe tasks whose true values are known."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from brax.training.acme import running_statistics
from brax.training.agents.ppo import checkpoint as brax_checkpoint
from brax.training.agents.ppo import networks as ppo_networks
from snow_rl.config.load import load_config
from snow_rl.ppo.agent import fresh_checkpoint
from snow_rl.ppo.iteration import Trainer
from snow_rl.tasks.interface import State, Task

SIZES = {"state": 5, "privileged_state": 8}


def samples(sizes, count=200, seed=0):
    random = np.random.default_rng(seed)
    return jax.tree.map(lambda size: (1 + 3 * random.normal(size=(count, size))).astype(np.float32), sizes)


def brax_agent(sizes=SIZES, mode="welford", std_eps=0.0, actions=3, normalise=True, **keywords):
    """Brax's networks, params and checkpoint config."""
    keys = {"value_obs_key": "privileged_state"} if sizes == SIZES else {}
    keywords = {"policy_hidden_layer_sizes": (8, 6), "value_hidden_layer_sizes": (7,)} | keys | keywords
    factory = functools.partial(ppo_networks.make_ppo_networks, **keywords)
    preprocess = {"preprocess_observations_fn": running_statistics.normalize} if normalise else {}
    networks = factory(sizes, actions, **preprocess)
    normaliser = running_statistics.init_state(jax.tree.map(jnp.zeros, sizes), std_eps, mode)
    normaliser = running_statistics.update(normaliser, samples(sizes))
    key = jax.random.PRNGKey(0)
    weights = networks.policy_network.init(key), networks.value_network.init(key)
    weights = jax.tree.map(lambda leaf: leaf + 0.1 * jax.random.normal(key, leaf.shape), weights)
    return networks, (normaliser, *weights), brax_checkpoint.network_config(sizes, actions, normalise, factory)


def save_with_brax(folder, params, config, step=7):
    brax_checkpoint.save(folder, step, params, config)
    return folder / f"{step:012d}"


class Probe(Task):
    """The observation is a random cue and the step's number. `rule(cue, action, step)` gives reward and failure."""

    action_size = 1

    def __init__(self, rule, episode_length=8, clock=True):
        self.rule, self.episode_length, self.clock = rule, episode_length, clock
        self.observation_size = {"state": 2}

    def reset(self, key, difficulty=1.0):
        return self._state(jax.random.uniform(key, minval=-0.5, maxval=0.5), jnp.int32(0), 0.0, False)

    def step(self, state, action):
        cue, step = state.info["cue"], state.info["step"] + 1
        return self._state(cue, step, *self.rule(cue, action[0], step))

    def _state(self, cue, step, reward, done):
        obs = {"state": jnp.array([cue, step * self.clock])}
        return State(None, obs, jnp.float32(reward), jnp.asarray(done), {}, {"cue": cue, "step": step})


def aim(cue, action, step):
    return -jnp.square(action - cue), False


def probe_trainer(task, iterations=60, curriculum=None, devices=None, head="tanh_normal", **changes):
    ppo = {"environments": 32, "unroll": 8, "minibatch": 64, "epochs": 4, "steps": 256 * iterations, "discount": 0.8}
    ppo |= {"learning_rate": 1e-2, "schedule": "linear", "entropy_coefficient": 0, "critic_share": 1} | changes
    network = {"hidden": [16], "head": head, "initial_std": 0.5}
    settings = load_config(overrides={"pretrain": {"ppo": ppo, "network": network}}).pretrain
    return Trainer(task, fresh_checkpoint(task, settings.network, 0), settings.ppo, curriculum, devices)
