"""What a foot meets in a terrain's typical snow, by the laws that the simulator uses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl.config.layer import hardness_code
from snow_rl.config.terrain import Terrain
from snow_rl.robot import body
from snow_rl.snow import constants as c
from snow_rl.snow import hardness, instances
from snow_rl.snow.terrain import Ground

POINTS, POINTS_LISTED = 201, 21  # of the load against sinkage
SOLE_OUTLINE = 2 * (body.SOLE_LENGTH + body.SOLE_WIDTH)
EVEN = dict.fromkeys(
    ("depth_variation", "density_variation", "strength_variation", "ice_share", "hazard_share", "crust_share"), 0
)


class Sounding(NamedTuple):
    terrain: Terrain  # the typical one
    boot_penetration: float
    g1_sinkage: float  # with all its weight on one sole
    sinkage: np.ndarray  # from the surface to the firm layer
    load: np.ndarray  # on a sole that is driven that far down

    def as_json(self) -> dict[str, Any]:
        listed = slice(None, None, POINTS // (POINTS_LISTED - 1))
        layers = [
            {
                "thickness": layer.thickness,
                "hardness": hardness_code(hardness.hardness(layer)),
                "density": round(hardness.density(layer)),
                "grain": layer.grain,
            }
            for layer in self.terrain.layers
        ]
        return {
            "depth": round(self.terrain.mean_depth, 4),
            "slope": round(self.terrain.slope[0], 1),
            "boot_penetration": round(self.boot_penetration, 4),
            "g1_sinkage": round(self.g1_sinkage, 4),
            "layers": layers,
            "sinkage": self.sinkage[listed].round(4).tolist(),
            "load": self.load[listed].round(1).tolist(),
        }


def typical(terrain: Terrain) -> Terrain:
    """Of its mean depth and crust, away from any patch or crevasse. What each episode draws is drawn once."""
    drawn = instances.instance(terrain, 0, [instances.TRAINING, 0])
    level = {"depth": drawn.mean_depth, "depth_grid": [], "cell": None} if drawn.depth_grid else {}
    return drawn.model_copy(update=EVEN | level | {"crust": (sum(drawn.crust) / 2,) * 2, "crevasse": None})


def sound(terrains: Sequence[Terrain]) -> list[Sounding]:
    terrains = [typical(terrain) for terrain in terrains]
    boot, g1, sinkage, load = (np.asarray(each, float) for each in _pressed(Ground.stacked(terrains)))
    return list(map(Sounding, terrains, boot.tolist(), g1.tolist(), sinkage, load, strict=True))


@jax.jit
@jax.vmap
def _pressed(ground: Ground) -> tuple[jax.Array, ...]:
    column = ground.column(jnp.zeros(2))
    crust = jnp.where(column.layered, 0.0, column.crust)  # a layer's own law covers its breaking

    def sinkage_under(weight: float, area: float, outline: float) -> jax.Array:
        return jnp.where(crust * outline / SOLE_OUTLINE >= weight, 0.0, column.sinkage(weight / area))

    sinkage = column.travel * jnp.linspace(0, 1, POINTS)
    load = (body.SOLE_AREA * jax.vmap(column.pressure)(sinkage)).at[0].set(column.crust)
    boot = sinkage_under(c.PERSON_WEIGHT, c.BOOT_AREA, c.BOOT_OUTLINE)
    return boot, sinkage_under(body.BODY_WEIGHT, body.SOLE_AREA, SOLE_OUTLINE), sinkage, load
