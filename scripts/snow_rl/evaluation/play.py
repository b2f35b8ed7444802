"""Run a policy, without exploration noise, for one episode in each environment."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl.checkpoint.model import Checkpoint, input_size
from snow_rl.errors import SnowError
from snow_rl.ppo import agent
from snow_rl.robot.body import JOINTS
from snow_rl.robot.observation import ACTOR_KEY, CRITIC_KEY, STOCK_SIZES
from snow_rl.sensing.layout import SNOW_SIZES
from snow_rl.tasks.episodes import has_diverged, select
from snow_rl.tasks.interface import State, Task
from snow_rl.tasks.streams import Stream

LARGEST_CHUNK = 1024
Policy = Callable[[jax.Array], jax.Array]


def require_g1(checkpoint: Checkpoint, *layouts: dict[str, int]) -> None:
    """Refuse a checkpoint that fits none of these observation layouts."""
    found = [input_size(network) for _, network in checkpoint.networks.values()]
    expected = [[sizes[ACTOR_KEY], sizes[CRITIC_KEY]] for sizes in layouts]
    if checkpoint.action_size != len(JOINTS) or all(found != sizes[: len(found)] for sizes in expected):
        wanted = " or ".join(f"{actor} actor and {critic} critic" for actor, critic in expected)
        has = " and ".join(f"{size} {role}" for size, role in zip(found, checkpoint.networks, strict=True))
        raise SnowError(
            f"this needs a G1 checkpoint with {wanted} inputs and {len(JOINTS)} actions, "
            f"but the one given has {has} inputs and {checkpoint.action_size} actions"
        )


def g1_policy(checkpoint: Checkpoint) -> Policy:
    """Maps the actor's observations to actions. A flat-ground policy reads only the stock channels.

    It is a pytree. Pass it to a compiled function as an argument, and all policies of its shape share the program.
    """
    require_g1(checkpoint, STOCK_SIZES, SNOW_SIZES)
    networks, key, size = agent.networks_of(checkpoint), checkpoint.networks["actor"][0], input_size(checkpoint.policy)

    def act(normaliser: Any, weights: Any, obs: jax.Array) -> jax.Array:
        inputs = {key: obs[..., :size]} if isinstance(normaliser.mean, dict) else obs[..., :size]
        logits = networks.policy_network.apply(normaliser, weights, inputs)
        return networks.parametric_action_distribution.mode(logits)

    return jax.tree_util.Partial(act, agent.to_brax(checkpoint.normaliser), checkpoint.policy)


def episode_keys(seed: int, episodes: int) -> np.ndarray:
    """Episode i has the same key whatever the policy and the number of episodes."""
    root = jax.random.fold_in(jax.random.PRNGKey(seed), Stream.EVALUATION)
    return np.asarray(jax.vmap(lambda index: jax.random.fold_in(root, index))(np.arange(episodes)))


def play(
    task: Task, policy: Policy, states: State, steps: int, record: Callable[[State], dict[str, Any]]
) -> dict[str, Any]:
    """`record` of each (step, episode), zero after a fall, with the flags `counted`, `fell` and `diverged`."""

    def step(carry: tuple[State, jax.Array], _: None) -> tuple[Any, dict[str, Any]]:
        states, running = carry
        states = states.replace(data=states.data.replace(active=running))
        states = jax.vmap(task.step)(states, policy(states.obs[ACTOR_KEY]))
        diverged = running & has_diverged(states)
        counted, fell = running & ~diverged, running & (states.done | diverged)
        values = jax.vmap(record)(states)
        values = select(counted, values, jax.tree.map(jnp.zeros_like, values))
        return (states, running & ~fell), values | {"counted": counted, "fell": fell, "diverged": diverged}

    return jax.lax.scan(step, (states, jnp.ones(len(states.done), bool)), length=steps)[1]


def in_chunks(run: Callable[..., Any], *columns: np.ndarray, size: int) -> Any:
    """Results by episode, for any number of episodes in bounded memory and with one compilation a `size`."""
    count, size = len(columns[0]), min(size, LARGEST_CHUNK)
    chunks = np.resize(np.arange(count), (-(-count // size), size))
    results = [jax.device_get(run(*(column[rows] for column in columns))) for rows in chunks]
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *results)


def recorded_observations(
    task: Task, checkpoint: Checkpoint, episodes: int = 32, steps: int = 100
) -> dict[str, np.ndarray]:
    """What the policy really sees, as one (sample, channel) array a key."""

    @jax.jit
    def run(policy: Policy, keys: jax.Array) -> dict[str, jax.Array]:
        return play(task, policy, jax.vmap(task.reset)(keys), steps, lambda state: state.obs)

    recorded = jax.device_get(run(g1_policy(checkpoint), jax.random.split(jax.random.PRNGKey(0), episodes)))
    return {key: recorded[key][recorded["counted"]] for key in task.observation_size}
