"""Playground's MuJoCo model of the G1. Importing Playground takes seconds, and this needs only its files."""

import importlib.metadata
from pathlib import Path

import mujoco
import numpy as np

from snow_rl.config.training import Simulation
from snow_rl.robot import body, motors

SCENE = "mujoco_playground/_src/locomotion/g1/xmls/scene_mjx_feetonly_flat_terrain.xml"


def scene_path() -> Path:
    return Path(str(importlib.metadata.distribution("playground").locate_file(SCENE)))


def g1_spec(meshes: Path | None = None) -> mujoco.MjSpec:
    """The stock scene. Its meshes have no mass or contact and need a download, so it has them only from a folder."""
    spec = mujoco.MjSpec.from_file(str(scene_path()))
    if meshes:
        for mesh in spec.meshes:
            mesh.file = str(meshes.resolve() / Path(mesh.file).name)
    else:
        for element in [geom for geom in spec.geoms if geom.type == mujoco.mjtGeom.mjGEOM_MESH] + spec.meshes:
            spec.delete(element)
    return spec


def g1_model(settings: Simulation, spec: mujoco.MjSpec | None = None, still_arms: bool = False) -> mujoco.MjModel:
    """With `still_arms`, the upper limbs are part of the torso, and the model has only the joints before theirs."""
    spec = spec or g1_spec()
    for element in [*spec.cameras, *spec.lights]:  # MuJoCo would aim them at every step
        spec.delete(element)
    if still_arms:
        _weld_upper_limbs(spec)
    model = spec.compile()
    model.opt.timestep = settings.timestep
    model.opt.iterations = settings.solver_iterations
    model.opt.ls_iterations = max(model.opt.ls_iterations, settings.solver_iterations)
    model.dof_frictionloss *= settings.joint_friction
    _keep_stable(model, 1 + motors.GAIN_SPREAD * settings.is_real)
    if settings.is_real:
        motors.remove_caps(model)
    return model


def _weld_upper_limbs(spec: mujoco.MjSpec) -> None:
    for key in spec.keys:
        spec.delete(key)
    for index in body.UPPER_LIMBS:
        joint, turn = spec.joint(body.JOINTS[index]), np.zeros(4)
        mujoco.mju_axisAngle2Quat(turn, joint.axis, body.STANDING_POSE[index])
        mujoco.mju_mulQuat(joint.parent.quat, joint.parent.quat.copy(), turn)
        spec.delete(spec.actuator(joint.name))
        spec.delete(joint)
    spec.compiler.fusestatic = True


def _keep_stable(model: mujoco.MjModel, gain: float) -> None:
    """Give light joints the inertia that their explicit springs and dampers need. At 2 ms they all have it."""
    step, joints = model.opt.timestep, slice(6, None)
    least = step * model.dof_damping[joints] / 2 + step**2 * model.actuator_gainprm[:, 0] / 4
    model.dof_armature[joints] = np.maximum(model.dof_armature[joints], gain * least)
