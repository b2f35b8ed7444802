"""Legs in snow. MuJoCo's solver carries the firm layer, as a plane under each sole; snow.soft does the rest."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from snow_rl.physics import Data, Physics
from snow_rl.snow import rig, soft
from snow_rl.snow.constants import SOLE_AREA, SOLE_LENGTH, SOLE_WIDTH
from snow_rl.snow.grid import CELL, Grid
from snow_rl.snow.terrain import BARE_BELOW, Column, Ground
from snow_rl.snow.vectors import direction, length, total

FOOT_HEIGHT = 0.055
SHIN_WIDTH = 0.08
UNDER_CRUST = 0.04  # a sole this far below a crust came in from the side, and has broken it
SPIKES_BITE = 0.003  # this near to the firm layer; a sliding contact hops, so its force cannot tell
FOOTPRINT_CELLS = 64
# Points that cover a sole densely enough to mark every cell under it, and the spike nearest to each.
STAMP = np.concatenate([rig.SPIKES, rig.SPIKES * [1.6, 1, 0], rig.SPIKES[:2] * [0, 1, 0]]).astype(np.float32)
STAMP_SPIKE = np.array([0, 1, 2, 3, 0, 1, 2, 3, 0, 1])


class Springs(struct.PyTreeNode):
    floor: jax.Array  # height of the footprint under each spike
    sole_anchor: jax.Array
    shin_anchor: jax.Array


class Surroundings(struct.PyTreeNode):
    """The snow around each foot, surveyed once a control step. A broken crust counts as none."""

    under: Column
    surface: jax.Array  # above each spike
    wall: Column  # what the foot is moving into
    wall_top: jax.Array
    friction: jax.Array


class Feet(struct.PyTreeNode):
    """The truth about each foot after a control step."""

    sole: rig.Motion
    under: Column
    spike_force: jax.Array
    penetration: jax.Array  # of each spike below the undisturbed surface
    on_firm: jax.Array


def no_footprints() -> Grid:
    """Each cell holds how far its snow has been pressed down."""
    return Grid.empty(FOOTPRINT_CELLS, 1)


def _per_probe(tree: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[:, None], tree)


class SnowContact:
    def __init__(self, physics: Physics, legs: Sequence[rig.Leg]) -> None:
        """`physics` runs a model prepared by rig.fit_for_snow."""
        self.physics, model = physics, physics.model
        planes = [f"{leg.sole}_firm_layer" for leg in legs]
        self.soles = rig.Frames(model, [leg.sole for leg in legs])
        shins = [leg.shin for leg in legs if leg.shin]
        self._shins = rig.Frames(model, shins) if shins else None
        self._pairs = np.array([model.pair(name).id for name in planes])
        self._contacts = rig.sensor_addresses(model, planes).reshape(len(legs), rig.CONTACTS, 6)

    def start(self, data: Data, ground: Ground) -> tuple[Data, Springs, Feet]:
        """Lift a free body that stands at z = 0 to where the snow would carry it."""
        sole = self.soles.motion(self.physics.forward(data))
        under = ground.column(sole.position[:, :2])
        lift = (under.depth - under.standing_sinkage).max()
        sole = sole.replace(position=sole.position.at[:, 2].add(lift))
        position, normal = _firm_layer(sole, under, ground.relative_slope(sole.position[:, :2]))
        data = self._with_friction(data.replace(qpos=data.qpos.at[2].add(lift)), under, self.floor_friction(data))
        data = self.physics.forward(data.replace(mocap_pos=position, mocap_quat=_tilt(normal)))
        spikes = sole.points(rig.SPIKES)
        shin = self._shins.motion(data).points(rig.SHIN_PROBES) if self._shins else spikes
        unloaded = jnp.zeros(spikes.shape[:2])
        feet = Feet(sole, under, unloaded, jnp.maximum(under.depth[:, None] - spikes[..., 2], 0), unloaded[:, 0] > 0)
        return data, Springs(spikes[..., 2], spikes[..., :2], shin[..., :2]), feet

    def floor_friction(self, data: Data) -> jax.Array:
        """Of bare ground. Read it before `start`, which replaces it."""
        return jnp.asarray(data.overrides.get("pair_friction", self.physics.model.pair_friction))[self._pairs, 0]

    def step(
        self, data: Data, springs: Springs, footprints: Grid, ground: Ground, floor_friction: jax.Array, substeps: int
    ) -> tuple[Data, Springs, Grid, Feet]:
        data, springs, around = self._survey(data, springs, footprints, ground, floor_friction)

        def substep(carry: tuple[Data, Springs, jax.Array], _: None) -> tuple[Any, jax.Array]:
            wrench, springs, support = self._forces(carry[0], carry[1], around)
            # Loaded bodies beyond the legs keep the caller's wrench.
            data = self.physics.step(carry[0].replace(wrench=carry[0].wrench.at[: len(wrench)].set(wrench)), 1)
            return (data, springs, support), self._firm_load(data)

        start = data, springs, jnp.zeros_like(springs.floor)
        (data, springs, support), firm_loads = jax.lax.scan(substep, start, length=substeps)

        sole = self.soles.motion(data)
        holds = (around.under.crust > 0) & (firm_loads.mean(axis=0) <= around.under.crust)
        broke = (around.under.crust > 0) & ~holds
        # A sole marks no deeper than it reaches, or a lifted one would drag its last footprint along below it.
        penetration = jnp.maximum(around.surface - sole.points(rig.SPIKES)[..., 2], 0)
        reached = jnp.minimum(around.surface - springs.floor, penetration)
        pressed = jnp.where(holds[:, None], 0.0, jnp.maximum(reached, broke[:, None] * 2 * BARE_BELOW))
        marks = jnp.concatenate([sole.points(STAMP), sole.position[:, None]], axis=1)[..., :2]
        pressed = jnp.concatenate([pressed[:, STAMP_SPIKE], pressed.mean(axis=1, keepdims=True)], axis=1)
        footprints = footprints.write(marks, jnp.maximum(footprints.read(marks, 0.0), pressed[..., None]))
        feet = Feet(
            sole=sole,
            under=around.under.replace(crust=around.under.crust * holds),
            spike_force=support + self._firm_load_by_spike(data, sole),
            penetration=penetration,
            on_firm=firm_loads[-1] > 0,
        )
        return data, springs, footprints, feet

    def _survey(
        self, data: Data, springs: Springs, footprints: Grid, ground: Ground, floor_friction: jax.Array
    ) -> tuple[Data, Springs, Surroundings]:
        sole = self.soles.motion(data)
        centre, spikes = sole.position[:, :2], sole.points(rig.SPIKES)
        heading = direction(sole.velocity[:, :2])
        # Look past the sole's edge and the cells that it has just marked itself.
        reach = total(sole.offsets(rig.CORNERS)[..., :2] * heading[:, None]).max(axis=1) + 1.5 * CELL
        places = jnp.stack([centre, centre + heading * reach[:, None]], axis=1)
        pressed = footprints.read(jnp.concatenate([places, spikes[..., :2]], axis=1), 0.0)[..., 0]
        columns = ground.column(places)
        columns = columns.replace(crust=columns.crust * (pressed[:, :2] < BARE_BELOW))
        under, wall = (jax.tree.map(lambda leaf, i=index: leaf[:, i], columns) for index in range(2))
        under = under.replace(crust=under.crust * (sole.position[:, 2] > under.depth - UNDER_CRUST))

        slope = ground.relative_slope(centre)
        surface = under.depth[:, None] * (1 + total((spikes[..., :2] - centre[:, None]) * slope[:, None]))
        # Neither the footprint's floor nor the firm layer may rise into a foot: that would make energy.
        floor = jnp.minimum(surface - pressed[:, 2:], jnp.maximum(springs.floor, spikes[..., 2]))
        position, normal = _firm_layer(sole, under, slope)
        corners = sole.points(rig.CORNERS)
        before = jnp.minimum(_clearances(corners, data.mocap_pos, _normal(data.mocap_quat)).min(axis=1), 0)
        position -= normal * jnp.maximum(before - _clearances(corners, position, normal).min(axis=1), 0)[:, None]

        data = self._with_friction(data.replace(mocap_pos=position, mocap_quat=_tilt(normal)), under, floor_friction)
        # Bare ground has no wall, even for a foot that the solver lets dip into it.
        wall_top = jnp.where(wall.depth < BARE_BELOW, -1e3, wall.depth - pressed[:, 1])
        around = Surroundings(under, surface, wall, wall_top, under.friction(floor_friction))
        return data, springs.replace(floor=floor), around

    def _with_friction(self, data: Data, under: Column, floor_friction: jax.Array) -> Data:
        friction = jnp.asarray(self.physics.model.pair_friction, jnp.float32)
        friction = friction.at[self._pairs, :2].set(under.friction(floor_friction)[:, None])
        return data.replace(overrides=data.overrides | {"pair_friction": friction})

    def _forces(self, data: Data, springs: Springs, around: Surroundings) -> tuple[jax.Array, Springs, jax.Array]:
        under, wall, top, friction = _per_probe((around.under, around.wall, around.wall_top, around.friction))
        sole = self.soles.motion(data)
        spikes, velocity = sole.points(rig.SPIKES), sole.velocities(rig.SPIKES)
        support, floor = soft.support(under, around.surface, springs.floor, spikes[..., 2], velocity[..., 2])
        support *= (under.crust == 0) & (under.depth >= BARE_BELOW)

        # Only the faces that lead plough, so a wall catches the toe.
        shift = spikes[..., :2] - springs.sole_anchor
        local = total(sole.rotation[:, None, :2] * direction(shift)[..., None], axis=2)
        leading = jnp.maximum(local * rig.QUADRANTS, 0)
        width = (leading[..., 0] * SOLE_WIDTH + leading[..., 1] * SOLE_LENGTH) / 2
        width += jnp.abs(local[..., 2]) * SOLE_AREA / 4 / FOOT_HEIGHT
        limit = soft.ploughing(wall, top, spikes[..., 2], FOOT_HEIGHT, width, length(velocity[..., :2]))
        touching = (support > 0) | (_clearances(spikes, data.mocap_pos, _normal(data.mocap_quat)) < SPIKES_BITE)
        in_snow = (under.depth >= BARE_BELOW) & ~under.icy
        limit += friction * support + touching * in_snow * under.cohesion * SOLE_AREA / 4
        shear, sole_anchor = soft.grip(springs.sole_anchor, spikes[..., :2], velocity[..., :2], limit)
        wrench = _wrench(sole, rig.SPIKES - self.soles.centre_of_mass, shear, support)
        springs = springs.replace(floor=floor, sole_anchor=sole_anchor)
        if self._shins is None:
            return wrench, springs, support

        shin = self._shins.motion(data)
        probes, velocity = shin.points(rig.SHIN_PROBES), shin.velocities(rig.SHIN_PROBES)[..., :2]
        span = rig.SHIN_SEGMENT * jnp.abs(shin.rotation[:, 2:, 2])
        limit = soft.ploughing(wall, top, probes[..., 2], span, SHIN_WIDTH, length(velocity))
        drag, shin_anchor = soft.grip(springs.shin_anchor, probes[..., :2], velocity, limit)
        shin_wrench = _wrench(shin, rig.SHIN_PROBES - self._shins.centre_of_mass, drag, jnp.zeros_like(limit))
        return jnp.concatenate([wrench, shin_wrench]), springs.replace(shin_anchor=shin_anchor), support

    def _firm_load(self, data: Data) -> jax.Array:
        return total(data.sensordata[self._contacts[..., 0]])

    def _firm_load_by_spike(self, data: Data, sole: rig.Motion) -> jax.Array:
        contacts = data.sensordata[self._contacts]
        distance = length(contacts[:, :, None, 3:] - sole.points(rig.CORNERS)[:, None])
        return total(jax.nn.one_hot(distance.argmin(axis=-1), 4) * contacts[..., :1], axis=1)


def _wrench(frame: rig.Motion, arms: np.ndarray, horizontal: jax.Array, vertical: jax.Array) -> jax.Array:
    force = jnp.concatenate([horizontal, vertical[..., None]], axis=-1)
    return total(jnp.concatenate([force, jnp.cross(frame.offsets(arms), force)], axis=-1), axis=1)


def _firm_layer(sole: rig.Motion, under: Column, relative_slope: jax.Array) -> tuple[jax.Array, jax.Array]:
    """A point of each foot's plane, and its normal."""
    height = jnp.where(under.crust > 0, under.depth, under.depth - under.travel)
    normal = jnp.concatenate([-relative_slope * jnp.maximum(height, 0)[:, None], jnp.ones((len(height), 1))], axis=1)
    return sole.position.at[:, 2].set(height), direction(normal)


def _clearances(points: jax.Array, position: jax.Array, normal: jax.Array) -> jax.Array:
    return total((points - position[:, None]) * normal[:, None])


def _tilt(normal: jax.Array) -> jax.Array:
    """The shortest rotation from vertical to `normal`."""
    x, y, z = normal.T
    return direction(jnp.stack([1 + z, -y, x, jnp.zeros_like(x)], axis=1))


def _normal(tilt: jax.Array) -> jax.Array:
    w, x, y, _ = tilt.T
    return jnp.stack([2 * w * y, -2 * w * x, 2 * w**2 - 1], axis=1)
