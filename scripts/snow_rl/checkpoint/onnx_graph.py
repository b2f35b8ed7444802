"""Any ONNX model: its files, inputs and constants, and what it computes in ONNX Runtime."""

import contextlib
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import external_data_helper, helper, numpy_helper

from snow_rl.checkpoint.formats import require_small
from snow_rl.checkpoint.model import FLAT_KEY
from snow_rl.errors import SnowError
from snow_rl.files import first_line

PRODUCER = "snow-rl"
# Starts the last line of the first input's description, which no runner reads. Some parse all of the metadata.
RECORD = "snow-rl: "
DESCRIPTIONS = {"weights_digest", "layout", "layout_digest", "channels", "inputs", "uses_crampon"}  # of the inputs
RANDOM_OPERATORS = ("Random", "Bernoulli", "Multinomial", "Dropout")


@dataclass(frozen=True)
class Graph:
    path: Path
    model: onnx.ModelProto

    @property
    def inputs(self) -> dict[str, onnx.ValueInfoProto]:
        """By observation key: `state` for the first, and their own names for any others."""
        weights = {tensor.name for tensor in self.model.graph.initializer}
        first, *rest = (each for each in self.model.graph.input if each.name not in weights)
        has_state = any(each.name == FLAT_KEY for each in rest)
        return {first.name if has_state else FLAT_KEY: first} | {each.name: each for each in rest}

    @property
    def first_input(self) -> onnx.ValueInfoProto:
        return next(iter(self.inputs.values()))

    @property
    def input_sizes(self) -> dict[str, int]:
        """Of the inputs that declare their last axis."""
        shapes = {key: shape_of(each) for key, each in self.inputs.items()}
        return {key: shape[-1] for key, shape in shapes.items() if shape and isinstance(shape[-1], int)}

    @property
    def readers(self) -> dict[str, str]:
        return {"actor": next(iter(self.inputs))}

    @property
    def metadata(self) -> dict[str, str]:
        return {each.key: each.value for each in self.model.metadata_props}

    @property
    def stale_metadata(self) -> set[str]:
        """The keys of our own that a change of inputs makes untrue."""
        return DESCRIPTIONS & set(self.metadata) if self.model.producer_name == PRODUCER else set()

    @property
    def foreign_metadata(self) -> dict[str, str]:
        """What others wrote, which their runners may need."""
        ours = {*DESCRIPTIONS, "observation_key"} if self.model.producer_name == PRODUCER else set()
        return {key: value for key, value in self.metadata.items() if key not in ours}

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model.SerializeToString()).hexdigest()

    @property
    def record(self) -> dict[str, Any] | None:
        """What snow-rl noted when it wrote this model."""
        line = self.first_input.doc_string.rpartition("\n")[2]
        with contextlib.suppress(ValueError, TypeError):
            return dict(json.loads(line.removeprefix(RECORD))) if line.startswith(RECORD) else None
        return None

    @cached_property
    def constants(self) -> dict[str, np.ndarray]:
        """Every value that does not depend on an input, with those that nodes compute, such as std + epsilon."""
        values = {tensor.name: numpy_helper.to_array(tensor) for tensor in self.model.graph.initializer}
        opsets = {each.domain: each.version for each in self.model.opset_import}
        for node in self.model.graph.node:
            is_fixed = all(name in values for name in node.input if name) and not subgraphs(node)
            if is_fixed and not node.domain and not node.op_type.startswith(RANDOM_OPERATORS):
                from onnx.reference import ReferenceEvaluator  # slow to import, and seldom needed

                given = {name: values[name] for name in node.input if name}
                results = ReferenceEvaluator(node, opsets=opsets).run(None, given)
                values |= dict(zip(node.output, map(np.asarray, results), strict=False))
        return values

    def run(self, observations: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Each output, for (sample, channel) arrays by key. One sample at a time, since many models fix the batch."""
        return self.runner()(observations)

    def runner(self) -> Callable[[Mapping[str, np.ndarray]], dict[str, np.ndarray]]:
        """`run`, with one session for all of its calls."""
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        onnxruntime.set_seed(0)  # so that two models that sample draw the same noise
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        with self._explained():
            session = onnxruntime.InferenceSession(self.model.SerializeToString(), options, ["CPUExecutionProvider"])

        def run(observations: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
            samples = range(len(next(iter(observations.values()))))
            with self._explained():
                results = [session.run(None, self._feed(observations, sample)) for sample in samples]
            names = [each.name for each in self.model.graph.output]
            return {name: np.array([result[index] for result in results], float) for index, name in enumerate(names)}

        return run

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # its errors have no base class of their own
            raise SnowError(f"ONNX Runtime cannot run {self.path}: {first_line(error)}") from None

    def _feed(self, observations: Mapping[str, np.ndarray], sample: int) -> dict[str, np.ndarray]:
        feed = {}
        for key, declared in self.inputs.items():
            shape = [size if isinstance(size, int) else 1 for size in shape_of(declared)]
            dtype = helper.tensor_dtype_to_np_dtype(declared.type.tensor_type.elem_type)
            value = observations[key][sample] if key in observations and dtype.kind == "f" else 0
            feed[declared.name] = np.broadcast_to(value, shape).astype(dtype, order="C")
        return feed


def load(path: Path) -> Graph:
    """With any weights from side files taken in."""
    require_small(path, [path, *side_files(path)])
    try:
        model = onnx.load(path, format="protobuf")
        onnx.checker.check_model(model)
    except (ValueError, onnx.checker.ValidationError) as error:
        raise SnowError(f"{path} is not a valid ONNX model: {first_line(error)}") from None
    if not {each.name for each in model.graph.input} - {each.name for each in model.graph.initializer}:
        raise SnowError(f"{path} has no input")
    return Graph(path, model)


def side_files(path: Path) -> list[Path]:
    tensors = filter(external_data_helper.uses_external_data, _without_side_files(path).graph.initializer)
    names = {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}
    for name in sorted(names):
        if not (path.parent / name).is_file():
            raise SnowError(f"{path} keeps its weights in {name!r}, which is missing; put it beside the model")
    return [path.parent / name for name in sorted(names)]


def is_ours(path: Path) -> bool:
    with contextlib.suppress(SnowError, ValueError):
        graph = Graph(path, _without_side_files(path))
        return graph.model.producer_name == PRODUCER or graph.record is not None
    return False


def _without_side_files(path: Path) -> onnx.ModelProto:
    with contextlib.suppress(DecodeError):
        model = onnx.load(path, format="protobuf", load_external_data=False)
        if model.graph.node:
            return model
    raise SnowError(f"{path} is neither a checkpoint folder nor a valid ONNX, msgpack or safetensors file")


def with_record(graph: Graph, facts: Mapping[str, Any]) -> Graph:
    """A copy, with these facts in place of any earlier record."""
    model = onnx.ModelProto()
    model.CopyFrom(graph.model)
    copy = Graph(graph.path, model)
    theirs = [line for line in copy.first_input.doc_string.splitlines() if not line.startswith(RECORD)]
    copy.first_input.doc_string = "\n".join([*theirs, RECORD + json.dumps(facts)])
    return copy


def shape_of(declared: onnx.ValueInfoProto) -> list[int | str | None]:
    return [axis.dim_value or axis.dim_param or None for axis in declared.type.tensor_type.shape.dim]


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.type == onnx.AttributeProto.GRAPH]


def all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for inner in subgraphs(node):
            yield from all_nodes(inner)
