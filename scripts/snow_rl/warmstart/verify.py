"""Prove that an expanded checkpoint is its source, plus inputs that do nothing yet."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from snow_rl.checkpoint import inference
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import Checkpoint, Normaliser, by_key, layers
from snow_rl.checkpoint.storage import require_finite
from snow_rl.errors import SnowError
from snow_rl.warmstart.expand import Insertion, Masks, new_channels

TOLERANCE = 1e-5
PROBES = 256
LARGE = 1e3  # stds of noise in the new channels; zeros there would let a non-zero row pass

Observations = Mapping[str, np.ndarray]


class VerificationError(SnowError, AssertionError):
    pass


@dataclass(frozen=True)
class Report:
    source_digest: str
    expanded_digest: str
    sizes: dict[str, tuple[int, int]]
    deviations: dict[str, dict[str, float]]  # by probe, then by output
    runtime: dict[str, float] = field(default_factory=dict)  # from the source's file in ONNX Runtime, by probe
    gathered: list[str] = field(default_factory=list)  # the inputs that a Gather narrows, in place of zero rows

    def growth(self) -> list[str]:
        dropped = "new ones dropped by a Gather, since the graph mixes its channels before any dense layer"
        return [
            f"{name}: {old} -> {new} inputs, old weights exact, {dropped if name in self.gathered else 'new rows zero'}"
            for name, (old, new) in self.sizes.items()
        ]

    def __str__(self) -> str:
        lines = self.growth()
        for probe, outputs in (self.deviations | ({"ONNX Runtime": self.runtime} if self.runtime else {})).items():
            lines.append(f"{probe}: " + ", ".join(f"{name} {value:.1e}" for name, value in outputs.items()))
        bound = "single precision's rounding" if self.runtime else f"{TOLERANCE:g}"
        return "\n".join([*lines, f"verified: every deviation is within {bound}"])


def verify_checkpoints(
    source: Checkpoint,
    expanded: Checkpoint,
    insertions: Sequence[Insertion] = (),
    observations: Observations | None = None,
) -> Report:
    """Raises VerificationError unless nothing changed. `observations` are real ones, in the expanded layout."""
    for name, checkpoint in (("source", source), ("expanded", expanded)):
        try:
            require_finite(checkpoint)
        except SnowError as error:
            raise VerificationError(f"in the {name} checkpoint, {error}") from None
    recorded = expanded.manifest or {}
    if not insertions and "insertions" in recorded and "parent" in recorded:
        require(recorded["parent"] == weights_digest(source), "it was expanded from a different checkpoint")
    _, masks = find_masks(source.input_sizes, expanded.input_sizes, insertions, recorded)
    try:
        _compare_weights(source, expanded, masks)
    except VerificationError as error:
        if insertions or "insertions" in recorded:
            raise
        raise VerificationError(f"{error}; if the new channels are not at the tail, give --insert") from None
    if not expanded.normaliser.is_ema:
        source = dataclasses.replace(source, normaliser=source.normaliser.as_welford())
    _compare_statistics(source.normaliser, expanded.normaliser, masks)

    typical = _random_observations(expanded.normaliser, masks, 1.0)
    extreme = _random_observations(expanded.normaliser, masks, LARGE)
    deviations = {"large new inputs": _deviations(source, expanded, extreme, masks)}
    if observations is not None:
        require_columns(observations, masks)
        deviations["recorded observations"] = _deviations(source, expanded, observations, masks)
    later = _updated(source, old_channels(typical, masks)), _updated(expanded, typical)
    deviations["after a normaliser update"] = _deviations(*later, extreme, masks)
    for probe, outputs in deviations.items():
        for name, deviation in outputs.items():
            require(deviation <= TOLERANCE, f"{name} deviates by {deviation:.3g} ({probe})")
    sizes = {role: (int((~masks[key]).sum()), len(masks[key])) for role, (key, _) in source.networks.items()}
    return Report(weights_digest(source), weights_digest(expanded), sizes, deviations)


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise VerificationError(problem)


def require_columns(observations: Observations, masks: Masks) -> None:
    for key, is_new in masks.items():
        if key not in observations or observations[key].shape[-1] != len(is_new):
            raise SnowError(f"the observations need an array {key!r} with {len(is_new)} columns")


def find_masks(
    old: Mapping[str, int], new: Mapping[str, int], insertions: Sequence[Insertion], recorded: Mapping[str, Any]
) -> tuple[Sequence[Insertion], Masks]:
    """Where the new channels are, between these sizes: as given, else as recorded, else at the tail."""
    require(old.keys() == new.keys(), f"the observation keys differ: {list(old)} and {list(new)}")
    insertions = insertions or [Insertion(**each) for each in recorded.get("insertions", ())]
    insertions = insertions or [Insertion(key, old[key], new[key] - old[key]) for key in old if new[key] > old[key]]
    masks = new_channels(old, insertions)
    for key, is_new in masks.items():
        require(len(is_new) == new[key], f"{key!r} should have {len(is_new)} channels, but has {new[key]}")
    return insertions, masks


def _compare_weights(source: Checkpoint, expanded: Checkpoint, masks: Masks) -> None:
    require(source.networks.keys() == expanded.networks.keys(), "only one of the checkpoints has a critic")
    for name, value in source.architecture:
        require(getattr(expanded.architecture, name) == value, f"the networks' {name} differs")
    for role, (key, network) in source.networks.items():
        trimmed = jax.tree.map(np.asarray, expanded.networks[role][1])
        first = layers(trimmed)[0]
        new_rows, first["kernel"] = first["kernel"][masks[key]], first["kernel"][~masks[key]]
        require(jax.tree.map(np.shape, network) == jax.tree.map(np.shape, trimmed), f"the {role}'s layers differ")
        for (path, old), new in zip(jax.tree.leaves_with_path(network), jax.tree.leaves(trimmed), strict=True):
            name = jax.tree_util.keystr(path, simple=True, separator="/")
            require(np.array_equal(old, new), f"the {role}'s {name} has changed or shifted")
        require(not new_rows.any(), f"{new_rows.any(axis=1).sum()} of the {role}'s new rows are not zero")


def _compare_statistics(source: Normaliser, expanded: Normaliser, masks: Masks) -> None:
    require(source.count == expanded.count, "the normaliser's count has changed")
    require(np.float32(source.std_eps) == np.float32(expanded.std_eps), "the normaliser's std_eps has changed")
    for name in ("mean", "std", "summed_variance"):
        for key, old in old_channels(by_key(getattr(expanded, name)), masks).items():
            same = np.array_equal(old, by_key(getattr(source, name))[key])
            require(same, f"the normaliser's {name} of {key!r} has changed or shifted")
    # Brax recomputes std from summed_variance, so a wrong entry there shows only at the next update.
    for key, is_new in masks.items():
        std, summed = by_key(expanded.std)[key][is_new], by_key(expanded.summed_variance)[key][is_new]
        holds = (std > 0).all() and np.allclose(summed, source.summed_variance_for(std), rtol=1e-3, atol=1e-6)
        require(holds, f"the std of the new channels of {key!r} would jump at the next normaliser update")


def old_channels(observations: Observations, masks: Masks) -> dict[str, np.ndarray]:
    return {key: observations[key][..., ~is_new] for key, is_new in masks.items()}


def _random_observations(normaliser: Normaliser, masks: Masks, new_spread: float) -> Observations:
    random, mean, std = np.random.default_rng(0), by_key(normaliser.mean), by_key(normaliser.std)
    return {
        key: mean[key] + std[key] * np.where(is_new, new_spread, 1) * random.normal(size=(PROBES, len(is_new)))
        for key, is_new in masks.items()
    }


def _deviations(source: Checkpoint, expanded: Checkpoint, observations: Observations, masks: Masks) -> dict[str, float]:
    before, after = (
        inference.outputs(source, old_channels(observations, masks)),
        inference.outputs(expanded, dict(observations)),
    )
    return {name: float(np.abs(after[name] - before[name]).max()) for name in before}


def _updated(checkpoint: Checkpoint, batch: Observations) -> Checkpoint:
    return dataclasses.replace(checkpoint, normaliser=checkpoint.normaliser.updated(batch))
