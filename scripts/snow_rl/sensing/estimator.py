"""What each foot learns by touch: a Kalman filter on the snow's stiffness, and evidence for the map."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from snow_rl.config.training import CONTROL_PERIOD
from snow_rl.sensing.belief import NO_EVIDENCE, NOMINAL_EXPONENT, PRIOR_STD, Belief, Evidence
from snow_rl.sensing.crampon import Reading
from snow_rl.snow import constants as c

PRIOR_LOG_MODULUS, PRIOR_LOG_MODULUS_STD = 12.5, 0.4
LOG_MODULUS_DRIFT, LOG_MODULUS_NOISE = 0.02, 0.15  # a control step
NOMINAL_FRICTION, NOMINAL_COHESION = 0.36, 1e3
LOADED = 0.3 * c.BODY_WEIGHT
AT_REST = 0.05  # m/s of sinkage
SUNK = 0.03
SLIDING = 0.3  # m/s
TOUCH_STD = np.array([np.inf, 0.005, 0.03 * c.BODY_WEIGHT, 2.0], np.float32)


class Touch(struct.PyTreeNode):
    """The filter's state. Through a dropped sample it keeps its last values."""

    position: jax.Array
    load: jax.Array
    sinkage: jax.Array
    deepest: jax.Array  # of the four spikes; a tilted sole meets the firm layer there
    sinkage_rate: jax.Array
    speed: jax.Array
    log_modulus: jax.Array
    log_modulus_variance: jax.Array

    @classmethod
    def first(cls, reading: Reading) -> "Touch":
        zero = jnp.zeros(len(reading.received))
        prior = zero + PRIOR_LOG_MODULUS, zero + PRIOR_LOG_MODULUS_STD**2
        return cls(reading.position, zero, reading.penetration.mean(axis=1), zero, zero, zero, *prior)

    @property
    def p_sliding(self) -> jax.Array:
        return (self.load > LOADED) * jax.nn.sigmoid((self.speed - SLIDING) / 0.05)


def update(touch: Touch, reading: Reading, under: Belief) -> Touch:
    load, sinkage = reading.force.sum(axis=1), reading.penetration.mean(axis=1)
    rate = (sinkage - touch.sinkage) / CONTROL_PERIOD

    # Bekker's law shows only while a sole presses into fresh snow, short of the firm layer.
    pressed = c.SOLE_AREA * (jnp.maximum(reading.penetration, 1e-3) ** NOMINAL_EXPONENT).mean(axis=1)
    surprise = jnp.log(jnp.maximum(load, 1.0) / pressed) - touch.log_modulus
    variance = jnp.minimum(touch.log_modulus_variance + LOG_MODULUS_DRIFT**2, PRIOR_LOG_MODULUS_STD**2)
    spread = variance + LOG_MODULUS_NOISE**2
    lowest_corner = sinkage + 2 * (reading.penetration.max(axis=1) - sinkage)
    yielding = (reading.penetration.min(axis=1) > SUNK) & (rate > 4 * AT_REST) & (lowest_corner < under.travel - 0.02)
    gain = jnp.where(yielding & (surprise**2 < 4 * spread), variance / spread, 0.0)

    speed = jnp.linalg.norm(reading.velocity, axis=1)
    log_modulus = touch.log_modulus + gain * surprise
    latest = Touch(
        reading.position,
        load,
        sinkage,
        reading.penetration.max(axis=1),
        rate,
        speed,
        log_modulus,
        (1 - gain) * variance,
    )
    return jax.vmap(lambda got, *both: jax.tree.map(lambda a, b: jnp.where(got, a, b), *both))(
        reading.received, latest, touch
    )


def touch_evidence(touch: Touch, under: Belief) -> Evidence:
    soft_load = c.SOLE_AREA * jnp.exp(touch.log_modulus) * jnp.maximum(touch.sinkage, 0) ** NOMINAL_EXPONENT
    resting = (touch.load > LOADED) & (jnp.abs(touch.sinkage_rate) < AT_REST)
    sunk = touch.sinkage > SUNK
    on_crust = (under.p_crust > 0.5) & ~sunk
    on_firm_layer = resting & ~on_crust & (touch.load > 1.3 * soft_load)
    crust_is_stronger = on_crust & resting & (touch.load > under.mean[:, 2])
    never, zero = jnp.zeros_like(sunk), jnp.zeros_like(touch.load)
    value = jnp.stack([zero, touch.deepest, jnp.where(sunk, 0.0, touch.load), zero + 1], axis=1)
    known = jnp.stack(
        [
            never,
            on_firm_layer | (sunk & (touch.sinkage > under.travel)),
            sunk | crust_is_stronger,
            touch.p_sliding > 0.5,
        ],
        axis=1,
    )
    return Evidence(touch.position, value, jnp.where(known, TOUCH_STD**2, NO_EVIDENCE * PRIOR_STD**2))


def estimates(touch: Touch, under: Belief) -> dict[str, jax.Array]:
    bearing = under.bearing(touch.log_modulus, jnp.sqrt(touch.log_modulus_variance))
    in_snow, p_ice = jnp.clip(under.depth / 0.02, 0, 1), under.p_ice
    grip = in_snow * NOMINAL_FRICTION + (1 - in_snow) * c.FLOOR_FRICTION
    friction = p_ice * c.ICE_FRICTION + (1 - p_ice) * grip
    return {
        "depth": under.depth,
        "log_stiffness": touch.log_modulus,
        "bearing": bearing.mean,
        "bearing_sigma": bearing.std,
        "shear_capacity": in_snow * (1 - p_ice) * NOMINAL_COHESION * c.SOLE_AREA + friction * touch.load,
        "friction": friction,
        "sinkage": touch.sinkage,
        "sinkage_rate": touch.sinkage_rate,
        "load": touch.load,
        "compaction": jnp.clip(touch.sinkage / (under.travel + 0.005), 0, 1),
        "p_fracture": bearing.p_gives_way,
        "p_slip": 1 - (1 - p_ice) * (1 - touch.p_sliding),
    }
