"""Kinds of snow, terrains, and the fixed benchmark."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from snow_rl.config.values import NonNegative, Positive, Real, Section, Share, unknown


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


class Terrain(Section):
    depth: Annotated[Real, Field(ge=0, le=1)]  # m
    density: Annotated[Real, Field(ge=30, le=900)] = 200  # kg/m³
    snow: Annotated[Snow, BeforeValidator(_named_snow)] = SNOWS["us"]
    depth_variation: Variation = 0.3
    density_variation: Variation = 0
    strength_variation: Variation = 0
    ice_share: Share = 0
    hazard_share: Annotated[Real, Field(ge=0, le=0.28)] = 0
    crust: tuple[NonNegative, NonNegative] = (0, 0)  # weakest and strongest breaking load, in body weights

    @model_validator(mode="after")
    def _crust_in_order(self) -> Self:
        if self.crust[0] > self.crust[1]:
            raise ValueError("crust lists the weakest breaking load first")
        return self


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
