"""The instrumented crampon: where the true state becomes noisy measurements. Arrays are (foot, ...)."""

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl import noise
from snow_rl.config.training import Sensors
from snow_rl.robot.body import BODY_WEIGHT
from snow_rl.sensing.readings import BEAMS, SPIKES, Crampon, Reading, along_world, placed
from snow_rl.snow.contact import Feet
from snow_rl.snow.terrain import Ground
from snow_rl.vectors import direction

FORCE_NOISE = 1.2
PENETRATION_NOISE = 0.35e-3
RANGE_RESOLUTION, RADAR_RANGE = 0.04, 2.0
DROPOUT = 0.003
VELOCITY_NOISE = 0.03  # from the IMU
POSITION_NOISE = 0.005
# The radar scans: each sample, it takes one spot in each of these bands ahead of the sole's centre.
RADAR_BANDS = np.array([[0.1, 0], [0.3, 0], [0.5, 0], [0.7, 0]], np.float32)
RADAR_SCAN = np.array([0.1, 0.12], np.float32)  # half a band's length and width
DENSITY_NOISE = 30.0
CRUST_ECHO_NOISE, CRUST_ECHO_SPECKLE = 0.1 * BODY_WEIGHT, 0.2
ICE_ECHO_NOISE = 0.4
NOMINAL = Sensors()


def measure(seed: jax.Array, feet: Feet, ground: Ground, sensors: Sensors = NOMINAL) -> Crampon:
    count, radar_noise = len(feet.penetration), sensors.noise * sensors.radar_noise
    sizes = [SPIKES, SPIKES, 2, BEAMS, BEAMS, BEAMS, BEAMS]
    *seeds, scan_seed, drop_seed = jnp.unstack(noise.streams(noise.streams(seed, len(sizes) + 2), count))
    errors = [noise.normal(each, size) for each, size in zip(seeds, sizes, strict=True)]
    force, penetration, velocity = (sensors.noise * draws for draws in errors[:3])
    density, crust, speckle, ice = (radar_noise * draws for draws in errors[3:])

    toe = _toe(feet)
    spot = noise.uniform(scan_seed, 2 * BEAMS).reshape(count, BEAMS, 2) * RADAR_SCAN + RADAR_BANDS
    seen = ground.column(feet.sole.position[:, None, :2] + along_world(spot, toe[:, None]))
    surface, underside, bottom = (
        _rounded(jnp.minimum(feet.sole.position[:, 2:] - height, RADAR_RANGE), radar_noise * RANGE_RESOLUTION)
        for height in (seen.depth, -seen.span, -seen.span - seen.hollow)
    )
    turned_back = toe * np.array([1, -1], np.float32)
    return Crampon(
        force=feet.spike_force + FORCE_NOISE * force,
        penetration=feet.penetration + PENETRATION_NOISE * penetration,
        velocity=along_world(feet.sole.velocity[:, :2], turned_back) + VELOCITY_NOISE * velocity,
        spot=spot,
        depth=underside - surface,
        hollow=bottom - underside,
        density=seen.density + DENSITY_NOISE * density,
        crust=seen.crust * (1 + CRUST_ECHO_SPECKLE * speckle) + CRUST_ECHO_NOISE * crust,
        ice=seen.icy + ICE_ECHO_NOISE * ice,
    ).kept(noise.unit(drop_seed) >= DROPOUT, jnp.nan)


def placed_ideally(seed: jax.Array, crampon: Crampon, feet: Feet, sensors: Sensors = NOMINAL) -> Reading:
    """The ideal robot knows where its soles are, with no drift."""
    error = sensors.noise * POSITION_NOISE * noise.normal(noise.streams(seed, len(feet.penetration)), 2)
    return placed(crampon, feet.sole.position[:, :2] + error, _toe(feet))


def _toe(feet: Feet) -> jax.Array:
    return direction(feet.sole.rotation[:, :2, 0])


def _rounded(distance: jax.Array, resolution: float) -> jax.Array:
    return resolution * jnp.round(distance / resolution) if resolution else distance
