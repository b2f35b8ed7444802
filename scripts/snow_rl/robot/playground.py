"""Playground's G1 joystick task, opened up. Every use of Playground's private names is in this file."""

from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from ml_collections import ConfigDict
from mujoco import mjx
from mujoco_playground._src import mjx_env
from mujoco_playground._src.locomotion.g1 import g1_constants, joystick, randomize

from snow_rl.config.training import Simulation
from snow_rl.physics import Data
from snow_rl.robot.body import SIDES
from snow_rl.robot.heading import heading, leftward
from snow_rl.robot.step import FeetRecord, RobotRecord

RANDOMISED_FIELDS = ("pair_friction", "dof_frictionloss", "dof_armature", "body_mass", "qpos0")


def g1_spec(meshes: Path | None = None) -> mujoco.MjSpec:
    """The stock scene. Its meshes have no mass or contact and need a download, so it has them only from a folder."""
    spec = mujoco.MjSpec.from_file(str(g1_constants.FEET_ONLY_FLAT_TERRAIN_XML))
    if meshes:
        for mesh in spec.meshes:
            mesh.file = str(meshes.resolve() / Path(mesh.file).name)
    else:
        for element in [geom for geom in spec.geoms if geom.type == mujoco.mjtGeom.mjGEOM_MESH] + spec.meshes:
            spec.delete(element)
    return spec


def _keep_stable(model: mujoco.MjModel) -> None:
    """Give light joints the inertia that their explicit springs and dampers need. At 2 ms they all have it."""
    step, joints = model.opt.timestep, slice(6, None)
    least = step * model.dof_damping[joints] / 2 + step**2 * model.actuator_gainprm[:, 0] / 4
    model.dof_armature[joints] = np.maximum(model.dof_armature[joints], least)


class Joystick(joystick.Joystick):
    """With default settings, its inherited `reset` and `step` are the stock task on MJX."""

    def __init__(self, settings: Simulation, spec: mujoco.MjSpec | None = None) -> None:
        config = joystick.default_config()
        config.impl, config.sim_dt = "jax", settings.timestep
        config.push_config.enable = settings.push_interval is not None
        if settings.push_interval:
            config.push_config.interval_range = [settings.push_interval, 2 * settings.push_interval]
        # The parent's constructor loads the meshes, so do its work here.
        mjx_env.MjxEnv.__init__(self, config)
        model = (spec or g1_spec()).compile()
        model.opt.timestep = settings.timestep
        model.opt.iterations = settings.solver_iterations
        model.opt.ls_iterations = max(model.opt.ls_iterations, settings.solver_iterations)
        _keep_stable(model)
        model.dof_frictionloss *= settings.joint_friction
        self._mj_model, self._mjx_model = model, mjx.put_model(model, impl="jax")
        self._post_init()

    @property
    def config(self) -> ConfigDict:
        return self._config

    @property
    def standing_pose(self) -> jax.Array:
        return self._init_q

    @property
    def foot_sites(self) -> Any:
        return self._feet_site_id

    def feet_on_floor(self, data: Data) -> jax.Array:
        return data.sensordata[self.mj_model.sensor_adr[self._feet_floor_found_sensor]] > 0

    def observe(self, data: Data, info: dict[str, Any], contact: jax.Array) -> dict[str, jax.Array]:
        """Advances info["rng"] in place."""
        return self._get_obs(data, info, contact)

    def has_fallen(self, data: Data) -> jax.Array:
        return self._get_termination(data)

    def record_robot(self, data: Data) -> RobotRecord:
        angles, forward = data.qpos[7:], heading(data)
        hand_sensors = [self._left_hand_left_thigh_found_sensor, self._right_hand_right_thigh_found_sensor]
        return RobotRecord(
            height=data.qpos[2],
            ground_velocity=jnp.stack([forward, leftward(forward)]) @ data.qvel[:2],
            velocity=self.get_local_linvel(data, "pelvis"),
            gyro=self.get_gyro(data, "pelvis"),
            world_velocity=self.get_global_linvel(data, "pelvis"),
            world_spin=self.get_global_angvel(data, "pelvis"),
            torso_axis=self.get_gravity(data, "torso"),
            torso_world_velocity=self.get_global_linvel(data, "torso"),
            torso_world_spin=self.get_global_angvel(data, "torso"),
            joint_offset=angles - self.standing_pose[7:],
            joint_overreach=jnp.abs(angles - jnp.clip(angles, self._soft_lowers, self._soft_uppers)),
            joint_velocity=data.qvel[6:],
            joint_acceleration=data.qacc[6:],
            spring_torque=data.actuator_force,
            hand_on_thigh=data.sensordata[self.mj_model.sensor_adr[hand_sensors]] > 0,
        )

    def record_feet(self, data: Data, info: dict[str, Any], contact: jax.Array, landed: jax.Array) -> FeetRecord:
        positions = data.site_xpos[self.foot_sites]
        ankle_forces = [mjx_env.get_sensor_data(self.mj_model, data, f"{side}_foot_force") for side in SIDES]
        return FeetRecord(
            height=positions[:, 2],
            velocity=data.sensordata[self._foot_linvel_sensor_adr],
            gap=(positions[0, :2] - positions[1, :2]) @ leftward(heading(data)),
            contact=contact,
            landed=landed,
            air_time=info["feet_air_time"],
            swing_peak=info["swing_peak"],
            slip=jnp.full(len(SIDES), jnp.linalg.norm(self.get_global_linvel(data, "pelvis")[:2])),
            ankle_load=jnp.abs(jnp.stack(ankle_forces)[:, 2]),
        )

    def random_dynamics(self, key: jax.Array) -> dict[str, jax.Array]:
        model, _ = randomize.domain_randomize(self.mjx_model, key[None])
        fields = {name: jnp.asarray(getattr(model, name))[0] for name in RANDOMISED_FIELDS}
        # Playground takes the first two contact pairs for the soles', but MuJoCo sorts pairs by body.
        drawn = fields["pair_friction"][0, 0]
        return fields | {"pair_friction": self.mjx_model.pair_friction.at[self._sole_pairs(), :2].set(drawn)}

    def _sole_pairs(self) -> np.ndarray:
        """Only the ground is a plane, and only the soles meet it."""
        is_plane = self.mj_model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE.value
        return np.flatnonzero(is_plane[self.mj_model.pair_geom1] | is_plane[self.mj_model.pair_geom2])
