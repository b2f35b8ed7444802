"""Open a G1 policy in order to run it."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from snow_rl.checkpoint import storage
from snow_rl.checkpoint.formats import format_of
from snow_rl.checkpoint.locate import locate
from snow_rl.checkpoint.model import TRIMMED, Checkpoint
from snow_rl.errors import SnowError
from snow_rl.evaluation.actor import Actor, outside_jax
from snow_rl.robot.body import JOINTS
from snow_rl.sensing import identity, layout

if TYPE_CHECKING:
    from snow_rl.checkpoint.onnx_graph import Graph

STOCK_INPUTS, SNOW_INPUTS = (sizes[layout.ACTOR_KEY] for sizes in (layout.STOCK_SIZES, layout.SNOW_SIZES))


def open_actor(source: str | Path | Checkpoint, activation: str | None = None, vouched: bool = False) -> Actor:
    """An ONNX model that is no plain MLP runs in ONNX Runtime."""
    if isinstance(source, Checkpoint):
        return _checkpoint_actor(source, vouched)
    if format_of(path := locate(source)) != "onnx":
        return _checkpoint_actor(storage.load(path, activation), vouched)
    from snow_rl.checkpoint import onnx_graph, onnx_parse

    try:
        return _checkpoint_actor(storage.load(path, activation), vouched)
    except onnx_parse.NotBrax:
        return _graph_actor(onnx_graph.load(path), vouched)


def _checkpoint_actor(checkpoint: Checkpoint, vouched: bool) -> Actor:
    storage.require_finite(checkpoint)
    identity.require_layout(checkpoint, vouched)
    return Actor.of(checkpoint)


def _graph_actor(graph: Graph, vouched: bool) -> Actor:
    key, facts = graph.readers["actor"], graph.metadata | (graph.record or {})
    size = graph.input_sizes.get(key)
    if len(graph.inputs) > 1:
        raise SnowError(f"{graph.path} has {len(graph.inputs)} inputs; a policy gets only the actor's observation")
    if size not in (STOCK_INPUTS, SNOW_INPUTS):
        raise SnowError(f"{graph.path} takes {size or 'undeclared'} inputs, not {STOCK_INPUTS} or {SNOW_INPUTS}")
    if size == SNOW_INPUTS and not vouched:
        identity.require_record(facts)

    run = graph.runner()

    def first_output(obs: np.ndarray) -> np.ndarray:
        return next(iter(run({key: obs[:, :size]}).values())).reshape(len(obs), -1)

    if (found := first_output(np.zeros((1, size))).size) != len(JOINTS):
        raise SnowError(f"the first output of {graph.path} has {found} numbers, not the G1's {len(JOINTS)} actions")
    return Actor(outside_jax(first_output, graph.path), size == SNOW_INPUTS, facts.get(TRIMMED) is True)
