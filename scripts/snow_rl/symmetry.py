"""Left-right symmetry as signed permutations, of NumPy's arrays or JAX's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Reflection:
    source: np.ndarray
    sign: np.ndarray

    def __call__(self, values: Any) -> Any:
        # A product, because XLA gathers along the last axis one number at a time.
        return values @ (np.eye(len(self.source))[:, self.source] * self.sign).astype(np.float32)

    def among(self, kept: np.ndarray) -> Reflection:
        """Of only these entries, in rising order. Each one's partner must be among them."""
        return Reflection(np.searchsorted(kept, self.source[kept]), self.sign[kept])

    @classmethod
    def in_place(cls, *sign: int) -> Reflection:
        return cls(np.arange(len(sign)), np.array(sign))

    @classmethod
    def swapped(cls, *sign: int) -> Reflection:
        """A left block followed by a right block, each with these signs."""
        return cls(np.roll(np.arange(2 * len(sign)), len(sign)), np.array(sign * 2))

    @classmethod
    def joined(cls, parts: Sequence[Reflection]) -> Reflection:
        offsets = np.cumsum([0] + [len(part.source) for part in parts[:-1]])
        sources = [part.source + offset for part, offset in zip(parts, offsets, strict=True)]
        return cls(np.concatenate(sources), np.concatenate([part.sign for part in parts]))


@dataclass(frozen=True)
class Mirror:
    observations: dict[str, Reflection]
    action: Reflection

    def observe(self, obs: dict[str, Any]) -> dict[str, Any]:
        return {key: self.observations[key](values) for key, values in obs.items()}
