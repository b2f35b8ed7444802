"""Expand and verify policies as files, each in its own format. Readers are imported only when needed."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snow_rl.checkpoint import storage
from snow_rl.checkpoint.destination import drafted, refuse_source
from snow_rl.checkpoint.formats import Format, format_of
from snow_rl.checkpoint.locate import locate
from snow_rl.checkpoint.model import FLAT_KEY, Checkpoint, NeedsActivation
from snow_rl.errors import SnowError
from snow_rl.warmstart.expand import Insertion, Statistics, insert_channels
from snow_rl.warmstart.verify import Observations, Report, VerificationError, find_masks, verify_checkpoints

if TYPE_CHECKING:
    from snow_rl.checkpoint.onnx_graph import Graph

SUFFIXES: dict[str, Format] = {".onnx": "onnx", ".msgpack": "msgpack", ".safetensors": "safetensors"}


@dataclass(frozen=True)
class Opened:
    path: Path
    policy: Checkpoint | Graph  # a graph wherever it need not become a Brax checkpoint

    def key_for(self, given: str) -> str:
        """An ONNX model's first input goes by its own name as well as by `state`."""
        if isinstance(self.policy, Checkpoint):
            name, key = (self.policy.manifest or {}).get("onnx", {}).get("input"), FLAT_KEY
        else:
            name, key = self.policy.first_input.name, self.policy.readers["actor"]
        return key if given == name else given


def _open(path: Path, as_graph: bool, activation: str | None) -> Opened:
    if not as_graph:
        return Opened(path, storage.load(path, activation))
    from snow_rl.checkpoint import onnx_graph

    return Opened(path, onnx_graph.load(path))


def _format_for(source: Path, destination: Path) -> Format:
    """A folder, unless the destination's suffix is a format's or the source file's own."""
    suffix, own = destination.suffix.lower(), format_of(source)
    if SUFFIXES.get(suffix, own) != own:
        kind = "an ONNX" if suffix == ".onnx" else f"a {SUFFIXES[suffix]}"
        raise SnowError(f"only {kind} source expands into a {suffix} file; name a folder, and then `export` it")
    return own if suffix in SUFFIXES or (suffix and suffix == source.suffix.lower()) else "orbax"


def open_for_expansion(source: str | Path, destination: Path, activation: str | None = None) -> Opened:
    path = locate(source)
    refuse_source(destination, path)
    return _open(path, _format_for(path, destination) == "onnx", activation)


def write_expanded(
    source: Opened,
    destination: Path,
    insertions: Sequence[Insertion],
    statistics: Statistics,
    facts: Mapping[str, Any],
    overwrite: bool = False,
    current_brax: bool = False,
) -> Report:
    """Verified before it appears. `facts` are recorded with it, and `current_brax` drops an older tree's form."""
    policy, written_as = source.policy, _format_for(source.path, destination)
    if not isinstance(policy, Checkpoint):
        from snow_rl.checkpoint import onnx_graph
        from snow_rl.warmstart import graph, verify_graph

        with drafted(destination, overwrite, folder=False) as draft:
            draft.write_bytes(graph.expand_graph(policy, insertions, statistics, facts).model.SerializeToString())
            return verify_graph.verify_graphs(policy, onnx_graph.load(draft), insertions)

    expanded = insert_channels(policy, insertions, statistics, facts)
    if written_as == "orbax":
        report = verify_checkpoints(policy, expanded, insertions)
        like = source.path if source.path.is_dir() and not current_brax else None
        storage.save(expanded, destination, overwrite, like)
        return report
    with drafted(destination, overwrite, folder=False) as draft:
        if written_as == "msgpack":
            from snow_rl.checkpoint import msgpack_format

            if statistics and not policy.architecture.normalize_observations:
                raise SnowError(f"{source.path} has no normaliser to keep the statistics in")
            msgpack_format.write(draft, expanded, source.path)
        else:
            from snow_rl.warmstart import tensors

            tensors.write_expanded(draft, source.path, expanded, statistics)
        return verify_checkpoints(policy, storage.load(draft, policy.architecture.activation), insertions)


def open_pair(source: str | Path, expanded: str | Path, activation: str | None = None) -> tuple[Opened, Opened]:
    paths = locate(source), locate(expanded)
    as_graphs = all(format_of(path) == "onnx" for path in paths)
    wider = _open(paths[1], as_graphs, activation)
    try:
        return _open(paths[0], as_graphs, activation), wider
    except NeedsActivation:  # it was named to `expand`, which recorded it
        assert isinstance(wider.policy, Checkpoint)
        return _open(paths[0], as_graphs, wider.policy.architecture.activation), wider


def verify_pair(
    source: Opened, expanded: Opened, insertions: Sequence[Insertion] = (), observations: Observations | None = None
) -> Report:
    old, new = source.policy, expanded.policy
    if not (isinstance(old, Checkpoint) and isinstance(new, Checkpoint)):
        from snow_rl.warmstart.verify_graph import verify_graphs

        return verify_graphs(old, new, insertions, observations)  # type: ignore[arg-type]
    report = verify_checkpoints(old, new, insertions, observations)
    if expanded.path.is_dir() and new.normaliser.is_ema:
        raise VerificationError("its statistics are in EMA form, so its stds would collapse once Brax resumes from it")
    if format_of(source.path) != "onnx":
        return report
    from snow_rl.checkpoint import onnx_graph, onnx_probe

    _, masks = find_masks(old.input_sizes, new.input_sizes, insertions, new.manifest or {})
    by_spread = onnx_probe.require_same_actions(onnx_graph.load(source.path), new, masks[FLAT_KEY])
    return dataclasses.replace(report, runtime={f"{spread} std": value for spread, value in by_spread.items()})
