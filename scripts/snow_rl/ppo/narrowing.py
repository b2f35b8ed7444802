"""Train only the inputs and actions that are not idle. The whole checkpoint keeps zeros for the others."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl.checkpoint.model import STATISTICS, Checkpoint, by_key, layers, map_keys
from snow_rl.symmetry import Mirror
from snow_rl.tasks.interface import Idle, State, Task


def silenced(checkpoint: Checkpoint, idle: Idle) -> Checkpoint:
    """A copy that ignores the idle inputs, and whose idle actions are zero."""
    policy, value = jax.tree.map(np.array, (checkpoint.policy, checkpoint.value))
    copy = dataclasses.replace(checkpoint, policy=policy, value=value)
    for key, network in copy.networks.values():
        layers(network)[0]["kernel"][list(idle.inputs.get(key, ()))] = 0
    for weights in layers(policy)[-1].values():
        weights[..., list(idle.actions)] = 0
    return copy


def is_silent(checkpoint: Checkpoint, idle: Idle) -> bool:
    quiet = silenced(checkpoint, idle)
    same = jax.tree.map(np.array_equal, (checkpoint.policy, checkpoint.value), (quiet.policy, quiet.value))
    return jax.tree.all(same)


class Narrowed(Task):
    def __init__(self, task: Task) -> None:
        self.whole, self.episode_length = task, task.episode_length
        self.inputs = {
            key: _without(size, task.idle.inputs.get(key, ())) for key, size in task.observation_size.items()
        }
        self._actions = _without(task.action_size, task.idle.actions)
        self.observation_size = {key: len(kept) for key, kept in self.inputs.items()}
        self.action_size = len(self._actions)
        if task.mirror:
            observations = {key: task.mirror.observations[key].among(kept) for key, kept in self.inputs.items()}
            self.mirror = Mirror(observations, task.mirror.action.among(self._actions))

    def reset(self, key: jax.Array, difficulty: jax.Array | float = 1.0) -> State:
        return self._narrowed(self.whole.reset(key, difficulty))

    def step(self, state: State, action: jax.Array) -> State:
        spread = np.eye(self.whole.action_size, dtype=np.float32)[self._actions]
        return self._narrowed(self.whole.step(state, action @ spread))

    def forget(self, memory: Any, wanted: jax.Array) -> Any:
        return self.whole.forget(memory, wanted)

    def narrow(self, whole: Checkpoint) -> Checkpoint:
        weights = {"policy": whole.policy, "value": whole.value}
        weights = jax.tree.map(lambda array, kept: np.asarray(array)[kept], weights, self._indices(whole))
        statistics = {
            name: map_keys(lambda key, values: values[self.inputs[key]], getattr(whole.normaliser, name))
            for name in STATISTICS
        }
        return dataclasses.replace(whole, normaliser=dataclasses.replace(whole.normaliser, **statistics), **weights)

    def widen(self, trained: Checkpoint, whole: Checkpoint) -> Checkpoint:
        """`whole`, with all that was narrowed out of it replaced by what it has become."""

        def put(array: np.ndarray, kept: Any, part: np.ndarray) -> np.ndarray:
            array = np.array(array)
            array[kept] = part
            return array

        before, after = ({"policy": each.policy, "value": each.value} for each in (whole, trained))
        weights = jax.tree.map(put, before, self._indices(whole), after)
        statistics = {"mean": whole.normaliser.mean, "std": whole.normaliser.std}
        statistics["summed_variance"] = map_keys(
            lambda _, std: trained.normaliser.summed_variance_for(std), whole.normaliser.std
        )
        statistics = jax.tree.map(np.array, statistics)
        for name in STATISTICS:
            for key, values in by_key(statistics[name]).items():
                values[self.inputs[key]] = by_key(getattr(trained.normaliser, name))[key]
        return dataclasses.replace(whole, normaliser=dataclasses.replace(trained.normaliser, **statistics), **weights)

    def _indices(self, whole: Checkpoint) -> dict[str, Any]:
        """For each array of the weights, the index of the part that trains."""
        policy, value = jax.tree.map(lambda _: np.s_[...], (whole.policy, whole.value))
        for (key, _), network in zip(whole.networks.values(), (policy, value), strict=True):
            layers(network)[0]["kernel"] = self.inputs[key]
        if whole.architecture.distribution_type == "tanh_normal":
            heads, columns = [layers(policy)[-1]], np.r_[self._actions, self._actions + whole.action_size]
        else:
            heads, columns = [part for name, part in policy["params"].items() if name != "MLP_0"], self._actions
        for head in heads:
            head.update(dict.fromkeys(head, np.s_[..., columns]))
        return {"policy": policy, "value": value}

    def _narrowed(self, state: State) -> State:
        return state.replace(obs={key: _taken(state.obs[key], kept) for key, kept in self.inputs.items()})


def _without(size: int, idle: Any) -> np.ndarray:
    return np.setdiff1d(np.arange(size), idle)


def _taken(values: jax.Array, indices: np.ndarray) -> jax.Array:
    """In slices, because XLA gathers one number at a time."""
    runs = np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)
    return jnp.concatenate([values[run[0] : run[-1] + 1] for run in runs])
