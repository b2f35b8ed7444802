"""Run a policy, without exploration noise, for one episode in each environment."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl.checkpoint import inference
from snow_rl.checkpoint.model import Checkpoint, by_key, input_size
from snow_rl.errors import SnowError
from snow_rl.robot.body import JOINTS
from snow_rl.robot.observation import ACTOR_KEY, CRITIC_KEY, STOCK_SIZES
from snow_rl.sensing.layout import SNOW_SIZES
from snow_rl.tasks.episodes import has_diverged, select
from snow_rl.tasks.interface import State, Task
from snow_rl.tasks.streams import Stream

CPU_BATCH, ACCELERATOR_BATCH = 128, 1024
CHECK_EVERY = 25  # steps, whether all have fallen; asking stalls an accelerator
Policy = Callable[[jax.Array], jax.Array]
Record = Callable[[State], dict[str, Any]]
Flags = dict[str, jax.Array]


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
    """Maps the actor's observations to actions. A flat-ground policy reads only the stock channels."""
    require_g1(checkpoint, STOCK_SIZES, SNOW_SIZES)
    architecture, key = checkpoint.architecture, checkpoint.readers["actor"]

    @jax.jit
    def act(weights: Any, mean: jax.Array, std: jax.Array, obs: jax.Array) -> jax.Array:
        features = inference.features(architecture, weights, mean, std, obs[..., : len(mean)])
        return inference.action(architecture, weights, features)

    mean, std = by_key(checkpoint.normaliser.mean)[key], by_key(checkpoint.normaliser.std)[key]
    return functools.partial(act, *jax.device_put((checkpoint.policy, mean, std)))


def episode_keys(seed: int, episodes: int, first: int = 0) -> np.ndarray:
    """Episode i has the same key whatever the policy and the number of episodes."""
    return np.asarray(_keys(np.uint32(seed), first + np.arange(episodes)))


@jax.jit
def _keys(seed: jax.Array, episodes: jax.Array) -> jax.Array:
    root = jax.random.fold_in(jax.random.PRNGKey(seed), Stream.EVALUATION)
    return jax.vmap(jax.random.fold_in, (None, 0))(root, episodes)


@functools.partial(jax.jit, static_argnums=(0, 1))
def started(reset: Callable[..., State], task: Task, *columns: Any) -> State:
    """`reset(task, ...)` of each row."""
    return strongly_typed(jax.vmap(functools.partial(reset, task))(*columns))


def play(
    task: Task, policy: Policy, states: State, steps: int, record: Record, wanted: np.ndarray | None = None
) -> dict[str, Any]:
    """`record` of each (step, episode), zero after a fall, with the flags `counted`, `fell` and `diverged`.

    It uses up `states`, and skips the episodes that are not `wanted`. The loop is in Python so that the task's step,
    which is slow to compile, is one program whatever the policy, the record and the number of steps.
    """
    running = jnp.asarray(np.ones(len(states.done), bool) if wanted is None else wanted)
    rows: list[dict[str, Any]] = []
    while len(rows) < steps and (len(rows) % CHECK_EVERY or np.any(jax.device_get(running))):
        states, running, flags = advance(task, states, policy(states.obs[ACTOR_KEY]), running)
        rows.append(_recorded(record, states, flags))
    rows = jax.device_get(rows)
    rows += [jax.tree.map(np.zeros_like, rows[0])] * (steps - len(rows))
    return jax.tree.map(lambda *values: np.stack(values), *rows)


@functools.partial(jax.jit, static_argnums=0, donate_argnums=1)
def advance(task: Task, states: State, actions: jax.Array, running: jax.Array) -> tuple[State, jax.Array, Flags]:
    states = jax.vmap(task.step)(states.replace(data=states.data.replace(active=running)), actions)
    diverged = running & has_diverged(states)
    fell = running & (states.done | diverged)
    flags = {"counted": running & ~diverged, "fell": fell, "diverged": diverged}
    return strongly_typed(states), running & ~fell, flags


@functools.partial(jax.jit, static_argnums=0)
def _recorded(record: Record, states: State, flags: Flags) -> dict[str, Any]:
    values = jax.vmap(record)(states)
    return select(flags["counted"], values, jax.tree.map(jnp.zeros_like, values)) | flags


def strongly_typed(states: Any) -> Any:
    """Or a first step and a later one would be traced apart."""
    return jax.tree.map(lambda leaf: leaf.astype(leaf.dtype), states)


def batch_size(episodes: int) -> int:
    return min(episodes, CPU_BATCH if jax.default_backend() == "cpu" else ACCELERATOR_BATCH)


def in_chunks(run: Callable[..., Any], *columns: Any, size: int) -> Any:
    """`run(wanted, *rows)` of `size` episodes at a time, which gives its results by episode."""
    count, results = len(columns[0]), []
    for first in range(0, count, size):
        rows = np.arange(first, first + size)
        results.append(run(rows < count, *jax.tree.map(operator.itemgetter(rows % count), columns)))
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *results)


def observation(state: State) -> dict[str, jax.Array]:
    return state.obs


def recorded_observations(
    task: Task, checkpoint: Checkpoint, episodes: int = 32, steps: int = 100
) -> dict[str, np.ndarray]:
    """What the policy really sees in training's episodes, as one (sample, channel) array a key."""
    states = started(type(task).reset, task, jax.random.split(jax.random.PRNGKey(0), episodes))
    recorded = play(task, g1_policy(checkpoint), states, steps, observation)
    return {key: recorded[key][recorded["counted"]] for key in task.observation_size}
