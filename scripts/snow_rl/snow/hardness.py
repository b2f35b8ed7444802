"""What follows from a layer's hand hardness, density and grain form. Imports no JAX."""

from snow_rl.config.layer import HARDEST, SOFTEST, Layer
from snow_rl.snow import fitted
from snow_rl.snow.constants import COMPACTED_DENSITY

# Density is a + b × hardness (Geldsetzer and Jamieson, 2000). The line for other forms is chosen to run among these.
DENSITY_LINES = {"PP": (45, 36), "DF": (65, 36), "RG": (91, 42), "FC": (112, 46), "DH": (185, 25)}
OTHER_LINE = 40, 60
LEAST_SQUASH = 0.1


def hardness(layer: Layer) -> float:
    if layer.hardness is not None:
        return layer.hardness
    at_zero, per_step = DENSITY_LINES.get(layer.grain or "", OTHER_LINE)
    return min(max((density(layer) - at_zero) / per_step, SOFTEST), HARDEST)


def density(layer: Layer) -> float:
    if layer.density is not None:
        return layer.density
    at_zero, per_step = DENSITY_LINES.get(layer.grain or "", OTHER_LINE)
    return at_zero + per_step * hardness(layer)


def strength(layer: Layer) -> float:
    """In Pa of a foot's pressure, for each metre of the layer."""
    grain = fitted.GRAIN_FACTORS.get(layer.grain or "", 1.0)
    return fitted.FIST_STRENGTH * fitted.HARDNESS_FACTOR ** (hardness(layer) - 1) * grain


def squash(layer: Layer) -> float:
    """The share of its thickness that it loses when it is crushed."""
    return max(1 - density(layer) / COMPACTED_DENSITY, LEAST_SQUASH)
