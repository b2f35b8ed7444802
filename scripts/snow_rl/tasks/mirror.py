"""Left-right symmetry as signed permutations."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import numpy as np


@dataclass(frozen=True)
class Reflection:
    source: np.ndarray
    sign: np.ndarray

    def __call__(self, values: jax.Array) -> jax.Array:
        return values[..., self.source] * self.sign.astype(np.float32)

    @classmethod
    def in_place(cls, *sign: int) -> "Reflection":
        return cls(np.arange(len(sign)), np.array(sign))

    @classmethod
    def swapped(cls, *sign: int) -> "Reflection":
        """A left block followed by a right block, each with these signs."""
        return cls(np.roll(np.arange(2 * len(sign)), len(sign)), np.array(sign * 2))

    @classmethod
    def joined(cls, parts: Sequence["Reflection"]) -> "Reflection":
        offsets = np.cumsum([0] + [len(part.source) for part in parts[:-1]])
        sources = [part.source + offset for part, offset in zip(parts, offsets, strict=True)]
        return cls(np.concatenate(sources), np.concatenate([part.sign for part in parts]))


@dataclass(frozen=True)
class Mirror:
    observations: dict[str, Reflection]
    action: Reflection

    def observe(self, obs: dict[str, jax.Array]) -> dict[str, jax.Array]:
        return {key: self.observations[key](values) for key, values in obs.items()}


def g1_mirror(joint_names: Sequence[str]) -> Mirror:
    """The mirror image of Playground's G1 observations and actions."""
    partner = {"left": "right", "right": "left"}
    partners = ["_".join(partner.get(word, word) for word in name.split("_")) for name in joint_names]
    joints = Reflection(
        np.array([joint_names.index(name) for name in partners]),
        np.array([-1 if "roll" in name or "yaw" in name else 1 for name in joint_names]),
    )
    vector, spin = Reflection.in_place(1, -1, 1), Reflection.in_place(-1, 1, -1)
    command, height, feet = Reflection.in_place(1, -1, -1), Reflection.in_place(1), Reflection.swapped(1)
    actor = [vector, spin, vector, command, joints, joints, joints, feet, feet]
    body = [spin, vector, vector, vector, spin, joints, joints, height, joints]
    critic = [*actor, *body, feet, Reflection.swapped(1, -1, 1), feet]
    return Mirror({"state": Reflection.joined(actor), "privileged_state": Reflection.joined(critic)}, joints)
