"""Kinds of snow, terrains, and the fixed benchmark."""

import statistics
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from snow_rl.config.layer import Layer
from snow_rl.config.values import Integer, NonNegative, Positive, Real, Section, Share, Span, unknown
from snow_rl.errors import SnowError
from snow_rl.resources import user_path
from snow_rl.site import depths
from snow_rl.site.pit import read_pit

STEEPEST = 45  # degrees
MAX_LAYERS = 64
MAX_PATCH_SHARE = 0.28  # of the area, which one disc in every square covers
NOMINAL_DENSITY = 200


class Snow(Section):
    """Bekker's and Mohr-Coulomb's constants, in the units that tables use."""

    n: Annotated[Real, Field(ge=0.5, le=3)]
    kc: NonNegative  # kN/m^(n+1)
    kphi: Positive  # kN/m^(n+2)
    cohesion: Annotated[Real, Field(ge=0, le=100)]  # kPa
    friction_angle: Annotated[Real, Field(gt=0, le=45)]  # degrees


# Wong, Theory of Ground Vehicles (2008).
SNOWS = {
    "us": Snow(n=1.6, kc=4.37, kphi=196.72, cohesion=1.03, friction_angle=19.7),
    "harrison": Snow(n=1.6, kc=2.49, kphi=245.90, cohesion=0.62, friction_angle=23.2),
    "sweden": Snow(n=1.44, kc=10.55, kphi=66.08, cohesion=6.0, friction_angle=20.7),
}


def _named_snow(snow: Any) -> Any:
    if isinstance(snow, str) and snow not in SNOWS:
        raise ValueError(unknown("snow", snow, SNOWS))
    return SNOWS[snow] if isinstance(snow, str) else snow


Variation = Annotated[Real, Field(ge=0, le=0.9)]


class RandomLayers(Section):
    """Drawn anew for each episode, as real pits have them."""

    count: Span[Annotated[Integer, Field(ge=1, le=MAX_LAYERS)]] = (2, 6)
    boot_penetration: Annotated[Real, Field(ge=0.05, le=1.5)] = 0.3  # m, at most


class Crevasse(Section):
    """It rings the start, under a bridge that looks like the rest."""

    distance: Span[Annotated[Real, Field(ge=1, le=100)]] = (2, 3)  # m, to its near edge
    width: Annotated[Real, Field(ge=0.1, le=10)] = 1  # m
    # In body weights. Episodes take turns between these ranges.
    bears: Annotated[list[Span[Annotated[Real, Field(gt=0, le=8)]]], Field(min_length=1)] = Field([(4, 6), (0.3, 0.8)])


