"""The instrumented crampon: where the true state becomes noisy measurements. Arrays are (foot, ...)."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from snow_rl import noise
from snow_rl.config.training import Sensors
from snow_rl.robot.body import BODY_WEIGHT
from snow_rl.snow.contact import Feet
from snow_rl.snow.terrain import Ground
from snow_rl.vectors import direction

FORCE_NOISE = 1.2
PENETRATION_NOISE = 0.35e-3
RANGE_RESOLUTION = 0.04
DROPOUT = 0.003
VELOCITY_NOISE = 0.03  # from the IMU
POSITION_NOISE = 0.005  # from leg odometry
# The radar scans: each sample, it takes one spot in each of these bands ahead of the sole's centre.
RADAR_RANGES = np.array([0.1, 0.3, 0.5, 0.7], np.float32)
RADAR_SCAN = np.array([0.1, 0.12], np.float32)  # half a band's length and width
DENSITY_NOISE = 30.0
CRUST_ECHO_NOISE, CRUST_ECHO_SPECKLE = 0.1 * BODY_WEIGHT, 0.2
ICE_ECHO_NOISE = 0.4
NOMINAL = Sensors()


class Radar(struct.PyTreeNode):
    spot: jax.Array
    depth: jax.Array  # from the surface's echo to the one from under the snow
    hollow: jax.Array  # from that to the last echo
    density: jax.Array  # from the surface's permittivity
    crust: jax.Array  # the surface echo's strength, as a breaking load
    ice: jax.Array  # the last echo's strength: 1 for ice, 0 for soil


class Reading(struct.PyTreeNode):
    force: jax.Array
    penetration: jax.Array
    velocity: jax.Array
    position: jax.Array
    radar: Radar
    received: jax.Array


def measure(seed: jax.Array, feet: Feet, ground: Ground, sensors: Sensors = NOMINAL) -> Reading:
    count, beams = len(feet.penetration), len(RADAR_RANGES)
    sizes = [4, 4, 2, 2, beams, beams, beams, beams]
    *seeds, scan_seed, drop_seed = jnp.unstack(noise.streams(noise.streams(seed, len(sizes) + 2), count))
    errors = [noise.normal(each, size) for each, size in zip(seeds, sizes, strict=True)]
    radar_noise = sensors.noise * sensors.radar_noise
    force, penetration, velocity, position = (sensors.noise * draws for draws in errors[:4])
    density, crust, speckle, ice = (radar_noise * draws for draws in errors[4:])

    scan = noise.uniform(scan_seed, 2 * beams).reshape(count, beams, 2)
    along, across = jnp.split(scan * RADAR_SCAN, 2, axis=-1)
    forward = direction(feet.sole.rotation[:, None, :2, 0])
    ahead = (RADAR_RANGES[:, None] + along) * forward + across * forward[..., ::-1] * np.array([-1, 1], np.float32)
    seen = ground.column(feet.sole.position[:, None, :2] + ahead)
    surface, underside, bottom = (
        _rounded(feet.sole.position[:, 2:] - height, radar_noise * RANGE_RESOLUTION)
        for height in (seen.depth, 0.0, -seen.hollow)
    )
    position = feet.sole.position[:, :2] + POSITION_NOISE * position
    radar = Radar(
        spot=position[:, None] + ahead,
        depth=underside - surface,
        hollow=bottom - underside,
        density=seen.density + DENSITY_NOISE * density,
        crust=seen.crust * (1 + CRUST_ECHO_SPECKLE * speckle) + CRUST_ECHO_NOISE * crust,
        ice=seen.icy + ICE_ECHO_NOISE * ice,
    )
    return Reading(
        force=feet.spike_force + FORCE_NOISE * force,
        penetration=feet.penetration + PENETRATION_NOISE * penetration,
        velocity=feet.sole.velocity[:, :2] + VELOCITY_NOISE * velocity,
        position=position,
        radar=radar,
        received=noise.unit(drop_seed) >= DROPOUT,
    )


def _rounded(distance: jax.Array, resolution: float) -> jax.Array:
    return resolution * jnp.round(distance / resolution) if resolution else distance
