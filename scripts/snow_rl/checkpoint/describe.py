"""A policy in a few lines."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from snow_rl.checkpoint import storage
from snow_rl.checkpoint.formats import format_of
from snow_rl.checkpoint.locate import locate
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import Checkpoint, input_size, layers


def describe_file(given: str | Path, activation: str | None = None) -> str:
    path = locate(given)
    facts = {"read": f"{path} ({format_of(path)})"}
    facts |= _graph_facts(path) if format_of(path) == "onnx" else _facts(storage.load(path, activation))
    return "\n".join(f"{name:<11}{fact}" for name, fact in facts.items())


def _facts(checkpoint: Checkpoint) -> dict[str, str]:
    architecture, manifest = checkpoint.architecture, checkpoint.manifest or {}
    facts = {"critic": "none"} if checkpoint.value is None else {}
    for role, (key, network) in checkpoint.networks.items():
        widths = [input_size(network), *(len(layer["bias"]) for layer in layers(network))]
        facts[role] = f"{' -> '.join(map(str, widths))}, {architecture.activation}, reads {key!r}"
    facts["actions"] = f"{checkpoint.action_size}, {architecture.distribution_type}"
    if "std" in manifest.get("assumed", ()):
        facts["actions"] += ", exploration std not recorded"
    facts["normaliser"] = _normaliser(checkpoint)
    facts["digest"] = weights_digest(checkpoint)
    facts["manifest"] = f"format {manifest['format_version']}, all files intact" if "files" in manifest else "none"
    return facts | _history(manifest)


def _normaliser(checkpoint: Checkpoint) -> str:
    normaliser, assumed = checkpoint.normaliser, (checkpoint.manifest or {}).get("assumed", ())
    if "count" in assumed:
        summary = "mean and std, sample count not recorded"
    else:
        mode = "EMA" if normaliser.is_ema else "Welford"
        summary = f"{mode}, {int(normaliser.count):,} samples, std_eps {normaliser.std_eps:g}"
    if not checkpoint.architecture.normalize_observations:
        return f"{summary} (not applied)" if normaliser.count and "count" not in assumed else "none"
    return f"{summary} (taken to be applied)" if "normalisation" in assumed else summary


def _history(manifest: Mapping[str, Any]) -> dict[str, str]:
    facts = {name: str(manifest[name]) for name in ("layout", "parent", "seed", "steps", "backend") if name in manifest}
    if "insertions" in manifest:
        facts["inserted"] = " ".join("{key}:{index}:{count}".format(**each) for each in manifest["insertions"])
    return facts


def _graph_facts(path: Path) -> dict[str, str]:
    from snow_rl.checkpoint import onnx_graph, onnx_parse

    graph = onnx_graph.load(path)

    def listed(values: Any) -> str:
        return ", ".join(f"{each.name!r} {onnx_graph.shape_of(each)}" for each in values)

    operators = Counter(node.op_type for node in graph.model.graph.node)
    facts = {
        "inputs": listed(graph.inputs.values()),
        "outputs": listed(graph.model.graph.output),
        "nodes": ", ".join(f"{count} {operator}" for operator, count in operators.items()),
        "metadata": ", ".join(map(repr, graph.metadata)) or "none",
    }
    try:
        return facts | _facts(onnx_parse.to_checkpoint(graph))
    except onnx_parse.NotBrax as refusal:
        return facts | {"brax": f"cannot hold its {refusal.obstacle}"} | _history(graph.record or {})
