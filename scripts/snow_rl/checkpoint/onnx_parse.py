"""Read an ONNX actor as a Brax checkpoint. Every node is accounted for, or the model is refused."""

import dataclasses
from typing import Any, NoReturn

import numpy as np
import onnx

from snow_rl.checkpoint import inference
from snow_rl.checkpoint.model import (
    ASSUMED_COUNT,
    ASSUMED_STD,
    EXACT_GELU,
    FLAT_KEY,
    Architecture,
    Checkpoint,
    Normaliser,
    mlp,
    normal_policy,
)
from snow_rl.checkpoint.onnx_format import OPERATORS
from snow_rl.checkpoint.onnx_graph import Graph, attributes_of, shape_of
from snow_rl.checkpoint.onnx_probe import require_same_actions
from snow_rl.errors import SnowError
from snow_rl.files import first_line

# What an operator's attributes must be, where it has them, for Brax to compute the same.
PLAIN: dict[str, dict[str, float]] = {
    "Gemm": {"alpha": 1, "beta": 1, "transA": 0}, "Cast": {"to": onnx.TensorProto.FLOAT}, "Elu": {"alpha": 1},
    "Celu": {"alpha": 1}, "Swish": {"alpha": 1}, "LeakyRelu": {"alpha": 0.01},
    "Selu": {"alpha": 1.6732632, "gamma": 1.050701}, "Flatten": {"axis": 1},
}  # fmt: skip
COPIES = ("Identity", "Cast", "Flatten")  # of a (batch, channel) array in float32
Layer = dict[str, np.ndarray]


class NotBrax(SnowError):
    """A valid model that a Brax checkpoint cannot hold."""

    def __init__(self, graph: Graph, obstacle: str) -> None:
        super().__init__(
            f"{graph.path} is an unsupported network here: a Brax checkpoint cannot hold its {obstacle}. "
            "`expand` keeps the whole graph when the destination ends in .onnx"
        )
        self.obstacle = obstacle


class _Chain:
    """Takes a graph's nodes in order, each of which must read the result of the one before."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.value = graph, graph.first_input.name
        self.nodes = [node for node in graph.model.graph.node if node.output[0] not in graph.constants]

    def refuse(self, what: str | None = None) -> NoReturn:
        raise NotBrax(self.graph, what or (f"{self.nodes[0].op_type} node" if self.nodes else "last node"))

    def skip_copies(self) -> None:
        while self.nodes and self.nodes[0].op_type in COPIES:
            self.take()

    def comes(self, *operators: str) -> bool:
        self.skip_copies()
        return tuple(node.op_type for node in self.nodes[: len(operators)]) == operators

    def take(self, also: str | None = None) -> list[np.ndarray]:
        """Steps over the next node, and gives its constants. It reads the chain's value, and `also` if given."""
        node, constants = self.nodes[0], self.graph.constants
        varying = [name for name in node.input if name and name not in constants]
        in_order = node.input[0] == self.value or node.op_type in ("Add", "Mul")
        attributes = attributes_of(node)
        plain = [np.isclose(attributes.get(name, usual), usual) for name, usual in PLAIN.get(node.op_type, {}).items()]
        if node.domain or sorted(varying) != sorted(filter(None, (self.value, also))) or not (in_order and all(plain)):
            self.refuse()
        self.value = self.nodes.pop(0).output[0]
        return [constants[name] for name in node.input if name in constants]


def to_checkpoint(graph: Graph) -> Checkpoint:
    chain, declared = _Chain(graph), graph.first_input
    if len(graph.inputs) > 1 or len(graph.model.graph.output) > 1:
        chain.refuse("several inputs or outputs")
    if len(shape_of(declared)) != 2 or declared.type.tensor_type.elem_type != onnx.TensorProto.FLOAT:
        chain.refuse("input, which is not (batch, inputs) in float32")
    try:
        checkpoint = _read_chain(chain)
        require_same_actions(graph, checkpoint)
    except NotBrax:
        raise
    except (IndexError, ValueError) as error:  # shapes that do not fit, or other actions than the model's
        raise NotBrax(graph, f"arithmetic ({first_line(error)})") from None
    return dataclasses.replace(checkpoint, manifest=facts_of(graph) | (checkpoint.manifest or {}))


def facts_of(graph: Graph) -> dict[str, Any]:
    """What the model says of its channels, and how runners call it, for a manifest."""
    facts = {name: value for name, value in graph.metadata.items() if name in ("layout_digest", "channels")}
    declared, output = graph.first_input, graph.model.graph.output[0]
    interface = {"input": declared.name, "output": output.name, "batch": shape_of(declared)[0]}
    return facts | (graph.record or {}) | {"onnx": interface | {"metadata": graph.foreign_metadata}}


