"""The soft part of snow: elastic-plastic springs at a few probes. Arrays are (leg, probe, ...)."""

import jax
import jax.numpy as jnp

from snow_rl.robot.body import SOLE_AREA, SOLE_LENGTH, SOLE_WIDTH
from snow_rl.snow.column import Column
from snow_rl.vectors import length

# Per probe, and as stiff as an explicit step of 6.7 ms allows. They shape only the elastic range below yield.
NORMAL_STIFFNESS, NORMAL_DAMPING = 7500.0, 20.0
SHEAR_STIFFNESS, SHEAR_DAMPING = 2000.0, 8.0
CRUST_GRIPS_BELOW = 0.01


def support(
    column: Column, surface: jax.Array, floor: jax.Array, height: jax.Array, rising: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The upward force on each quarter of a sole, and the floor of its footprint, which only ever sinks."""
    strength = SOLE_AREA / 4 * column.pressure(surface - height)
    floor = jnp.minimum(floor, height + strength / NORMAL_STIFFNESS)
    force = jnp.clip(NORMAL_STIFFNESS * (floor - height) - NORMAL_DAMPING * rising, 0, strength)
    return jnp.where(floor > height, force, 0.0), floor


def ploughing(
    wall: Column, top: jax.Array, bottom: jax.Array, span: jax.Array | float, width: jax.Array | float, speed: jax.Array
) -> jax.Array:
    """The force that it takes to push a face, which reaches up `span` from `bottom`, through a wall of snow."""
    submerged = jnp.maximum(top - bottom, 0)
    height = jnp.minimum(submerged, span)
    pressure = wall.passive_pressure(submerged - height / 2) + wall.density * speed**2
    # A crust resists along its edge as it resists being punched along a sole's outline.
    cuts_crust = (submerged > CRUST_GRIPS_BELOW) & (submerged <= span + CRUST_GRIPS_BELOW)
    return width * (height * pressure + cuts_crust * wall.crust / (2 * (SOLE_LENGTH + SOLE_WIDTH)))


def grip(anchor: jax.Array, xy: jax.Array, velocity: jax.Array, limit: jax.Array) -> tuple[jax.Array, jax.Array]:
    """A horizontal force of at most `limit` towards an anchor, and the anchor, dragged along past the limit."""
    pull = _shortened(SHEAR_STIFFNESS * (anchor - xy), limit)
    return _shortened(pull - SHEAR_DAMPING * velocity, limit), xy + pull / SHEAR_STIFFNESS


def _shortened(vector: jax.Array, limit: jax.Array) -> jax.Array:
    return vector * jnp.minimum(1, limit / length(vector))[..., None]
