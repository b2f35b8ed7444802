"""Legs in snow. MuJoCo's solver carries the firm layer, as a plane under each sole; snow.soft does the rest.

A control step has three parts:

1. Survey. Read the terrain and the footprints under and ahead of each foot, and move its plane to the firm layer.
2. Substeps. Turn the legs' motion into the soft snow's forces, and let MuJoCo step with them and the planes.
3. Mark. Break any crust or bridge that was overloaded, and press the soles' depth into the footprints.

Arrays are (leg, ...), or (leg, probe, ...) where they differ between a sole's four spikes or along a shin.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from snow_rl.physics import GRAVITY, Data, Physics
from snow_rl.robot.body import FOOT_HEIGHT, SHIN_SEGMENT, SHIN_WIDTH, SOLE_AREA, SOLE_LENGTH, SOLE_WIDTH
from snow_rl.snow import firm, rig, soft
from snow_rl.snow.column import BARE_BELOW, Column
from snow_rl.snow.grid import CELL, Grid
from snow_rl.snow.terrain import Ground
from snow_rl.vectors import direction, length, total

UNDER_CRUST = 0.04  # a sole this far below a crust came in from the side, and has broken it
SPIKES_BITE = 0.003  # this near to the firm layer; a sliding contact hops, so its force cannot tell
BROKEN_MARK = 2 * BARE_BELOW  # the least footprint, which records that a crust is gone
COLLAPSE_MARK = 0.1  # below the snow; a footprint deeper than the snow records that a bridge is gone
NO_WALL = -1e3  # the top of a wall that nothing can reach down to
FOOTPRINT_CELLS = 64
# Points that cover a sole densely enough to mark every cell under it, and the spike nearest to each.
STAMP = np.concatenate([rig.SPIKES, rig.SPIKES * [1.6, 1, 0], rig.SPIKES[:2] * [0, 1, 0]]).astype(np.float32)
STAMP_SPIKE = np.array([0, 1, 2, 3, 0, 1, 2, 3, 0, 1])


class Springs(struct.PyTreeNode):
    floor: jax.Array  # height of the footprint under each spike
    sole_anchor: jax.Array
    shin_anchor: jax.Array


class Surroundings(struct.PyTreeNode):
    """The snow around each foot, surveyed once a control step. A broken crust or bridge counts as none."""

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


class Substep(struct.PyTreeNode):
    qvel: jax.Array  # after it
    actuator_force: jax.Array
    firm_load: jax.Array
    soft_load: jax.Array


def no_footprints() -> Grid:
    """Each cell holds how far its snow has been pressed down."""
    return Grid.empty(FOOTPRINT_CELLS, 1)


def _per_probe(tree: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[:, None], tree)


def _kept(column: Column, crust: jax.Array, bridge: jax.Array) -> Column:
    return column.replace(crust=jnp.where(crust, column.crust, 0.0), bridge=jnp.where(bridge, column.bridge, 0.0))


class SnowContact:
    def __init__(self, physics: Physics, legs: Sequence[rig.Leg]) -> None:
        """`physics` runs a model prepared by rig.fit_for_snow."""
        self.physics, model = physics, physics.model
        self.soles = rig.Frames(model, [leg.sole for leg in legs])
        shins = [leg.shin for leg in legs if leg.shin]
        self._shins = rig.Frames(model, shins) if shins else None
        self.firm = firm.FirmLayer(model, legs)
        self._read_between_substeps = np.isin(np.arange(model.nsensor), rig.sensors(model, legs))

    def start(self, data: Data, ground: Ground) -> tuple[Data, Springs, Feet]:
        """Lift a free body that stands at z = 0 to where the snow would carry it."""
        sole = self.soles.motion(self.physics.forward(data))
        under = ground.column(sole.position[:, :2])
        lift = (under.depth - under.standing_sinkage).max()
        under = under.replace(crust=jnp.where(under.standing_sinkage > 0, 0.0, under.crust))
        sole = sole.replace(position=sole.position.at[:, 2].add(lift))
        plane = firm.plane_under(sole, under, ground.relative_slope(sole.position[:, :2]))
        data = data.replace(qpos=data.qpos.at[2].add(lift), overrides=data.overrides | {GRAVITY: ground.gravity})
        data = self.physics.forward(self.firm.placed(data, plane, under.friction(self.firm.friction(data))))
        spikes = sole.points(rig.SPIKES)
        shin = self._shins.motion(data).points(rig.SHIN_PROBES) if self._shins else spikes
        penetration = jnp.maximum(under.depth[:, None] - spikes[..., 2], 0)
        feet = Feet(sole, under, spike_force=jnp.zeros_like(penetration), penetration=penetration)
        return data, Springs(spikes[..., 2], spikes[..., :2], shin[..., :2]), feet

    def step(
        self,
        data: Data,
        springs: Springs,
        footprints: Grid,
        ground: Ground,
        floor_friction: jax.Array,
        substeps: int,
        drive: Callable[[Data], Data] = lambda data: data,
    ) -> tuple[Data, Springs, Grid, Feet, Substep]:
        """One control step, with `drive` before each substep. The last result has one row a substep."""
        data, springs, around = self._survey(data, springs, footprints, ground, floor_friction)

        def substep(carry: tuple[Data, Springs, jax.Array], sensors: jax.Array) -> tuple[Any, Substep]:
            data, springs, _support = carry
            wrench, springs, support = self._forces(data, springs, around)
            # Loaded bodies beyond the legs keep the caller's wrench.
            data = data.replace(wrench=data.wrench.at[: len(wrench)].set(wrench))
            data = self.physics.step(drive(data), 1, sensors)
            return (data, springs, support), Substep(
                data.qvel, data.actuator_force, self.firm.load(data), total(support)
            )

        start = data, springs, jnp.zeros_like(springs.floor)
        is_last = jnp.arange(substeps)[:, None] == substeps - 1
        (data, springs, support), history = jax.lax.scan(substep, start, is_last | self._read_between_substeps)

        sole = self.soles.motion(data)
        under, firm_load = around.under, history.firm_load.mean(axis=0)
        collapsed = (under.bridge > 0) & (firm_load + history.soft_load.mean(axis=0) > under.bridge)
        broke = (under.crust > 0) & ((firm_load > under.crust) | collapsed)
        feet = Feet(
            sole=sole,
            under=_kept(under, crust=~broke, bridge=~collapsed),
            spike_force=support + self.firm.load_by_spike(data, sole),
            penetration=jnp.maximum(around.surface - sole.points(rig.SPIKES)[..., 2], 0),
        )
        least_mark = jnp.where(collapsed, under.depth + COLLAPSE_MARK, broke * BROKEN_MARK)
        footprints = _marked(footprints, feet, around.surface - springs.floor, least_mark)
        return data, springs, footprints, feet, history

    def _survey(
        self, data: Data, springs: Springs, footprints: Grid, ground: Ground, floor_friction: jax.Array
    ) -> tuple[Data, Springs, Surroundings]:
        """What each foot stands in and moves into, with its plane and its footprint's floor placed to match."""
        sole = self.soles.motion(data)
        centre, spikes = sole.position[:, :2], sole.points(rig.SPIKES)
        heading = direction(sole.velocity[:, :2])
        # Look past the sole's edge and the cells that it has just marked itself.
        reach = total(sole.offsets(rig.CORNERS)[..., :2] * heading[:, None]).max(axis=1) + 1.5 * CELL
        places = jnp.stack([centre, centre + heading * reach[:, None]], axis=1)  # under it, and the wall
        pressed = footprints.read(jnp.concatenate([places, spikes[..., :2]], axis=1))[..., 0]
        pressed_places, pressed_spikes = pressed[:, :2], pressed[:, 2:]
        columns = ground.column(places)
        columns = _kept(columns, crust=pressed_places < BARE_BELOW, bridge=pressed_places < columns.depth + BROKEN_MARK)
        under = jax.tree.map(lambda leaf: leaf[:, 0], columns)
        wall = jax.tree.map(lambda leaf: leaf[:, 1], columns)
        height = sole.position[:, 2]
        under = _kept(under, crust=height > under.depth - UNDER_CRUST, bridge=height > -UNDER_CRUST)

        slope = ground.relative_slope(centre)
        surface = under.depth[:, None] * (1 + total((spikes[..., :2] - centre[:, None]) * slope[:, None]))
        # Neither the footprint's floor nor the firm layer may rise into a foot: that would make energy.
        floor = jnp.minimum(surface - pressed_spikes, jnp.maximum(springs.floor, spikes[..., 2]))
        plane = firm.plane_under(sole, under, slope).kept_below(sole.points(rig.CORNERS), firm.Plane.of(data))

        friction = under.friction(floor_friction)
        # Bare ground has no wall, even for a foot that the solver lets dip into it.
        wall_top = jnp.where(wall.depth < BARE_BELOW, NO_WALL, wall.depth - pressed_places[:, 1])
        around = Surroundings(under, surface, wall, wall_top, friction)
        return self.firm.placed(data, plane, friction), springs.replace(floor=floor), around

    def _forces(self, data: Data, springs: Springs, around: Surroundings) -> tuple[jax.Array, Springs, jax.Array]:
        """Soft snow's wrench on the soles and then the shins, the springs as it leaves them, and each spike's support.

        A spike is pushed up by the snow under it, and held sideways by friction, cohesion and the wall that it ploughs.
        """
        under, wall, top, friction = _per_probe((around.under, around.wall, around.wall_top, around.friction))
        sole = self.soles.motion(data)
        spikes, velocity = sole.points(rig.SPIKES), sole.velocities(rig.SPIKES)
        xy, height = spikes[..., :2], spikes[..., 2]
        has_snow = under.depth >= BARE_BELOW
        support, floor = soft.support(under, around.surface, springs.floor, height, rising=velocity[..., 2])
        support = jnp.where(has_snow & (under.crust == 0), support, 0.0)

        width = _leading_width(sole, direction(xy - springs.sole_anchor))
        ploughing = soft.ploughing(wall, top, height, FOOT_HEIGHT, width, length(velocity[..., :2]))
        touching = (support > 0) | (firm.Plane.of(data).clearances(spikes) < SPIKES_BITE)
        cohesion = jnp.where(touching & has_snow & ~under.icy, under.cohesion * SOLE_AREA / 4, 0.0)
        limit = ploughing + friction * support + cohesion
        shear, sole_anchor = soft.grip(springs.sole_anchor, xy, velocity[..., :2], limit)
        wrench = _wrench(sole, rig.SPIKES - self.soles.centre_of_mass, shear, support)
        springs = springs.replace(floor=floor, sole_anchor=sole_anchor)
        if self._shins is None:
            return wrench, springs, support

        shin = self._shins.motion(data)
        probes, velocity = shin.points(rig.SHIN_PROBES), shin.velocities(rig.SHIN_PROBES)[..., :2]
        upright = jnp.abs(shin.rotation[:, None, 2, 2])
        limit = soft.ploughing(wall, top, probes[..., 2], SHIN_SEGMENT * upright, SHIN_WIDTH, length(velocity))
        drag, shin_anchor = soft.grip(springs.shin_anchor, probes[..., :2], velocity, limit)
        shin_wrench = _wrench(shin, rig.SHIN_PROBES - self._shins.centre_of_mass, drag, jnp.zeros_like(limit))
        return jnp.concatenate([wrench, shin_wrench]), springs.replace(shin_anchor=shin_anchor), support