class Terrain(Section):
    depth: Annotated[Real, Field(ge=0, le=1)] | None = None  # m
    density: Annotated[Real, Field(ge=30, le=900)] = NOMINAL_DENSITY  # kg/m³
    snow: Annotated[Snow, BeforeValidator(_named_snow)] = SNOWS["us"]
    depth_variation: Variation = 0  # 0.3 where `depth` is given
    density_variation: Variation = 0
    strength_variation: Variation = 0
    ice_share: Share = 0
    hazard_share: Annotated[Real, Field(ge=0, le=MAX_PATCH_SHARE)] = 0
    crust_share: Annotated[Real, Field(ge=0, le=MAX_PATCH_SHARE)] = 0  # in discs of weak crust
    crust: tuple[NonNegative, NonNegative] = (0, 0)  # weakest and strongest breaking load, in body weights
    slope: Span[Annotated[Real, Field(ge=0, le=STEEPEST)]] = (0, 0)  # degrees
    layers: Annotated[list[Layer], Field(max_length=MAX_LAYERS)] = Field([])
    random_layers: RandomLayers | None = None
    crevasse: Crevasse | None = None
    depth_grid: list[list[Annotated[Real, Field(ge=0, le=depths.DEEPEST)]]] = Field([])  # north to south
    cell: Annotated[Real, Field(ge=0.05, le=1000)] | None = None  # m between them
    aspect: Annotated[Real, Field(ge=0, le=360)] = 0  # the compass bearing of downhill, on that grid
    # These say how to read files. What those hold takes their place, so a terrain is the same wherever they lie.
    pit: None = Field(None, exclude=True)
    depth_unit: None = Field(None, exclude=True)

    @property
    def is_layered(self) -> bool:
        return bool(self.layers or self.random_layers)

    @property
    def mean_depth(self) -> float:
        if self.depth_grid:
            return statistics.fmean(depth for row in self.depth_grid for depth in row)
        return sum(layer.thickness for layer in self.layers) if self.depth is None else self.depth

    @model_validator(mode="before")
    @classmethod
    def _with_files_read(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        defaults = {} if given.get("depth") is None else {"depth_variation": 0.3}
        try:
            return _with_pit(_with_depths(defaults | given))
        except SnowError as error:
            raise ValueError(str(error)) from None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.crust[0] > self.crust[1]:
            raise ValueError("crust lists the weakest breaking load first")
        if self.hazard_share + self.crust_share > MAX_PATCH_SHARE:
            raise ValueError(f"hazard_share and crust_share add up to more than {MAX_PATCH_SHARE}")
        if (self.depth is not None) == bool(self.is_layered or self.depth_grid):
            raise ValueError("give either depth, or one of layers, pit, random_layers and depth_grid")
        if self.layers and self.random_layers:
            raise ValueError("random_layers takes the place of layers or a pit")
        if self.is_layered and (self.density != NOMINAL_DENSITY or self.density_variation or any(self.crust)):
            raise ValueError("layers have their own densities and crusts; remove density, density_variation and crust")
        if self.mean_depth > depths.DEEPEST:
            raise ValueError(f"its layers are {self.mean_depth:g} m deep; the limit is {depths.DEEPEST:g}")
        if bool(self.depth_grid) != bool(self.cell):
            raise ValueError("depth_grid and cell, the metres between its probes, go together")
        if self.depth_grid and (len(set(map(len, self.depth_grid))) > 1 or min(self.grid_shape) < 2):
            raise ValueError("depth_grid needs two or more rows, with the same two or more depths in each")
        return self

    @property
    def grid_shape(self) -> tuple[int, int]:
        return len(self.depth_grid), len(self.depth_grid[0]) if self.depth_grid else 0


def _with_pit(given: dict[str, Any]) -> dict[str, Any]:
    if (path := given.pop("pit", None)) is None:
        return given
    if given.get("layers"):
        raise ValueError("pit takes the place of layers")
    pit = read_pit(user_path(str(path)))
    if "slope" not in given and not 0 <= (pit.slope or 0) <= STEEPEST:
        raise ValueError(f"{path} was dug on {pit.slope:g}°, and the limit is {STEEPEST}°; give a slope of your own")
    return {"slope": pit.slope or 0} | given | {"layers": pit.layers}


def _with_depths(given: dict[str, Any]) -> dict[str, Any]:
    if isinstance(given.get("depth_grid") or [], list):
        if given.get("depth_unit"):
            raise ValueError("depth_unit is for a depth_grid that names a file")
        return given
    if (unit := str(given.pop("depth_unit", "m"))) not in depths.METRES:
        raise ValueError(unknown("depth_unit", unit, depths.METRES))
    return given | {"depth_grid": depths.read_depths(user_path(str(given["depth_grid"])), unit)}


COMMANDED_SPEED = 0.8  # m/s forward, commanded on these
BENCHMARK = {
    "flat": Terrain(depth=0),
    "shallow": Terrain(depth=0.071),
    "deep": Terrain(depth=0.198),
    "powder": Terrain(depth=0.35, density=150),
    "ice": Terrain(depth=0.04, ice_share=0.3),
    "crust": Terrain(depth=0.25, crust=(0.6, 1.6)),
    "hazard": Terrain(depth=0.1, hazard_share=0.15),
}
VARIED = Terrain(depth=0.25, density_variation=0.3, strength_variation=0.5)
FIELD = {
    "slope": Terrain(depth=0.15, slope=15),
    "slab": Terrain(
        layers=[Layer(thickness=0.06, hardness="1F"), Layer(thickness=0.25, hardness="F")], depth_variation=0.3
    ),
    "layered": Terrain(random_layers=RandomLayers(), slope=(0, 10)),
    "glacier": Terrain(depth=0.1, crust_share=0.15, crevasse=Crevasse()),
}
