"""The robot's velocity and its soles' places, which the G1 does not report.

A Kalman filter integrates the accelerometer, and corrects it by where the encoders put the soles. That says something
only of a sole whose own motion is known. Without a crampon, the lower one is taken to stand still. A crampon tells
which soles carry load, and how fast those slide and sink. The world's three axes share one covariance.
"""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from snow_rl.config.training import CONTROL_PERIOD
from snow_rl.robot import body, kinematics
from snow_rl.sensing.readings import Body, Crampon, Reading, placed
from snow_rl.vectors import direction, total

# Standard deviations, fitted to simulated walks.
ACCELERATION_STD = 3.0  # m/s²; one sample a step misses most of an impact
KINEMATICS_STD = 0.025  # m
STANDING_STD, SWINGING_STD = 0.12, 6.0  # m/s, of a sole that is taken to stand, and of one that is not
FELT_STD = 0.03  # m/s, of a sole whose motion the crampon measures
LIFTED, LIFTED_SPREAD = 0.025, 0.01  # m above the other sole
LOADED = 10.0  # N
START_STDS = 0.3, 10.0, 10.0

VELOCITY, SOLES = 0, slice(1, 3)  # rows of the state
TRANSITION = np.array([[1, 0, 0], [-CONTROL_PERIOD, 1, 0], [-CONTROL_PERIOD, 0, 1]], np.float32)
UP = np.array([0, 0, 1], np.float32)


class Odometry(struct.PyTreeNode):
    """Along the axes of the IMU's world."""

    state: jax.Array  # (row, axis): the IMU's velocity, then each sole's place from it
    covariance: jax.Array  # (row, row)
    position: jax.Array  # (2,) horizontal, from where the filter started
    sinkage: jax.Array  # (2,) in the last reading, or NaN

    @classmethod
    def start(cls) -> Odometry:
        return cls(jnp.zeros((3, 3)), jnp.diag(jnp.square(jnp.array(START_STDS))), jnp.zeros(2), jnp.full(2, jnp.nan))

    @property
    def velocity(self) -> jax.Array:
        return self.state[VELOCITY]


def update(odometry: Odometry, sensed: Body, crampon: Crampon, is_trusted: bool = True) -> tuple[Odometry, Reading]:
    """Also returns the crampon's reading, placed where the soles are now believed to be."""
    soles, toes = kinematics.soles(sensed.quaternion, sensed.joint_position)
    reading = placed(crampon, jnp.zeros((2, 2)), direction(toes[:, :2]))
    is_felt = reading.received & is_trusted
    sinkage = jnp.where(is_felt, total(reading.penetration) / 4, jnp.nan)
    rising = jnp.nan_to_num(odometry.sinkage - sinkage) / CONTROL_PERIOD
    is_loaded = is_felt & (total(reading.force) > LOADED)
    sole_velocity = jnp.where(is_loaded[:, None], jnp.column_stack([reading.velocity, rising]), 0.0)
    sole_std = jnp.where(is_felt, jnp.where(is_loaded, FELT_STD, SWINGING_STD), _unfelt_std(soles, toes))

    acceleration = kinematics.rotated(sensed.quaternion, sensed.acceleration) - body.GRAVITY * UP
    rates, stds = jnp.vstack([acceleration, sole_velocity]), jnp.hstack([ACCELERATION_STD, sole_std])
    state = jnp.dot(TRANSITION, odometry.state) + CONTROL_PERIOD * rates
    covariance = TRANSITION @ odometry.covariance @ TRANSITION.T + jnp.diag(jnp.square(CONTROL_PERIOD * stds))
    for row, sole in enumerate(soles, start=SOLES.start):
        gain = covariance[:, row, None] / (covariance[row, row] + KINEMATICS_STD**2)
        state, covariance = state + gain * (sole - state[row]), covariance - gain * covariance[row]

    position = odometry.position + CONTROL_PERIOD * state[VELOCITY, :2]
    places = position + state[SOLES, :2]
    reading = reading.replace(position=places, radar=reading.radar.replace(spot=reading.radar.spot + places[:, None]))
    return Odometry(state, covariance, position, sinkage), reading


def _unfelt_std(soles: jax.Array, toes: jax.Array) -> jax.Array:
    lowest = soles[:, 2] - body.SOLE_LENGTH / 2 * jnp.abs(toes[:, 2])
    swinging = jax.nn.sigmoid((lowest - lowest[::-1] - LIFTED) / LIFTED_SPREAD)
    return STANDING_STD + (SWINGING_STD - STANDING_STD) * swinging
