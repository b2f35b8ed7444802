"""What lies under any point. The soil is at z = 0, and the snow rests on it. On a slope it is gravity that leans."""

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
from snow_rl.snow import fields, fitted, hardness
from snow_rl.snow.column import Column
from snow_rl.snow.layers import Layers, tabulated
from snow_rl.snow.survey import Survey
from snow_rl.vectors import length, total

PATCH_CELL = 0.6  # each square of this side holds at most one hazard
PATCH_DIAMETERS = 0.2, 0.5
HIDDEN_ICE, WEAK_CRUST_PATCH, HOLLOW = range(3)  # the kinds of hazard
HOLLOW_DEPTHS = 0.15, 0.3
WEAK_CRUST = 0.3, 0.9  # body weights; also the bridge over a hollow
CREVASSE_DEPTH = 3.0
SPAN_SCATTER = 0.7, 1.3  # bridges of one strength differ this much in thickness, which is all that a radar sees
WALL_DEPTH = 0.3  # of layered snow, over which its cohesion and density are averaged
SLOPE_STENCIL = np.array([[0.05, 0], [0, 0.05], [-0.05, 0], [0, -0.05]], np.float32)
# Each has a seed of its own. Layers have no crust but themselves, so every second one varies with that field.
DEPTH, DENSITY, STRENGTH, ICE, CRUST, PATCHES, SURVEY, SPAN, SEEDS = range(9)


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
    crust_share: jax.Array
    crust: jax.Array
    slope: jax.Array  # rad; x runs downhill, along an axis of MuJoCo's friction pyramid, where that is exact
    layers: jax.Array  # (3, layer): each one's share of the depth, its strength and its squash
    start: jax.Array  # (2,) the middle of the crevasse's ring
    crevasse_distance: jax.Array
    crevasse_width: jax.Array  # or 0
    bridge: jax.Array
    survey: Survey

    @classmethod
    def of(cls, terrain: Terrain, seed: int = 0) -> Ground:
        return jax.tree.map(lambda leaf: leaf[0], cls.stacked([terrain])).replace(seed=np.uint32(seed))

    @classmethod
    def stacked(cls, terrains: Sequence[Terrain]) -> Ground:
        """Of terrains that leave nothing to draw; snow.instances makes those."""
        settings = {id(each): each for each in terrains}  # a list often repeats one, whose grid may be large
        values = {key: _settings(terrain) for key, terrain in settings.items()}
        rows = [values[id(each)] for each in terrains]
        arrays: dict[str, Any] = {name: np.array([row[name] for row in rows], np.float32) for name in rows[0]}
        layers = tabulated([each.layers for each in terrains])
        layers[0] /= np.maximum(layers[0].sum(axis=1, keepdims=True), 1e-9)
        arrays |= {"seed": np.zeros(len(rows), np.uint32), "layers": layers.swapaxes(0, 1)}
        return cls(**arrays, survey=Survey.stacked(terrains))

    @property
    def gravity(self) -> jax.Array:
        return body.GRAVITY * jnp.array([jnp.sin(self.slope), 0, -jnp.cos(self.slope)])

    @property
    def has_weak_bridge(self) -> jax.Array:
        return (self.crevasse_width > 0) & (self.bridge < body.BEARING_CAP)

    def past_crevasse_edge(self, xy: jax.Array) -> jax.Array:
        """How far beyond its near edge, and so negative before it."""
        return length(xy - self.start) - self.crevasse_distance

    def column(self, xy: jax.Array) -> Column:
        seeds, (shares, layer_strength, squash) = streams(self.seed, SEEDS), self.layers
        depth, density, strength, ice, crust = jnp.unstack(fields.smooth_fields(seeds[:PATCHES], xy), axis=-1)
        bare_ice = (ice + 1) / 2 < self.ice_share
        in_patch, kind, severity = self._patch(seeds[PATCHES], xy)
        hidden_ice, weak_crust, hollow = (
            in_patch & (kind == each) & ~bare_ice for each in (HIDDEN_ICE, WEAK_CRUST_PATCH, HOLLOW)
        )
        mean_depth = jnp.where(bare_ice, 0.0, self.depth * self.survey.factor(seeds[SURVEY], xy))
        strength = 1 + self.variation[2] * strength
        relief = 1 + self.variation[0] * jnp.where(self._is_second_layer, crust[..., None], depth[..., None])
        layers = Layers.of(mean_depth[..., None] * shares * relief, layer_strength * strength[..., None], squash)
        layered = jnp.broadcast_to(shares[0] > 0, depth.shape)

        slab = body.SOLE_AREA * layers.surface_pressure
        crust_load = jnp.where(slab > c.THINNEST_CRUST, slab, between(self.crust, (crust + 1) / 2))
        weak_load = body.BODY_WEIGHT * between(WEAK_CRUST, severity[..., 0])
        past_edge = self.past_crevasse_edge(xy)
        bridge = jnp.where((past_edge > 0) & (past_edge < self.crevasse_width), self.bridge, 0.0)
        hollow_depth = jnp.where(hollow, between(HOLLOW_DEPTHS, severity[..., 1]), 0.0)
        return Column(
            depth=mean_depth * self._relief(depth, crust),
            density=self.density * (1 + self.variation[1] * density),
            modulus=self.modulus * strength,
            exponent=jnp.broadcast_to(self.exponent, depth.shape),
            cohesion=self.cohesion * strength,
            tan_phi=jnp.broadcast_to(self.tan_phi, depth.shape),
            crust=jnp.where(bare_ice, 0.0, jnp.where(weak_crust | hollow, weak_load, crust_load)),
            hollow=jnp.where(bridge > 0, CREVASSE_DEPTH, hollow_depth),
            icy=bare_ice | hidden_ice,
            bridge=bridge,
            span=bridge / c.BRIDGE_STRENGTH * between(SPAN_SCATTER, unit(seeds[SPAN])),
            layered=layered,
            layers=layers,
        )

    def relative_slope(self, xy: jax.Array) -> jax.Array:
        """The gradient of depth over a sole's length, divided by the depth."""
        seeds, around = streams(self.seed, SEEDS), xy[..., None, :] + SLOPE_STENCIL
        noises = fields.smooth_fields(jnp.stack([seeds[DEPTH], seeds[CRUST]]), around)
        relief = self._relief(noises[..., 0], noises[..., 1]) * self.survey.factor(seeds[SURVEY], around)
        mean = jnp.maximum(total(relief)[..., None] / len(SLOPE_STENCIL), 1e-3)
        return (relief[..., :2] - relief[..., 2:]) / (2 * SLOPE_STENCIL[0, 0] * mean)

    @property
    def _is_second_layer(self) -> np.ndarray:
        return np.arange(self.layers.shape[-1]) % 2 == 1

    def _relief(self, first: jax.Array, second: jax.Array) -> jax.Array:
        """The depth over its mean, given the fields of the first layers and of the second."""
        return 1 + self.variation[0] * (first + total(self.layers[0, 1::2]) * (second - first))

    def _patch(self, seed: jax.Array, xy: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        position = xy / PATCH_CELL + unit(streams(seed, 2))
        cell = jnp.floor(position)
        draws = unit(streams(fields.cell_seed(seed, cell[..., 0], cell[..., 1]), 7))
        radius = between(PATCH_DIAMETERS, draws[..., 0:1]) / (2 * PATCH_CELL)
        centre = radius + (1 - 2 * radius) * draws[..., 1:3]
        small, large = PATCH_DIAMETERS
        full_share = np.pi / 12 * (small**2 + small * large + large**2) / PATCH_CELL**2
        inside = length(position - cell - centre) < radius[..., 0]
        is_hazard = draws[..., 3] < self.hazard_share / full_share
        present = draws[..., 3] < (self.hazard_share + self.crust_share) / full_share
        return inside & present, jnp.where(is_hazard, jnp.floor(3 * draws[..., 4]), WEAK_CRUST_PATCH), draws[..., 5:]


def _settings(terrain: Terrain) -> dict[str, Any]:
    snow, crevasse = terrain.snow, terrain.crevasse
    density, cohesion = _wall(terrain) if terrain.layers else (terrain.density, 1e3 * snow.cohesion)
    return {
        "depth": terrain.mean_depth,
        "density": density,
        "modulus": 1e3 * (snow.kc / body.SOLE_WIDTH + snow.kphi),
        "exponent": snow.n,
        "cohesion": cohesion,
        "tan_phi": math.tan(math.radians(snow.friction_angle)),
        "variation": [terrain.depth_variation, terrain.density_variation, terrain.strength_variation],
        "ice_share": terrain.ice_share,
        "hazard_share": terrain.hazard_share,
        "crust_share": terrain.crust_share,
        "crust": [body.BODY_WEIGHT * load for load in terrain.crust],
        "slope": math.radians(terrain.slope[0]),
        "start": [0, 0],
        "crevasse_distance": crevasse.distance[0] if crevasse else 0,
        "crevasse_width": crevasse.width if crevasse else 0,
        "bridge": body.BODY_WEIGHT * crevasse.bears[0][0] if crevasse else 0,
    }


def _wall(terrain: Terrain) -> tuple[float, float]:
    """Density, and the cohesion with which crushed snow would resist a boot's outline as the layers' law has it."""
    bottoms = np.cumsum([layer.thickness for layer in terrain.layers])
    weights = np.diff(np.minimum(bottoms, WALL_DEPTH), prepend=0)
    properties = [(hardness.density(layer), hardness.strength(layer)) for layer in terrain.layers]
    density, strength = np.average(properties, axis=0, weights=weights)
    return density, fitted.RESIDUAL_SHARE * strength * c.BOOT_AREA / c.BOOT_OUTLINE
