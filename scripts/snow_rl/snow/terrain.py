"""What lies under any point. The soil is at z = 0, and the snow rests on it."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from snow_rl.config.terrain import Terrain
from snow_rl.noise import between, streams, unit
from snow_rl.robot import body
from snow_rl.snow import constants as c
from snow_rl.snow import fields
from snow_rl.vectors import length, total

PATCH_CELL = 0.6  # each square of this side holds at most one hazard
PATCH_DIAMETERS = 0.2, 0.5
HOLLOW_DEPTHS = 0.15, 0.3
WEAK_CRUST = 0.3, 0.9  # body weights; also the bridge over a hollow
BARE_BELOW = 1e-3
SLOPE_STENCIL = np.array([[0.05, 0], [0, 0.05], [-0.05, 0], [0, -0.05]], np.float32)


class Column(struct.PyTreeNode):
    """Undisturbed snow at one or more points."""

    depth: jax.Array
    density: jax.Array
    modulus: jax.Array  # kc/b + kφ for a sole, in Pa/mⁿ
    exponent: jax.Array
    cohesion: jax.Array
    tan_phi: jax.Array
    crust: jax.Array  # breaking load in N, or 0
    hollow: jax.Array  # depth of the cavity under the snow, or 0
    icy: jax.Array

    @property
    def travel(self) -> jax.Array:
        """Sinkage from the surface to the firm layer."""
        compaction_limit = self.depth * jnp.maximum(1 - self.density / c.COMPACTED_DENSITY, 0)
        return jnp.minimum(compaction_limit, self._sinkage_at(c.FIRM_PRESSURE)) + self.hollow

    @property
    def standing_sinkage(self) -> jax.Array:
        """Where a foot that carries the whole robot comes to rest, if the crust holds."""
        soft = jnp.minimum(self.travel, self._sinkage_at(body.BODY_WEIGHT / body.SOLE_AREA))
        return jnp.where(self.crust > 0, 0.0, jnp.where(self.hollow > 0, self.travel, soft))

    @property
    def bearing(self) -> jax.Array:
        """The load in N at which a sole breaks the crust, or else passes the safe sinkage."""
        soft = jnp.minimum(body.SOLE_AREA * self.pressure(jnp.float32(c.SAFE_SINKAGE)), body.BEARING_CAP)
        return jnp.where(self.crust > 0, self.crust, jnp.where(self.travel > c.SAFE_SINKAGE, soft, body.BEARING_CAP))

    def pressure(self, sinkage: jax.Array) -> jax.Array:
        """Bekker's law. Nothing holds up the snow over a hollow."""
        return jnp.where(self.hollow > 0, 0.0, self.modulus * jnp.maximum(sinkage, 0) ** self.exponent)

    def passive_pressure(self, submerged: jax.Array) -> jax.Array:
        """Rankine's resistance of a wall of snow, this far below its top."""
        root_kp = self.tan_phi + jnp.sqrt(1 + self.tan_phi**2)
        return 2 * self.cohesion * root_kp + root_kp**2 * self.density * body.GRAVITY * submerged

    def friction(self, floor: jax.Array | float = c.FLOOR_FRICTION) -> jax.Array:
        return jnp.where(self.icy, c.ICE_FRICTION, jnp.where(self.depth < BARE_BELOW, floor, self.tan_phi))

    def _sinkage_at(self, pressure: float) -> jax.Array:
        return (pressure / self.modulus) ** (1 / self.exponent)


class Ground(struct.PyTreeNode):
    """A terrain's settings as arrays, with the seed that fixes one instance of it."""

    seed: jax.Array
    depth: jax.Array
    density: jax.Array
    modulus: jax.Array
    exponent: jax.Array
    cohesion: jax.Array
    tan_phi: jax.Array
    variation: jax.Array  # of depth, density and strength
    ice_share: jax.Array
    hazard_share: jax.Array
    crust: jax.Array

    @classmethod
    def of(cls, terrain: Terrain, seed: int = 0) -> "Ground":
        snow = terrain.snow
        values = {
            "depth": terrain.depth,
            "density": terrain.density,
            "modulus": 1e3 * (snow.kc / body.SOLE_WIDTH + snow.kphi),
            "exponent": snow.n,
            "cohesion": 1e3 * snow.cohesion,
            "tan_phi": math.tan(math.radians(snow.friction_angle)),
            "variation": [terrain.depth_variation, terrain.density_variation, terrain.strength_variation],
            "ice_share": terrain.ice_share,
            "hazard_share": terrain.hazard_share,
            "crust": [body.BODY_WEIGHT * load for load in terrain.crust],
        }
        arrays: dict[str, Any] = {name: np.array(value, np.float32) for name, value in values.items()}
        arrays["seed"] = np.uint32(seed)
        return cls(**arrays)

    @classmethod
    def stacked(cls, terrains: Sequence[Terrain]) -> "Ground":
        return jax.tree.map(lambda *each: np.stack(each), *map(cls.of, terrains))

    def column(self, xy: jax.Array) -> Column:
        seeds = streams(self.seed, 6)
        depth, density, strength, ice, crust = jnp.unstack(fields.smooth_fields(seeds[:5], xy), axis=-1)
        bare_ice = (ice + 1) / 2 < self.ice_share
        in_patch, kind, severity = self._patch(seeds[5], xy)
        hidden_ice, weak_crust, hollow = (in_patch & (kind == index) & ~bare_ice for index in range(3))
        depth = jnp.where(bare_ice, 0.0, self.depth * (1 + self.variation[0] * depth))
        strength = 1 + self.variation[2] * strength
        weak_load = body.BODY_WEIGHT * between(WEAK_CRUST, severity[..., 0])
        crust = jnp.where(weak_crust | hollow, weak_load, between(self.crust, (crust + 1) / 2))
        return Column(
            depth=depth,
            density=self.density * (1 + self.variation[1] * density),
            modulus=self.modulus * strength,
            exponent=jnp.broadcast_to(self.exponent, depth.shape),
            cohesion=self.cohesion * strength,
            tan_phi=jnp.broadcast_to(self.tan_phi, depth.shape),
            crust=jnp.where(bare_ice, 0.0, crust),
            hollow=jnp.where(hollow, between(HOLLOW_DEPTHS, severity[..., 1]), 0.0),
            icy=bare_ice | hidden_ice,
        )

    def relative_slope(self, xy: jax.Array) -> jax.Array:
        """The gradient of depth over a sole's length, divided by the depth."""
        noise = fields.smooth_fields(streams(self.seed, 1), xy[..., None, :] + SLOPE_STENCIL)[..., 0]
        relief = 1 + self.variation[0] * noise
        mean = total(relief)[..., None] / len(SLOPE_STENCIL)
        return (relief[..., :2] - relief[..., 2:]) / (2 * SLOPE_STENCIL[0, 0] * mean)

    def _patch(self, seed: jax.Array, xy: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        position = xy / PATCH_CELL + unit(streams(seed, 2))
        cell = jnp.floor(position)
        draws = unit(streams(fields.cell_seed(seed, cell[..., 0], cell[..., 1]), 7))
        radius = between(PATCH_DIAMETERS, draws[..., 0:1]) / (2 * PATCH_CELL)
        centre = radius + (1 - 2 * radius) * draws[..., 1:3]
        small, large = PATCH_DIAMETERS
        full_share = np.pi / 12 * (small**2 + small * large + large**2) / PATCH_CELL**2
        inside = length(position - cell - centre) < radius[..., 0]
        present = draws[..., 3] < self.hazard_share / full_share
        return inside & present, jnp.floor(3 * draws[..., 4]), draws[..., 5:]
