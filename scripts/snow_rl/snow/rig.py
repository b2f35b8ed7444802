"""What a MuJoCo model needs in order to meet snow: a plane under each sole, and sensors to read motion from."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from flax import struct

from snow_rl.physics import Data
from snow_rl.robot.body import SHIN_SEGMENT, SOLE_LENGTH, SOLE_WIDTH
from snow_rl.vectors import total

QUADRANTS = np.array([[1, 1, 0], [1, -1, 0], [-1, 1, 0], [-1, -1, 0]], np.float32)
CORNERS = QUADRANTS * np.array([SOLE_LENGTH / 2, SOLE_WIDTH / 2, 0], np.float32)
SPIKES = CORNERS / np.float32(np.sqrt(3))  # Gauss points: exact force and moment under a linear pressure
SHIN_PROBES = np.array([[0, 0, -SHIN_SEGMENT * (index + 1)] for index in range(4)], np.float32)
CONTACTS = 4  # of a box on a plane
MOTION_SENSORS = {"velocity": mujoco.mjtSensor.mjSENS_FRAMELINVEL, "spin": mujoco.mjtSensor.mjSENS_FRAMEANGVEL}


@dataclass(frozen=True)
class Leg:
    sole: str  # a box geom that is paired with the geom "floor"
    shin: str | None = None  # a body whose origin is the knee

    @property
    def plane(self) -> str:
        """The name of its firm layer's body, geom, contact pair and sensor."""
        return f"{self.sole}_firm_layer"


class Motion(struct.PyTreeNode):
    """Frames, one a leg."""

    position: jax.Array
    rotation: jax.Array
    velocity: jax.Array
    spin: jax.Array

    def offsets(self, local: np.ndarray) -> jax.Array:
        """World vectors from each frame's origin to points given as (point, 3) or (leg, point, 3)."""
        return total(self.rotation[:, None] * local[..., None, :])

    def points(self, local: np.ndarray) -> jax.Array:
        return self.position[:, None] + self.offsets(local)

    def velocities(self, local: np.ndarray) -> jax.Array:
        return self.velocity[:, None] + jnp.cross(self.spin[:, None], self.offsets(local))


def fit_for_snow(spec: mujoco.MjSpec, legs: Sequence[Leg]) -> list[str]:
    """Edit `spec` in place, and return the bodies that snow pushes on: the feet, then the shins."""
    for leg in legs:
        sole, plane = spec.geom(leg.sole), leg.plane
        spec.worldbody.add_body(name=plane, mocap=True).add_geom(
            name=plane, type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 0.01], contype=0, conaffinity=0, group=4
        )
        for pair in spec.pairs:
            if (pair.geomname1, pair.geomname2) == (leg.sole, "floor"):
                pair.geomname2, pair.name = plane, plane
        for sensor in spec.sensors:
            if (sensor.objname, sensor.refname) == (leg.sole, "floor"):
                sensor.refname = plane
        wanted = 1 << mujoco.mjtConDataField.mjCONDATA_FORCE.value | 1 << mujoco.mjtConDataField.mjCONDATA_POS.value
        spec.add_sensor(
            name=plane,
            type=mujoco.mjtSensor.mjSENS_CONTACT,
            objtype=mujoco.mjtObj.mjOBJ_GEOM,
            objname=leg.sole,
            reftype=mujoco.mjtObj.mjOBJ_GEOM,
            refname=plane,
            intprm=[wanted, 1, CONTACTS],  # 1 sorts the contacts by distance
        )
        _track(spec, sole.parent, leg.sole, sole.pos - [0, 0, sole.size[2]])
        if leg.shin:
            _track(spec, spec.body(leg.shin), leg.shin, np.zeros(3))
    return [spec.geom(leg.sole).parent.name for leg in legs] + [leg.shin for leg in legs if leg.shin]


def _track(spec: mujoco.MjSpec, body: mujoco.MjsBody, name: str, position: np.ndarray) -> None:
    body.add_site(name=f"{name}_frame", pos=position, group=5)
    for suffix, kind in MOTION_SENSORS.items():
        spec.add_sensor(name=f"{name}_{suffix}", type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=f"{name}_frame")


class Frames:
    """Reads the motion of soles or shins that `fit_for_snow` has prepared."""

    def __init__(self, model: mujoco.MjModel, names: Sequence[str]) -> None:
        self._sites = np.array([model.site(f"{name}_frame").id for name in names])
        self._velocity = sensor_addresses(model, [f"{name}_velocity" for name in names])
        self._spin = sensor_addresses(model, [f"{name}_spin" for name in names])
        self._lag = model.opt.timestep
        self.centre_of_mass = (model.body_ipos[model.site_bodyid] - model.site_pos)[self._sites, None]

    def motion(self, data: Data) -> Motion:
        # Sites lag the state by a substep, which would make the springs that act on them unstable.
        velocity, spin = data.sensordata[self._velocity], data.sensordata[self._spin]
        rotation = data.site_xmat[self._sites]
        rotation += self._lag * jnp.cross(spin[:, :, None], rotation, axis=1)
        return Motion(data.site_xpos[self._sites] + self._lag * velocity, rotation, velocity, spin)


def sensors(model: mujoco.MjModel, legs: Sequence[Leg]) -> list[int]:
    """Those that `fit_for_snow` added."""
    tracked = [name for leg in legs for name in (leg.sole, leg.shin) if name]
    names = [leg.plane for leg in legs] + [f"{name}_{suffix}" for name in tracked for suffix in MOTION_SENSORS]
    return [model.sensor(name).id for name in names]


def sensor_addresses(model: mujoco.MjModel, names: Sequence[str]) -> np.ndarray:
    return np.array([model.sensor(name).adr + np.arange(model.sensor(name).dim[0]) for name in names])
