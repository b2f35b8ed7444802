"""Write actors as ONNX graphs: normalise, dense layers, and a head that gives the deterministic action."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import EXACT_GELU, RECORDED_FACTS, Checkpoint, by_key, layers
from snow_rl.checkpoint.onnx_graph import PRODUCER, Graph, with_record

# As in Playground's deployment examples. A checkpoint that was read from ONNX keeps that model's own.
INTERFACE = {"input": "obs", "output": "continuous_actions", "batch": "batch", "metadata": {}}
OPSET, IR_VERSION = 20, 9
OPERATORS = {
    "relu": "Relu", "leaky_relu": "LeakyRelu", "elu": "Elu", "celu": "Celu", "selu": "Selu", "gelu": "Gelu",
    "mish": "Mish", "tanh": "Tanh", "sigmoid": "Sigmoid", "softplus": "Softplus", "soft_sign": "Softsign",
    EXACT_GELU: "Gelu",
}  # fmt: skip


def write(path: Path, checkpoint: Checkpoint, metadata: Mapping[str, str]) -> None:
    facts = checkpoint.manifest or {}
    interface = facts.get("onnx", INTERFACE)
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

    x = interface["input"]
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
    nodes[-1].output[0] = interface["output"]

    obs, action = (
        helper.make_tensor_value_info(interface[end], onnx.TensorProto.FLOAT, [interface["batch"], size])
        for end, size in (("input", checkpoint.input_sizes[key]), ("output", checkpoint.action_size))
    )
    graph = helper.make_graph(nodes, "actor", [obs], [action], constants)
    model = helper.make_model(
        graph, producer_name=PRODUCER, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)]
    )
    # Nothing is added to another's metadata, because its runner may parse every value.
    ours = {"observation_key": key, "weights_digest": weights_digest(checkpoint), **metadata}
    helper.set_model_props(model, interface["metadata"] or ours)
    record = {name: facts[name] for name in RECORDED_FACTS if name in facts}
    path.write_bytes(with_record(Graph(path, model), record).model.SerializeToString())