def _leading_width(sole: rig.Motion, heading: jax.Array) -> jax.Array:
    """How wide a face each quarter of a foot presents. Only the faces that lead plough, so a wall catches the toe."""
    in_sole_frame = total(sole.rotation[:, None, :2] * heading[..., None], axis=2)
    lengthways, sideways, _ = jnp.unstack(jnp.maximum(in_sole_frame * rig.QUADRANTS, 0), axis=-1)
    flatways = jnp.abs(in_sole_frame[..., 2])
    return (lengthways * SOLE_WIDTH + sideways * SOLE_LENGTH) / 2 + flatways * SOLE_AREA / 4 / FOOT_HEIGHT


def _wrench(frame: rig.Motion, levers: np.ndarray, horizontal: jax.Array, vertical: jax.Array) -> jax.Array:
    """Axis by axis, because XLA is slow to join small arrays."""
    arm, push = jnp.unstack(frame.offsets(levers), axis=-1), [*jnp.unstack(horizontal, axis=-1), vertical]
    moment = [
        arm[1] * push[2] - arm[2] * push[1],
        arm[2] * push[0] - arm[0] * push[2],
        arm[0] * push[1] - arm[1] * push[0],
    ]
    return jnp.stack([total(part) for part in (*push, *moment)], axis=-1)


def _marked(footprints: Grid, feet: Feet, yielded: jax.Array, least: jax.Array) -> Grid:
    """`yielded` is how far the snow under each spike has been pressed down."""
    # A sole marks no deeper than it reaches, or a lifted one would drag its last footprint along below it.
    pressed = jnp.minimum(yielded, feet.penetration)
    pressed = jnp.maximum(pressed, least[:, None])
    pressed = jnp.where(feet.under.crust[:, None] > 0, 0.0, pressed)
    points = jnp.concatenate([feet.sole.points(STAMP), feet.sole.position[:, None]], axis=1)
    depths = jnp.concatenate([pressed[:, STAMP_SPIKE], pressed.mean(axis=1, keepdims=True)], axis=1)
    return footprints.raise_to(points[..., :2], depths[..., None])
