"""What each foot learns by touch: a Kalman filter on the snow's stiffness, and evidence for the map."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from snow_rl.config.training import CONTROL_PERIOD
from snow_rl.robot import body
from snow_rl.sensing.belief import NOMINAL_EXPONENT, Belief, Evidence, Properties
from snow_rl.sensing.readings import Reading
from snow_rl.snow import constants as c

PRIOR_LOG_MODULUS, PRIOR_LOG_MODULUS_STD = 12.5, 0.4
LOG_MODULUS_DRIFT, LOG_MODULUS_NOISE = 0.02, 0.15  # a control step
NOMINAL_FRICTION, NOMINAL_COHESION = 0.36, 1e3
LOADED = 0.3 * body.BODY_WEIGHT
AT_REST = 0.05  # m/s of sinkage
SUNK = 0.03
SLIDING = 0.3  # m/s
TRUSTED, MOST_TRUST = 2, 4  # so a crampon counts from its second sample, and until it has missed three
TOUCH_STD = np.array(Properties(depth=np.inf, travel=0.005, crust=0.03 * body.BODY_WEIGHT, ice=2.0), np.float32)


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
    trust: jax.Array  # one more for each sample that arrives, and one less for each that does not

    @classmethod
    def start(cls) -> Touch:
        zero = jnp.zeros(len(body.SIDES))
        return cls(
            position=jnp.zeros((len(body.SIDES), 2)),
            load=zero,
            sinkage=zero,
            deepest=zero,
            sinkage_rate=zero,
            speed=zero,
            log_modulus=zero + PRIOR_LOG_MODULUS,
            log_modulus_variance=zero + PRIOR_LOG_MODULUS_STD**2,
            trust=zero,
        )

    @property
    def is_trusted(self) -> jax.Array:
        return self.trust >= TRUSTED

    @property
    def p_sliding(self) -> jax.Array:
        return (self.load > LOADED) * jax.nn.sigmoid((self.speed - SLIDING) / 0.05)


def update(touch: Touch, reading: Reading, under: Belief) -> Touch:
    load, sinkage = reading.force.sum(axis=1), reading.penetration.mean(axis=1)
    rate = jnp.where(touch.trust > 0, sinkage - touch.sinkage, 0.0) / CONTROL_PERIOD

    # Bekker's law shows only while a sole presses into fresh snow, short of the firm layer.
    pressed = body.SOLE_AREA * (jnp.maximum(reading.penetration, 1e-3) ** NOMINAL_EXPONENT).mean(axis=1)
    surprise = jnp.log(jnp.maximum(load, 1.0) / pressed) - touch.log_modulus
    variance = jnp.minimum(touch.log_modulus_variance + LOG_MODULUS_DRIFT**2, PRIOR_LOG_MODULUS_STD**2)
    spread = variance + LOG_MODULUS_NOISE**2
    lowest_corner = sinkage + 2 * (reading.penetration.max(axis=1) - sinkage)
    yielding = (reading.penetration.min(axis=1) > SUNK) & (rate > 4 * AT_REST) & (lowest_corner < under.travel - 0.02)
    gain = jnp.where(yielding & (surprise**2 < 4 * spread), variance / spread, 0.0)

    latest = Touch(
        position=reading.position,
        load=load,
        sinkage=sinkage,
        deepest=reading.penetration.max(axis=1),
        sinkage_rate=rate,
        speed=jnp.linalg.norm(reading.velocity, axis=1),
        log_modulus=touch.log_modulus + gain * surprise,
        log_modulus_variance=(1 - gain) * variance,
        trust=jnp.minimum(touch.trust + 1, MOST_TRUST),
    )
    kept = touch.replace(trust=jnp.maximum(touch.trust - 1, 0))
    return jax.tree.map(lambda new, old: jax.vmap(jnp.where)(reading.received, new, old), latest, kept)


def touch_evidence(touch: Touch, under: Belief) -> Evidence:
    soft_load = body.SOLE_AREA * jnp.exp(touch.log_modulus) * jnp.maximum(touch.sinkage, 0) ** NOMINAL_EXPONENT
    resting = (touch.load > LOADED) & (jnp.abs(touch.sinkage_rate) < AT_REST)
    sunk = touch.sinkage > SUNK
    on_crust = (under.p_crust > 0.5) & ~sunk
    on_firm_layer = resting & ~on_crust & (touch.load > 1.3 * soft_load)
    crust_is_stronger = on_crust & resting & (touch.load > under.mean.crust)
    value = Properties(depth=0.0, travel=touch.deepest, crust=jnp.where(sunk, 0.0, touch.load), ice=1.0)
    is_known = Properties(
        depth=False,
        travel=on_firm_layer | (sunk & (touch.sinkage > under.travel)),
        crust=sunk | crust_is_stronger,
        ice=touch.p_sliding > 0.5,
    )
    return Evidence(touch.position, value.stacked(), jnp.where(is_known.stacked(), TOUCH_STD**-2, 0.0))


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
        "shear_capacity": in_snow * (1 - p_ice) * NOMINAL_COHESION * body.SOLE_AREA + friction * touch.load,
        "friction": friction,
        "sinkage": touch.sinkage,
        "sinkage_rate": touch.sinkage_rate,
        "load": touch.load,
        "compaction": jnp.clip(touch.sinkage / (under.travel + 0.005), 0, 1),
        "p_fracture": bearing.p_gives_way,
        "p_slip": 1 - (1 - p_ice) * (1 - touch.p_sliding),
    }
