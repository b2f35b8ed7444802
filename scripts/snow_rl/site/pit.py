"""A CAAML 6 snow profile. Its recorded penetration is never read, since that is what we predict."""

import io
import re
import statistics
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from pydantic import ValidationError

from snow_rl.config.layer import DENSITIES, GRAINS, Layer, hardness_index
from snow_rl.config.values import explain
from snow_rl.errors import SnowError
from snow_rl.files import first_line, read_at_most

MAX_BYTES = 2**24
DEEPEST = 1.5  # m; what lies below counts as firm ground
NEEDED_TO = 1.0  # m; a gap in the record below this just ends the pit
NEGLIGIBLE = 0.0201  # m; a gap this thin is left out
METRES = {"cm": 0.01, "mm": 0.001, "m": 1.0, "in": 0.0254}
NAMESPACE = r"http://caaml\.org/Schemas/SnowProfileIACS/v6\.\d+\.\d+"
SNOWPYLOTS = "http://caaml.org/Schemas/SnowProfileIACS/v6.0.3"  # the only version that it reads


class Pit(NamedTuple):
    layers: list[Layer]  # from the surface down
    slope: float | None  # degrees


def read_pit(path: Path) -> Pit:
    record = _parsed(path)
    try:
        angle = record.core_info.location.slope_angle
        slope = float(angle[0]) if angle and re.search(r"\d", angle[0] or "") else None  # it may be "n/a"
        return Pit(_layers(record.snow_profile), slope)
    except ValidationError as error:
        raise SnowError(f"{path} has a layer that cannot be used: {explain(error)}") from None
    except ValueError as error:
        raise SnowError(f"{path}: {error}") from None


def _parsed(path: Path) -> Any:
    from snowpylot import caaml_parser  # slow to import, and most configs have no pit

    try:
        root = ElementTree.fromstring(read_at_most(path, MAX_BYTES).lstrip())
        if not re.fullmatch(rf"\{{{NAMESPACE}\}}SnowProfile", root.tag):
            raise SnowError(f"{path} is not a CAAML 6 snow profile: it holds {root.tag}")
        for unused in ("locRef", "srcRef"):  # it fails without them, and reads only the first of each
            ElementTree.SubElement(root, f"{{{SNOWPYLOTS}}}{unused}")
        root.set("id", "pit")
        text = re.sub(NAMESPACE, SNOWPYLOTS, ElementTree.tostring(root, "unicode"))
        return caaml_parser(io.StringIO(text))
    except (ElementTree.ParseError, RecursionError) as error:
        raise SnowError(f"{path} is not valid XML: {error}") from None
    except (AttributeError, KeyError, NameError, TypeError, ValueError) as error:
        raise SnowError(f"{path} lacks a part that CAAML requires, or has one empty: {first_line(error)}") from None


def _layers(profile: Any) -> list[Layer]:
    if not profile.layers:
        raise ValueError("it records no layers; a pit needs a stratProfile with hand hardness or density")
    recorded = sorted(profile.layers, key=lambda layer: _metres(layer.depth_top, "depthTop"))
    tops = [_metres(layer.depth_top, "depthTop") for layer in recorded]
    layers: list[Layer] = []
    reached = 0.0
    for layer, top, next_top in zip(recorded, tops, [*tops[1:], None], strict=True):
        bottom = top + _metres(layer.thickness, "thickness") if layer.thickness or next_top is None else next_top
        bottom = min(bottom, DEEPEST if next_top is None else next_top, DEEPEST)
        if top - reached > NEGLIGIBLE and bottom > top:
            return _ended_at_gap(layers, reached, top, "records no layer")
        hardness, density = _hardness(layer), _density(profile, top, bottom)
        if hardness is None and density is None:
            if bottom - top > NEGLIGIBLE:
                return _ended_at_gap(layers, top, bottom, "has neither hardness nor density")
        elif thickness := round(max(bottom - top, 0), 4):
            layers.append(Layer(thickness=thickness, hardness=hardness, density=density, grain=_grain(layer)))
        reached = max(reached, bottom)
    if not layers:
        raise ValueError("none of its layers has a thickness and a hardness or density")
    return layers


def _ended_at_gap(layers: list[Layer], top: float, bottom: float, lack: str) -> list[Layer]:
    if top < NEEDED_TO:
        raise ValueError(f"it {lack} from {100 * top:.4g} to {100 * bottom:.4g} cm below the surface")
    return layers


def _metres(length: list[Any] | None, name: str) -> float:
    if length is None:
        raise ValueError(f"a layer lacks its {name}")
    value, unit = length[0], length[1] or "cm"
    if unit not in METRES or not value >= 0:
        raise ValueError(f"a layer's {name} is {value} {unit}; it must be 0 or more {', '.join(METRES)}")
    return value * METRES[unit]


def _hardness(layer: Any) -> float | None:
    """A graded layer has the mean of its top's and its bottom's."""
    codes = [code for code in (layer.hardness, layer.hardness_top, layer.hardness_bottom) if code and code.strip()]
    return statistics.mean(float(hardness_index(code)) for code in codes) if codes else None


def _density(profile: Any, top: float, bottom: float) -> float | None:
    """The mean of the plausible samples that were cut from the layer."""
    samples = []
    for sample in profile.density_profile or []:
        if sample.density and sample.depth_top and DENSITIES[0] <= sample.density[0] <= DENSITIES[1]:
            half = _metres(sample.thickness, "thickness") / 2 if sample.thickness else 0.0
            if top <= _metres(sample.depth_top, "depthTop") + half < bottom:
                samples.append(sample.density[0])
    return statistics.mean(samples) if samples else None


def _grain(layer: Any) -> str | None:
    form = (layer.grain_form_primary and layer.grain_form_primary.grain_form) or ""
    return form[:2] if form[:2] in GRAINS else None
