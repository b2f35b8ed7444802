"""Widen an ONNX model's input by editing the graph, so that everything past its first layer stays as it is."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from snow_rl.checkpoint.onnx_graph import Graph, all_nodes, attributes_of, shape_of, subgraphs, with_record
from snow_rl.checkpoint.onnx_parse import folded
from snow_rl.errors import SnowError
from snow_rl.warmstart.expand import Insertion, Statistics, new_channels, new_statistics, spread

AFFINE = ("Sub", "Add", "Mul", "Div")
CHANNELWISE = (*AFFINE, "Min", "Max", "Clip", "Tanh", "Cast", "Identity")
COMMUTATIVE = ("Add", "Mul", "Min", "Max")
DENSE = ("Gemm", "MatMul")


def expand_graph(
    source: Graph, insertions: Sequence[Insertion], statistics: Statistics, facts: Mapping[str, Any]
) -> Graph:
    for name, values in source.constants.items():
        if values.dtype.kind == "f" and np.isnan(values).any():
            raise SnowError(f"{name!r} in {source.path} holds NaN")
    masks = new_channels(source.input_sizes, insertions)
    wanted = new_statistics(masks, statistics)
    wider = with_record(source, {**facts, "insertions": [vars(each) for each in insertions]})
    if source.stale_metadata:
        helper.set_model_props(
            wider.model, {k: v for k, v in source.metadata.items() if k not in source.stale_metadata}
        )
    for key in (key for key, is_new in masks.items() if is_new.any()):
        wider = Graph(wider.path, wider.model)  # which forgets the constants from before the last edit
        nodes = front(wider, key)
        if nodes is None:
            _drop_new_channels(wider, key, masks[key])
        holds_statistics = nodes is not None and _widen(wider, key, nodes, masks[key], *wanted[key])
        if key in statistics and not holds_statistics:
            raise SnowError(f"{source.path} has no mean and std for each channel of {key!r}, to keep the statistics in")
    return Graph(wider.path, wider.model)


def front(graph: Graph, key: str) -> list[onnx.NodeProto] | None:
    """The nodes from an input up to the dense layers that read it. None if anything else sees its channels."""
    wide, nodes, constants = {graph.inputs[key].name}, [], graph.constants
    is_matrix = len(shape_of(graph.inputs[key])) == 2
    for node in graph.model.graph.node:
        if any(wide & set(inner.input) for subgraph in subgraphs(node) for inner in all_nodes(subgraph)):
            return None
        if not wide & set(node.input):
            continue
        varying = [name for name in node.input if name and name not in constants]
        if node.domain or len(varying) > 1 or (node.input[0] not in wide and node.op_type not in COMMUTATIVE):
            return None
        keeps_axes = node.op_type == "Flatten" and is_matrix and attributes_of(node).get("axis", 1) == 1
        if node.op_type in CHANNELWISE or keeps_axes:
            wide.add(node.output[0])
        elif node.op_type not in DENSE or constants[node.input[1]].ndim != 2 or attributes_of(node).get("transA"):
            return None
        nodes.append(node)
    return None if wide & {each.name for each in graph.model.graph.output} else nodes


def _widen(
    graph: Graph, key: str, nodes: list[onnx.NodeProto], is_new: np.ndarray, mean: np.ndarray, std: np.ndarray
) -> bool:
    """Gives the dense layers zero rows. True if the nodes before them normalise the new channels as wanted."""
    constants, holds_statistics = graph.constants, True
    so_far = {graph.inputs[key].name: (np.zeros_like(mean), np.ones_like(std))}  # by wide value: its normalisation
    for node in nodes:
        applied = next(so_far[name] for name in node.input if name in so_far)
        if node.op_type in DENSE:
            kernel, transposed = constants[node.input[1]], attributes_of(node).get("transB")
            _replace(graph, node, 1, spread(kernel.T, is_new, 0).T if transposed else spread(kernel, is_new, 0))
            holds_statistics &= np.allclose(applied, (mean, std))
            continue
        for place, name in enumerate(list(node.input)):
            if name not in constants:
                continue
            old = constants[name]
            by_channel = old.shape[-1:] == (np.count_nonzero(~is_new),) and node.op_type != "Clip"
            operand = _operand(node.op_type, old, applied, mean, std) if by_channel else old.ravel()[0]
            if by_channel:
                fill = np.reshape(operand, (-1,) + (1,) * (old.ndim - 1))
                _replace(graph, node, place, spread(old.T, is_new, fill).T)
            if node.op_type in AFFINE:
                applied = folded(*applied, node.op_type, operand)
        so_far[node.output[0]] = applied
    for declared in (*graph.model.graph.input, *graph.model.graph.value_info):
        if declared.name in so_far and declared.type.tensor_type.shape.dim:
            declared.type.tensor_type.shape.dim[-1].dim_value = len(is_new)
    return holds_statistics


def _operand(
    operator: str, old: np.ndarray, applied: tuple[np.ndarray, np.ndarray], mean: np.ndarray, std: np.ndarray
) -> Any:
    """The new channels' entries in a constant: what is left of their normalisation, or the loosest old bound."""
    shift, scale = (mean - applied[0]) / applied[1], std / applied[1]
    return {"Sub": shift, "Add": -shift, "Div": scale, "Mul": 1 / scale, "Min": old.max(), "Max": old.min()}[operator]


def _drop_new_channels(graph: Graph, key: str, is_new: np.ndarray) -> None:
    """Where zero rows would not hide them, as from a layer norm of the input, pick out the old channels first."""
    declared = graph.inputs[key]
    kept = _add_constant(graph, f"{declared.name}_old_channels", np.flatnonzero(~is_new).astype(np.int64))
    narrow = _unused_name(graph, f"{declared.name}_narrow")
    for node in all_nodes(graph.model.graph):
        node.input[:] = [narrow if name == declared.name else name for name in node.input]
    axes = declared.type.tensor_type.shape.dim
    graph.model.graph.node.insert(0, helper.make_node("Gather", [declared.name, kept], [narrow], axis=len(axes) - 1))
    axes[-1].dim_value = len(is_new)


def _replace(graph: Graph, node: onnx.NodeProto, place: int, values: np.ndarray) -> None:
    """Give one node another constant. The old one stays for any other reader, or else hands on its name."""
    name, node.input[place] = node.input[place], ""
    _remove_if_unused(graph.model.graph, name)
    node.input[place] = _add_constant(graph, name, values)


def _remove_if_unused(graph: onnx.GraphProto, name: str) -> None:
    if any(name in node.input for node in all_nodes(graph)) or any(each.name == name for each in graph.output):
        return
    for entries in (graph.initializer, graph.input, graph.value_info):
        for index in reversed(range(len(entries))):
            if entries[index].name == name:
                del entries[index]
    for index, node in enumerate(graph.node):
        if node.output == [name]:
            operands = list(node.input)
            del graph.node[index]
            for operand in operands:
                _remove_if_unused(graph, operand)
            return


def _add_constant(graph: Graph, name: str, values: np.ndarray) -> str:
    tensor = numpy_helper.from_array(values, _unused_name(graph, name))
    graph.model.graph.initializer.append(tensor)
    if graph.model.ir_version < 4:  # which lists the weights among the inputs
        graph.model.graph.input.append(helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
    return tensor.name


def _unused_name(graph: Graph, name: str) -> str:
    taken = {each.name for each in (*graph.model.graph.initializer, *graph.model.graph.input)}
    taken |= {output for node in all_nodes(graph.model.graph) for output in node.output}
    while name in taken:
        name += "_wide"
    return name
