"""Actors as ONNX graphs: normalise, dense layers, and a head that gives the deterministic action."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from snow_rl.checkpoint import inference
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import FLAT_KEY, Architecture, Checkpoint, Normaliser, by_key, layers
from snow_rl.errors import SnowError

INPUT, OUTPUT = "obs", "continuous_actions"  # as in Playground's deployment examples
OPSET, IR_VERSION = 20, 9
ASSUMED_COUNT = 200_000_000  # ONNX keeps no count; this one lets fine-tuning barely move the statistics
ASSUMED_STD = 0.3  # for an actor that outputs only its mean
OPERATORS = {
    "relu": "Relu", "leaky_relu": "LeakyRelu", "elu": "Elu", "celu": "Celu", "selu": "Selu", "gelu": "Gelu",
    "mish": "Mish", "tanh": "Tanh", "sigmoid": "Sigmoid", "softplus": "Softplus", "soft_sign": "Softsign",
}  # fmt: skip


def write(path: Path, checkpoint: Checkpoint, metadata: dict[str, str]) -> None:
    architecture, key = checkpoint.architecture, checkpoint.networks["actor"][0]
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []

    def apply(operator: str, *inputs: Any, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                constants.append(numpy_helper.from_array(np.asarray(value, np.float32), f"constant_{len(constants)}"))
            names.append(value if isinstance(value, str) else constants[-1].name)
        outputs = [f"value_{len(nodes)}_{index}" for index in range(attributes.get("num_outputs", 1))]
        nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs[0]

    x = INPUT
    if architecture.normalize_observations:
        x = apply("Sub", x, by_key(checkpoint.normaliser.mean)[key])
        x = apply("Div", x, by_key(checkpoint.normaliser.std)[key])
    *hidden, last = layers(checkpoint.policy)
    for layer in hidden:
        x = apply("Gemm", x, layer["kernel"], layer["bias"])
        if architecture.activation in ("silu", "swish"):
            x = apply("Mul", x, apply("Sigmoid", x))
        else:
            attributes = {"approximate": "tanh"} if architecture.activation == "gelu" else {}
            x = apply(OPERATORS[architecture.activation], x, **attributes)
    x = apply("Gemm", x, last["kernel"], last["bias"])
    if architecture.distribution_type == "tanh_normal":
        apply("Tanh", apply("Split", x, axis=-1, num_outputs=2))
    elif architecture.mean_clip_scale is not None:
        apply("Mul", apply("Softsign", x), architecture.mean_clip_scale)
    nodes[-1].output[0] = OUTPUT

    sizes = {INPUT: len(by_key(checkpoint.normaliser.mean)[key]), OUTPUT: checkpoint.action_size}
    obs, action = (helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, ["batch", s]) for n, s in sizes.items())
    graph = helper.make_graph(nodes, "actor", [obs], [action], constants)
    model = helper.make_model(
        graph, producer_name="snow-rl", ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)]
    )
    properties = {"observation_key": key, "weights_digest": weights_digest(checkpoint)}
    helper.set_model_props(model, properties | metadata)
    onnx.checker.check_model(model)
    path.write_bytes(model.SerializeToString())


def read(path: Path) -> Checkpoint:
    try:
        model = onnx.load_model_from_string(path.read_bytes())
        onnx.checker.check_model(model)
    except (DecodeError, onnx.checker.ValidationError):
        raise SnowError(f"{path} is neither a checkpoint folder nor a valid ONNX model") from None
    try:
        checkpoint = _parse(model.graph)
        matches = _computes_the_same(model, checkpoint)
    except (KeyError, IndexError, ValueError):
        matches = False
    if not matches:
        operators = ", ".join(dict.fromkeys(node.op_type for node in model.graph.node))
        raise SnowError(f"{path} is an unsupported network: not a normaliser and an MLP (it has {operators})")
    facts = {each.key: each.value for each in model.metadata_props if each.key in ("layout_digest", "channels")}
    return dataclasses.replace(checkpoint, manifest=facts)


def _parse(graph: onnx.GraphProto) -> Checkpoint:
    """The likeliest reading of the graph. The caller checks it against the graph's own outputs."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    dense = list(_dense_layers(graph, constants))
    mean, std = np.zeros(len(dense[0]["kernel"]), np.float32), np.ones(len(dense[0]["kernel"]), np.float32)
    operators = [node.op_type for node in graph.node]
    first, second, *_ = [index for index, operator in enumerate(operators) if operator in ("Gemm", "MatMul")]
    for node in graph.node[:first]:
        operand = next((constants[name].reshape(-1) for name in node.input if name in constants), None)
        if node.op_type == "Sub" and operand is not None:
            mean = mean + std * operand
        elif node.op_type in ("Mul", "Div") and operand is not None:
            std = std / operand if node.op_type == "Mul" else std * operand
    between = [operator for operator in operators[first + 1 : second] if operator != "Add"]
    names = {operator: name for name, operator in OPERATORS.items()}
    squashed = operators[-1] == "Tanh"
    architecture = Architecture(
        distribution_type="tanh_normal" if squashed else "normal",
        noise_std_type="log",
        activation="silu" if between == ["Sigmoid", "Mul"] else names[between[0]],
        policy_hidden_layer_sizes=[len(layer["bias"]) for layer in dense[:-1]],
    )
    variance = np.square(std) * np.float32(ASSUMED_COUNT)
    normaliser = Normaliser({FLAT_KEY: mean}, {FLAT_KEY: std}, {FLAT_KEY: variance}, ASSUMED_COUNT)
    params: dict[str, Any] = {f"hidden_{index}": layer for index, layer in enumerate(dense if squashed else dense[:-1])}
    if not squashed:
        log_std = np.full_like(dense[-1]["bias"], np.log(ASSUMED_STD))
        params = {"MLP_0": params, "Dense_0": dense[-1], "std_logparam": {"log_value": log_std}}
    return Checkpoint(normaliser, {"params": params}, None, architecture)


def _dense_layers(graph: onnx.GraphProto, constants: dict[str, np.ndarray]) -> Iterator[dict[str, np.ndarray]]:
    for index, node in enumerate(graph.node):
        if node.op_type == "Gemm":
            transposed = any(attribute.name == "transB" and attribute.i for attribute in node.attribute)
            kernel = constants[node.input[1]]
            yield {"kernel": kernel.T if transposed else kernel, "bias": constants[node.input[2]]}
        elif node.op_type == "MatMul":
            (bias,) = (constants[name] for name in graph.node[index + 1].input if name in constants)
            yield {"kernel": constants[node.input[1]], "bias": bias}


def _computes_the_same(model: onnx.ModelProto, checkpoint: Checkpoint) -> bool:
    mean, std = checkpoint.normaliser.mean[FLAT_KEY], checkpoint.normaliser.std[FLAT_KEY]
    probes = (mean + std * np.random.default_rng(0).normal(size=(16, len(mean)))).astype(np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        theirs = np.asarray(ReferenceEvaluator(model).run(None, {model.graph.input[0].name: probes}))[0]
    ours = inference.outputs(checkpoint, {FLAT_KEY: probes})["action"]
    return theirs.shape == ours.shape and np.allclose(theirs, ours, atol=1e-4)
