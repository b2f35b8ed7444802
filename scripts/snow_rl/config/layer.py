"""One layer of a snowpack, as an observer records it."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from snow_rl.config.values import Real, Section, unknown

HARDNESSES = ("F", "4F", "1F", "P", "K", "I")  # fist, four fingers, one finger, pencil, knife and ice: 1 to 6
SHADES = {"-": -1 / 3, "": 0.0, "+": 1 / 3}
SOFTEST, HARDEST = 1 + SHADES["-"], len(HARDNESSES) + SHADES["+"]
GRAINS = ("PP", "MM", "DF", "RG", "FC", "DH", "SH", "MF", "IF")
DENSITIES = 30, 917
_HAND = "|".join(HARDNESSES)


def hardness_index(given: Any) -> Any:
    """From the hand test's code, such as 1F, P+ or F-4F. Anything else is left to be read as a number."""
    code = re.sub("[−–]", "-", "".join(given.split()).upper()) if isinstance(given, str) else ""
    if match := re.fullmatch(f"({_HAND})([+-]?)", code):
        return HARDNESSES.index(match[1]) + 1 + SHADES[match[2]]
    if match := re.fullmatch(f"({_HAND})-({_HAND})", code):
        return (HARDNESSES.index(match[1]) + HARDNESSES.index(match[2])) / 2 + 1
    if re.search("[A-Z]", code):
        raise ValueError(f"{given!r} is not a hand hardness; use {', '.join(HARDNESSES)}, with + or -")
    return given


def hardness_code(index: float) -> str:
    """The nearest."""
    codes = [name + shade for name in HARDNESSES for shade in SHADES]
    return min(codes, key=lambda code: abs(hardness_index(code) - index))


def grain_class(code: Any) -> str:
    """Of a form or its subclass, such as MF for MFcr."""
    if not re.fullmatch(f"({'|'.join(GRAINS)})([A-Z]{{2}})?", str(code).strip().upper()):
        raise ValueError(unknown("grain form", code, GRAINS))
    return code.strip()[:2].upper()


class Layer(Section):
    thickness: Annotated[Real, Field(gt=0, le=3)]  # m
    hardness: Annotated[Real, Field(ge=0.66, le=6.34), BeforeValidator(hardness_index)] | None = None
    density: Annotated[Real, Field(ge=DENSITIES[0], le=DENSITIES[1])] | None = None  # kg/m³
    grain: Annotated[str, BeforeValidator(grain_class)] | None = None

    @model_validator(mode="after")
    def _has_strength(self) -> Self:
        if self.hardness is None and self.density is None:
            raise ValueError("a layer needs a hardness or a density")
        return self
