"""Write an actor for deployment."""

from collections.abc import Mapping
from pathlib import Path

from snow_rl.checkpoint import onnx_format, onnx_graph, onnx_probe
from snow_rl.checkpoint.destination import drafted
from snow_rl.checkpoint.model import Checkpoint
from snow_rl.checkpoint.storage import require_finite


def export(
    checkpoint: Checkpoint, path: str | Path, overwrite: bool = False, metadata: Mapping[str, str] | None = None
) -> None:
    require_finite(checkpoint)
    with drafted(path, overwrite, folder=False) as draft:
        onnx_format.write(draft, checkpoint, metadata or {})
        onnx_probe.require_same_actions(onnx_graph.load(draft), checkpoint)


def export_graph(graph: onnx_graph.Graph, path: str | Path, overwrite: bool = False) -> None:
    """A model that is ONNX already stays as it is, in one file."""
    with drafted(path, overwrite, folder=False) as draft:
        draft.write_bytes(onnx_graph.with_record(graph, graph.record or {}).model.SerializeToString())
        onnx_graph.load(draft)
