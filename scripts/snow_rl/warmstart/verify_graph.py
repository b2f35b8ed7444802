"""Prove that an expanded ONNX model is its source, by their nodes and by running both files."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx

from snow_rl.checkpoint import onnx_parse
from snow_rl.checkpoint.onnx_graph import Graph, shape_of
from snow_rl.checkpoint.onnx_probe import SPREADS, probes, require_close
from snow_rl.errors import SnowError
from snow_rl.warmstart.expand import Insertion, Masks
from snow_rl.warmstart.graph import AFFINE, CHANNELWISE, expand_graph, front
from snow_rl.warmstart.verify import (
    LARGE,
    Observations,
    Report,
    VerificationError,
    find_masks,
    old_channels,
    require,
    require_columns,
    verify_checkpoints,
)


def verify_graphs(
    source: Graph, expanded: Graph, insertions: Sequence[Insertion] = (), observations: Observations | None = None
) -> Report:
    insertions, masks = find_masks(source.input_sizes, expanded.input_sizes, insertions, expanded.record or {})
    expected = expand_graph(source, insertions, {}, {})
    _compare_interfaces(source, expected, expanded)
    try:
        _compare_nodes(expected, expanded, masks)
    except VerificationError as difference:  # a trip through a Brax folder lays out the same network anew
        try:
            checkpoints = onnx_parse.to_checkpoint(source), onnx_parse.to_checkpoint(expanded)
        except onnx_parse.NotBrax:
            raise difference from None
        verify_checkpoints(*checkpoints, insertions)

    runtime = {}
    for spread in SPREADS:
        runtime[f"{spread} std"] = _deviation(source, expanded, _probes(source, expanded, masks, spread), masks, spread)
    if observations is not None:
        require_columns(observations, masks)
        runtime["recorded observations"] = _deviation(source, expanded, observations, masks, 1)
    sizes = {source.inputs[key].name: (source.input_sizes[key], len(is_new)) for key, is_new in masks.items()}
    gathered = [source.inputs[key].name for key, is_new in masks.items() if is_new.any() and front(source, key) is None]
    return Report(source.digest, expanded.digest, sizes, {}, runtime, gathered)


def _compare_interfaces(source: Graph, expected: Graph, expanded: Graph) -> None:
    def declared(values: Any) -> list[Any]:
        return [(each.name, onnx.helper.tensor_dtype_to_string(_type(each)), shape_of(each)) for each in values]

    ends = {
        "inputs": (expected.inputs.values(), expanded.inputs.values()),
        "outputs": (expected.model.graph.output, expanded.model.graph.output),
    }
    for name, (wanted, found) in ends.items():
        require(declared(wanted) == declared(found), f"the {name} should be {declared(wanted)}, not {declared(found)}")
    for key, value in source.foreign_metadata.items():
        require(expanded.metadata.get(key) == value, f"the metadata {key!r} is lost or changed")


def _type(declared: onnx.ValueInfoProto) -> int:
    return declared.type.tensor_type.elem_type


def _varying_nodes(graph: Graph) -> list[onnx.NodeProto]:
    return [node for node in graph.model.graph.node if node.output[0] not in graph.constants]


def _operators(graph: Graph) -> list[str]:
    return [node.op_type for node in _varying_nodes(graph)]


def _compare_nodes(expected: Graph, expanded: Graph, masks: Masks) -> None:
    operators = _operators(expected), _operators(expanded)
    require(
        operators[0] == operators[1], f"the nodes differ: {' '.join(operators[0])} against {' '.join(operators[1])}"
    )
    pairs = zip(_varying_nodes(expanded), _essentials(expected, masks), _essentials(expanded, masks), strict=True)
    for index, (node, wanted, found) in enumerate(pairs):
        require(
            len(wanted) == len(found) and all(map(np.array_equal, wanted, found, strict=True)),
            f"node {index}, a {node.op_type}, has changed: old values differ or have shifted, or new rows are not zero",
        )


def _essentials(graph: Graph, masks: Masks) -> Iterator[list[Any]]:
    """For each node, its attributes and operands, without names and without the new channels' statistics."""
    places: dict[str, str] = {"": ""} | {each.name: f"input {key}" for key, each in graph.inputs.items()}
    normalising = {
        node.output[0]: is_new
        for key, is_new in masks.items()
        for node in front(graph, key) or ()
        if node.op_type in CHANNELWISE
    }
    for index, node in enumerate(_varying_nodes(graph)):
        operands: list[Any] = [graph.constants.get(name, places.get(name)) for name in node.input]
        if (is_new := normalising.get(node.output[0])) is not None:
            operands = [each[..., ~is_new] if np.shape(each)[-1:] == is_new.shape else each for each in operands]
        yield [str(sorted(each.SerializeToString() for each in node.attribute)), *operands]
        places |= {name: f"output {place} of node {index}" for place, name in enumerate(node.output)}


def _probes(source: Graph, expanded: Graph, masks: Masks, spread: float) -> Observations:
    """Noise in every input, or zeros in those that do not grow if the source refuses noise, as in a table's index."""
    obs = {
        key: probes(*_normalisation(expanded, key), np.where(is_new, LARGE, spread)) for key, is_new in masks.items()
    }
    if all(is_new.any() for is_new in masks.values()):
        return obs
    try:
        source.run(old_channels(obs, masks))
    except SnowError:
        return {key: obs[key] * is_new.any() for key, is_new in masks.items()}
    return obs


def _normalisation(graph: Graph, key: str) -> tuple[np.ndarray, np.ndarray]:
    """The mean and std that the first nodes apply to an input, which say where its tails are."""
    size, value = graph.input_sizes[key], graph.inputs[key].name
    mean, std = np.zeros(size), np.ones(size)
    for node in graph.model.graph.node:
        if value not in node.input:
            continue
        operands = [graph.constants[name].ravel() for name in node.input if name in graph.constants]
        if node.op_type in AFFINE and operands and len(operands[0]) in (1, size):
            mean, std = onnx_parse.folded(mean, std, node.op_type, operands[0])
        elif node.op_type not in (*onnx_parse.COPIES, "Clip"):
            break
        value = node.output[0]
    return np.where(np.isfinite(mean), mean, 0), np.where(np.isfinite(std), std, 1)  # a channel may be multiplied by 0


def _deviation(source: Graph, expanded: Graph, observations: Observations, masks: Masks, spread: float) -> float:
    rows = min(len(observations[key]) for key in masks)
    wide = {key: observations[key][:rows] for key in masks}
    before, after = source.run(old_channels(wide, masks)), expanded.run(wide)
    try:
        return max(require_close(f"the output {name!r}", before[name], after[name], spread) for name in before)
    except SnowError as error:
        raise VerificationError(str(error)) from None
