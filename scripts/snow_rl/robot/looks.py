"""The G1's looks."""

from pathlib import Path

import mujoco
import numpy as np

from snow_rl.robot.model import g1_spec

Geom = mujoco.mjtGeom
LIMB, TRUNK = [0.25, 0.27, 0.3, 1], [0.62, 0.64, 0.68, 1]
RADII = {"hip": 0.05, "knee": 0.04, "pelvis": 0.055, "waist": 0.055, "torso": 0.04}
THINNEST = 0.03


def visible_g1(meshes: Path | None) -> mujoco.MjSpec:
    spec = g1_spec(meshes)
    if not meshes:
        _add_capsules(spec)
    return spec


def _add_capsules(spec: mujoco.MjSpec) -> None:
    def add(body: mujoco.MjsBody, kind: mujoco.mjtGeom, colour: list[float], **shape: object) -> None:
        body.add_geom(type=kind, rgba=colour, contype=0, conaffinity=0, density=0, group=2, **shape)

    for body in spec.bodies[1:]:
        radius = next((radius for part, radius in RADII.items() if part in body.name), THINNEST)
        for child in body.bodies:
            if np.linalg.norm(child.pos) > 1e-3:
                add(body, Geom.mjGEOM_CAPSULE, LIMB, fromto=[0, 0, 0, *child.pos], size=[radius, 0, 0])
        if body.name.endswith("wrist_yaw_link"):
            add(body, Geom.mjGEOM_CAPSULE, TRUNK, fromto=[0.04, 0, 0, 0.1, 0, 0], size=[THINNEST, 0, 0])
    add(spec.body("torso_link"), Geom.mjGEOM_ELLIPSOID, TRUNK, pos=[0, 0, 0.16], size=[0.085, 0.115, 0.17])
    add(spec.body("torso_link"), Geom.mjGEOM_ELLIPSOID, LIMB, pos=[0.01, 0, 0.4], size=[0.07, 0.065, 0.08])
    for side in ("left", "right"):
        sole, thicker = spec.geom(f"{side}_foot"), np.array([0, 0, 0.01])
        add(sole.parent, Geom.mjGEOM_BOX, LIMB, pos=sole.pos + thicker, size=sole.size + thicker)
