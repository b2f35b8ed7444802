"""Playground's randomisation of the body, for any model of the G1."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from snow_rl import noise
from snow_rl.robot import body

FLOOR_FRICTIONS = 0.4, 1.0
JOINT_FRICTIONS, ARMATURES, MASSES = (0.5, 2.0), (1.0, 1.05), (0.9, 1.1)  # times the model's
TORSO_LOADS = -1.0, 1.0  # kg
JOINT_ZEROS = -0.05, 0.05  # rad


def random_dynamics(model: mujoco.MjModel, seed: jax.Array) -> dict[str, jax.Array]:
    """One robot's own values of the model's fields."""
    floor, friction, armature, mass, load, zeros = noise.streams(seed, 6)

    def draw(seed: jax.Array, bounds: tuple[float, float], count: int) -> jax.Array:
        return noise.between(bounds, noise.unit(noise.streams(seed, count)))

    masses = model.body_mass * draw(mass, MASSES, model.nbody)
    return {
        "pair_friction": jnp.where(_sliding_of_soles(model), draw(floor, FLOOR_FRICTIONS, 1), model.pair_friction),
        "dof_frictionloss": jnp.asarray(model.dof_frictionloss).at[6:].mul(draw(friction, JOINT_FRICTIONS, model.nu)),
        "dof_armature": jnp.asarray(model.dof_armature).at[6:].mul(draw(armature, ARMATURES, model.nu)),
        "body_mass": masses.at[model.body(body.TORSO).id].add(draw(load, TORSO_LOADS, 1)[0]),
        "qpos0": jnp.asarray(model.qpos0).at[7:].add(draw(zeros, JOINT_ZEROS, model.nu)),
    }


def _sliding_of_soles(model: mujoco.MjModel) -> np.ndarray:
    """Where in `pair_friction` it is. Only the ground is a plane, and only the soles meet it."""
    is_plane = model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE.value
    meets_ground = is_plane[model.pair_geom1] | is_plane[model.pair_geom2]
    return np.outer(meets_ground, np.arange(model.pair_friction.shape[1]) < 2)