def _read_chain(chain: _Chain) -> Checkpoint:
    mean, std = _normalisation(chain)
    dense, activations = [_dense(chain)], set()
    while any(node.op_type in ("Gemm", "MatMul") for node in chain.nodes):
        activations.add(_activation(chain))
        dense.append(_dense(chain))
    if len(activations) > 1:
        chain.refuse(f"mixed activations, {' and '.join(sorted(activations))}")
    policy, head, assumed = _head(chain, dense)
    chain.skip_copies()
    if chain.nodes or chain.value != chain.graph.model.graph.output[0].name:
        chain.refuse()
    architecture = Architecture(
        noise_std_type="log",
        activation=next(iter(activations), "silu"),
        policy_hidden_layer_sizes=[len(layer["bias"]) for layer in dense[:-1]],
        **head,
    )
    mean, std = (np.broadcast_to(each, len(dense[0]["kernel"])).copy() for each in (mean, std))
    variance = np.square(std) * np.float32(ASSUMED_COUNT)
    normaliser = Normaliser({FLAT_KEY: mean}, {FLAT_KEY: std}, {FLAT_KEY: variance}, ASSUMED_COUNT)
    return Checkpoint(normaliser, policy, None, architecture, {"assumed": ["count", *assumed]})


def _normalisation(chain: _Chain) -> tuple[np.ndarray, np.ndarray]:
    mean, std = np.zeros(1, np.float32), np.ones(1, np.float32)
    while operator := next((each for each in ("Sub", "Add", "Mul", "Div") if chain.comes(each)), None):
        (operand,) = chain.take()
        mean, std = folded(mean, std, operator, operand.reshape(-1))
    if not (np.isfinite(mean).all() and np.isfinite(std).all()):
        chain.refuse("normaliser, which is not finite")
    return mean, std


def folded(mean: np.ndarray, std: np.ndarray, operator: str, operand: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and std that normalise as these do, followed by one more operation."""
    with np.errstate(all="ignore"):
        if operator in ("Sub", "Add"):
            return mean + std * (operand if operator == "Sub" else -operand), std
        return mean, std / operand if operator == "Mul" else std * operand


def _dense(chain: _Chain) -> Layer:
    if not (chain.comes("Gemm") or chain.comes("MatMul")):
        chain.refuse()
    transposed = attributes_of(chain.nodes[0]).get("transB")
    kernel, *bias = chain.take()
    kernel = kernel.T if transposed else kernel
    if not bias:
        bias = chain.take() if chain.comes("Add") else [np.zeros(1, np.float32)]
    return {"kernel": kernel, "bias": np.broadcast_to(bias[0].reshape(-1), kernel.shape[1]).copy()}


def _activation(chain: _Chain) -> str:
    for name, gate in (("silu", ("Sigmoid",)), ("mish", ("Softplus", "Tanh"))):
        if chain.comes(*gate, "Mul"):
            gated = chain.value
            for _ in gate:
                chain.take()
            chain.take(also=gated)
            return name
    node = chain.nodes[0]
    names = {operator: name for name, operator in OPERATORS.items()} | {"Swish": "silu"}
    names["Gelu"] = "gelu" if attributes_of(node).get("approximate") == b"tanh" else EXACT_GELU
    if node.op_type not in names:
        chain.refuse()
    chain.take()
    return names[node.op_type]


def _head(chain: _Chain, dense: list[Layer]) -> tuple[Any, dict[str, Any], list[str]]:
    """The policy's params, the head's part of its Architecture, and what had to be assumed."""
    *hidden, last = dense
    halved = chain.comes("Split", "Tanh") or chain.comes("Slice", "Tanh")
    if halved:
        chain.take()  # that it is the first half is checked by running the model
    if chain.comes("Tanh"):
        chain.take()
        if not halved:
            raw_std = np.full_like(last["bias"], np.log(np.expm1(ASSUMED_STD - inference.TANH_NORMAL_MIN_STD)))
            kernel = np.hstack([last["kernel"], np.zeros_like(last["kernel"])])
            last = {"kernel": kernel, "bias": np.concatenate([last["bias"], raw_std])}
        return {"params": mlp([*hidden, last])}, {"distribution_type": "tanh_normal"}, [] if halved else ["std"]
    head: dict[str, Any] = {"distribution_type": "normal"}
    if chain.comes("Softsign", "Mul"):
        chain.take()
        head["mean_clip_scale"] = chain.take()[0].item()
    return normal_policy(dense, "log", np.full_like(last["bias"], np.log(ASSUMED_STD))), head, ["std"]
