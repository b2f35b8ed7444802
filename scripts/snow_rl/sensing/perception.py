"""One control step of sensing: readings in, named blocks out. Nothing here can see the ground."""

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl.sensing import belief, estimator, layout
from snow_rl.sensing.readings import Reading
from snow_rl.sensing.reserve import bilateral_reserve
from snow_rl.snow.grid import Grid

FOOTHOLD_TIMES = np.array([0.15, 0.4, 0.7], np.float32)  # s of commanded travel ahead of each foot

Blocks = dict[str, dict[str, jax.Array]]


def perceive(touch: estimator.Touch, belief_map: Grid, reading: Reading) -> tuple[estimator.Touch, Grid]:
    under = belief.believe(belief_map, touch.position)
    touch = estimator.update(touch, reading, under)
    evidence = jax.tree.map(
        lambda felt, seen: jnp.concatenate([seen, felt[:, None]], axis=1),
        estimator.touch_evidence(touch, under),
        belief.radar_evidence(reading.radar),
    )
    precision = jnp.where((reading.received & touch.is_trusted)[:, None, None], evidence.precision, 0.0)
    return touch, belief.fuse(belief_map, evidence.replace(precision=precision))


def footholds(touch: estimator.Touch, travel_velocity: jax.Array) -> jax.Array:
    return touch.position[:, None] + FOOTHOLD_TIMES[:, None] * travel_velocity


def bearing_at(places: belief.Belief, touch: estimator.Touch) -> belief.Bearing:
    """At several places a foot, each taken to be as stiff as the snow that the foot last felt."""
    return places.bearing(touch.log_modulus[:, None], jnp.sqrt(touch.log_modulus_variance)[:, None])


def hazard(place: belief.Belief, bearing: belief.Bearing) -> jax.Array:
    """The probability that a foothold gives way or is ice."""
    return 1 - (1 - bearing.p_gives_way) * (1 - place.p_ice)


def full_depth(depth: jax.Array, travel: jax.Array) -> jax.Array:
    """Down to the bottom of any hollow, which is all that tells one from a harmless weak crust."""
    return jnp.maximum(depth, travel)


def describe(touch: estimator.Touch, belief_map: Grid, travel_velocity: jax.Array) -> Blocks:
    foot = estimator.estimates(touch, belief.believe(belief_map, touch.position))
    ahead = belief.believe(belief_map, footholds(touch, travel_velocity))
    bearing = bearing_at(ahead, touch)
    depth = full_depth(ahead.depth, ahead.travel)
    readouts = {"depth": depth, "bearing": bearing.mean, "sigma": bearing.std, "hazard": hazard(ahead, bearing)}
    by_foothold = {
        f"{foothold}_{name}": values[:, index]
        for index, foothold in enumerate(layout.FOOTHOLDS)
        for name, values in readouts.items()
    }
    return {"estimator": foot, "map": by_foothold, "reserve": bilateral_reserve(foot)}


def snow_inputs(touch: estimator.Touch, belief_map: Grid, travel_velocity: jax.Array) -> jax.Array:
    """All zero, as a blind policy has them, while either crampon is out."""
    return jnp.where(touch.is_trusted.all(), pack(describe(touch, belief_map, travel_velocity), layout.SENSED), 0.0)


def pack(blocks: Blocks, channels: tuple[layout.Channel, ...]) -> jax.Array:
    """The scaled vector that a network sees."""
    parts = {(block, name): jnp.atleast_1d(value) for block in blocks for name, value in blocks[block].items()}
    starts = dict(zip(parts, np.cumsum([0] + [len(part) for part in parts.values()]), strict=False))
    order = [starts[channel.block, channel.quantity.name] + (channel.side == "right") for channel in channels]
    centre, scale = np.array([(c.quantity.centre, c.quantity.scale) for c in channels], np.float32).T
    values = jnp.concatenate(list(parts.values()))[np.array(order)]
    return jnp.clip((values - centre) / scale, -layout.CHANNEL_LIMIT, layout.CHANNEL_LIMIT)
