"""The snow at a point, and how it takes a load."""

import jax
import jax.numpy as jnp
from flax import struct

from snow_rl.robot import body
from snow_rl.snow import constants as c
from snow_rl.snow.layers import Layers

BARE_BELOW = 1e-3


class Column(struct.PyTreeNode):
    """Undisturbed snow at one or more points. Where it is `layered`, the layers' law takes the place of Bekker's."""

    depth: jax.Array
    density: jax.Array
    modulus: jax.Array  # kc/b + kφ for a sole, in Pa/mⁿ
    exponent: jax.Array
    cohesion: jax.Array
    tan_phi: jax.Array
    crust: jax.Array  # breaking load in N, or 0
    hollow: jax.Array  # depth of the cavity under the snow, or 0
    icy: jax.Array
    bridge: jax.Array  # the breaking load of what carries the snow over that cavity, or 0
    span: jax.Array  # its thickness
    layered: jax.Array
    layers: Layers

    @property
    def drop(self) -> jax.Array:
        """The hollow, unless it is bridged."""
        return jnp.where(self.bridge > 0, 0.0, self.hollow)

    @property
    def travel(self) -> jax.Array:
        """Sinkage from the surface to the firm layer."""
        compaction_limit = self.depth * jnp.maximum(1 - self.density / c.COMPACTED_DENSITY, 0)
        uniform = jnp.minimum(compaction_limit, self._bekker_sinkage(c.FIRM_PRESSURE))
        return jnp.where(self.layered, self.layers.travel, uniform) + self.drop

    @property
    def standing_sinkage(self) -> jax.Array:
        """Where a foot that carries the whole robot comes to rest, if a crust that is no layer holds."""
        return jnp.where((self.crust > 0) & ~self.layered, 0.0, self.sinkage(body.BODY_WEIGHT / body.SOLE_AREA))

    @property
    def bearing(self) -> jax.Array:
        """The load in N at which a sole breaks the crust or the bridge, or else passes the safe sinkage."""
        peak = jnp.where(self.layered, self.layers.peak_pressure(c.SAFE_SINKAGE), self._bekker(c.SAFE_SINKAGE))
        soft = jnp.minimum(body.SOLE_AREA * jnp.where(self.drop > 0, 0.0, peak), body.BEARING_CAP)
        snow = jnp.where(self.travel > c.SAFE_SINKAGE, soft, body.BEARING_CAP)
        snow = jnp.where((self.crust > 0) & ~self.layered, self.crust, snow)
        return jnp.where(self.bridge > 0, jnp.minimum(snow, self.bridge), snow)

    def sinkage(self, pressure: float) -> jax.Array:
        """Where a foot that presses so hard comes to rest, once it is through any crust."""
        uniform = jnp.minimum(self.travel, self._bekker_sinkage(pressure))
        return jnp.where(self.drop > 0, self.travel, jnp.where(self.layered, self.layers.sinkage(pressure), uniform))

    def pressure(self, sinkage: jax.Array) -> jax.Array:
        """Nothing holds up the snow over an open hollow."""
        soft = jnp.where(self.layered, self.layers.pressure(sinkage), self._bekker(sinkage))
        return jnp.where(self.drop > 0, 0.0, soft)

    def passive_pressure(self, submerged: jax.Array) -> jax.Array:
        """Rankine's resistance of a wall of snow, this far below its top."""
        root_kp = self.tan_phi + jnp.sqrt(1 + self.tan_phi**2)
        return 2 * self.cohesion * root_kp + root_kp**2 * self.density * body.GRAVITY * submerged

    def friction(self, floor: jax.Array | float = c.FLOOR_FRICTION) -> jax.Array:
        return jnp.where(self.icy, c.ICE_FRICTION, jnp.where(self.depth < BARE_BELOW, floor, self.tan_phi))

    def _bekker(self, sinkage: jax.Array | float) -> jax.Array:
        return self.modulus * jnp.maximum(sinkage, 0) ** self.exponent

    def _bekker_sinkage(self, pressure: float) -> jax.Array:
        return (pressure / self.modulus) ** (1 / self.exponent)
