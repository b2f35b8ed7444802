"""Prove that an expanded checkpoint is its source, plus inputs that do nothing yet."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from snow_rl.checkpoint import inference
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import Checkpoint, Normaliser, by_key, layers
from snow_rl.checkpoint.storage import require_finite
from snow_rl.errors import SnowError
from snow_rl.warmstart.expand import Insertion, new_channels, sizes_of

TOLERANCE = 1e-5
PROBES = 256
LARGE = 1e3  # stds of noise in the new channels; zeros there would let a non-zero row pass

Masks = Mapping[str, np.ndarray]
Observations = Mapping[str, np.ndarray]


class VerificationError(SnowError, AssertionError):
    pass


@dataclass(frozen=True)
class Report:
    source_digest: str
    expanded_digest: str
    sizes: dict[str, tuple[int, int]]
    deviations: dict[str, dict[str, float]]  # by probe, then by output

    def __str__(self) -> str:
        lines = [
            f"{role}: {old} -> {new} inputs, old weights exact, new rows zero"
            for role, (old, new) in self.sizes.items()
        ]
        for probe, outputs in self.deviations.items():
            lines.append(f"{probe}: " + ", ".join(f"{name} {value:.1e}" for name, value in outputs.items()))
        return "\n".join([*lines, f"verified: every deviation is within {TOLERANCE:g}"])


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
    masks = _masks(source, expanded, insertions)
    _compare_weights(source, expanded, masks)
    _compare_statistics(source.normaliser, expanded.normaliser, masks)

    typical = _random_observations(expanded.normaliser, masks, 1.0)
    extreme = _random_observations(expanded.normaliser, masks, LARGE)
    deviations = {"large new inputs": _deviations(source, expanded, extreme, masks)}
    if observations is not None:
        for key, is_new in masks.items():
            if key not in observations or observations[key].shape[-1] != len(is_new):
                raise SnowError(f"the observations need an array {key!r} with {len(is_new)} columns")
        deviations["recorded observations"] = _deviations(source, expanded, observations, masks)
    later = _updated(source, _old(typical, masks)), _updated(expanded, typical)
    deviations["after a normaliser update"] = _deviations(*later, extreme, masks)
    for probe, outputs in deviations.items():
        for name, deviation in outputs.items():
            _require(deviation <= TOLERANCE, f"{name} deviates by {deviation:.3g} ({probe})")
    sizes = {role: (int((~masks[key]).sum()), len(masks[key])) for role, (key, _) in source.networks.items()}
    return Report(weights_digest(source), weights_digest(expanded), sizes, deviations)


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise VerificationError(problem)


def _masks(source: Checkpoint, expanded: Checkpoint, insertions: Sequence[Insertion]) -> Masks:
    """Where the new channels are: as given, else as recorded, else at the tail."""
    old, new, manifest = sizes_of(source.normaliser), sizes_of(expanded.normaliser), expanded.manifest or {}
    _require(old.keys() == new.keys(), f"the observation keys differ: {list(old)} and {list(new)}")
    if not insertions and "insertions" in manifest:
        _require(manifest["parent"] == weights_digest(source), "it was expanded from a different checkpoint")
        insertions = [Insertion(**each) for each in manifest["insertions"]]
    insertions = insertions or [Insertion(key, old[key], new[key] - old[key]) for key in old if new[key] > old[key]]
    masks = new_channels(old, insertions)
    for key, is_new in masks.items():
        _require(len(is_new) == new[key], f"{key!r} should have {len(is_new)} channels, but has {new[key]}")
    return masks


def _compare_weights(source: Checkpoint, expanded: Checkpoint, masks: Masks) -> None:
    _require(source.networks.keys() == expanded.networks.keys(), "only one of the checkpoints has a critic")
    for name, value in source.architecture:
        _require(getattr(expanded.architecture, name) == value, f"the networks' {name} differs")
    for role, (key, network) in source.networks.items():
        trimmed = jax.tree.map(np.asarray, expanded.networks[role][1])
        first = layers(trimmed)[0]
        new_rows, first["kernel"] = first["kernel"][masks[key]], first["kernel"][~masks[key]]
        _require(jax.tree.map(np.shape, network) == jax.tree.map(np.shape, trimmed), f"the {role}'s layers differ")
        for (path, old), new in zip(jax.tree.leaves_with_path(network), jax.tree.leaves(trimmed), strict=True):
            name = jax.tree_util.keystr(path, simple=True, separator="/")
            _require(np.array_equal(old, new), f"the {role}'s {name} has changed or shifted")
        _require(not new_rows.any(), f"{new_rows.any(axis=1).sum()} of the {role}'s new rows are not zero")


def _compare_statistics(source: Normaliser, expanded: Normaliser, masks: Masks) -> None:
    _require(source.count == expanded.count, "the normaliser's count has changed")
    _require(np.float32(source.std_eps) == np.float32(expanded.std_eps), "the normaliser's std_eps has changed")
    for name in ("mean", "std", "summed_variance"):
        for key, old in _old(by_key(getattr(expanded, name)), masks).items():
            same = np.array_equal(old, by_key(getattr(source, name))[key])
            _require(same, f"the normaliser's {name} of {key!r} has changed or shifted")
    # Brax recomputes std from summed_variance, so a wrong entry there shows only at the next update.
    for key, is_new in masks.items():
        std, summed = by_key(expanded.std)[key][is_new], by_key(expanded.summed_variance)[key][is_new]
        holds = (std > 0).all() and np.allclose(summed, source.summed_variance_for(std), rtol=1e-3, atol=1e-6)
        _require(holds, f"the std of the new channels of {key!r} would jump at the next normaliser update")


def _old(observations: Observations, masks: Masks) -> dict[str, np.ndarray]:
    return {key: observations[key][..., ~is_new] for key, is_new in masks.items()}


def _random_observations(normaliser: Normaliser, masks: Masks, new_spread: float) -> Observations:
    random, mean, std = np.random.default_rng(0), by_key(normaliser.mean), by_key(normaliser.std)
    return {
        key: mean[key] + std[key] * np.where(is_new, new_spread, 1) * random.normal(size=(PROBES, len(is_new)))
        for key, is_new in masks.items()
    }


def _deviations(source: Checkpoint, expanded: Checkpoint, observations: Observations, masks: Masks) -> dict[str, float]:
    before, after = (
        inference.outputs(source, _old(observations, masks)),
        inference.outputs(expanded, dict(observations)),
    )
    return {name: float(np.abs(after[name] - before[name]).max()) for name in before}


def _updated(checkpoint: Checkpoint, batch: Observations) -> Checkpoint:
    return dataclasses.replace(checkpoint, normaliser=checkpoint.normaliser.updated(batch))
