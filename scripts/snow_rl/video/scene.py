"""The robot on a height field of snow, which its footprints press down."""

from collections.abc import Iterator
from pathlib import Path

import jax
import mujoco
import numpy as np
from scipy.ndimage import uniform_filter

from snow_rl.robot.looks import visible_g1
from snow_rl.snow.grid import CELL
from snow_rl.snow.terrain import HOLLOW_DEPTHS, Ground
from snow_rl.video.walks import Walk

WIDTH, HEIGHT = 480, 400
MARGIN = 60  # cells of snow around the path
LOWEST, RELIEF = -HOLLOW_DEPTHS[1], 2.5  # m; the height field spans the deepest hollow and the deepest snow
SNOW, PACKED, ICE, SOIL = np.array([[250, 251, 255], [120, 150, 200], [150, 205, 235], [170, 160, 150]])
PACKED_AT = 0.07


def frames(walk: Walk, ground: Ground, meshes: Path | None, every: int) -> Iterator[np.ndarray]:
    """An image every few steps of the walk, and one of its last."""
    low, high = walk.cells.min(axis=(0, 1)) - MARGIN, walk.cells.max(axis=(0, 1)) + MARGIN
    xy = CELL * (np.stack(np.meshgrid(*map(np.arange, low, high)), axis=-1) + 0.5)
    column = jax.device_get(jax.jit(Ground.column)(ground, xy))
    colour = np.where(column.depth[..., None] > 0, SNOW, np.where(column.icy[..., None], ICE, SOIL))
    model = _model(xy, meshes)
    data, pressed = mujoco.MjData(model), np.zeros_like(column.depth)
    texture = model.tex_data[model.texture("snow").adr[0] :][: colour.size]
    camera, view = _camera(walk), mujoco.MjrRect(0, 0, WIDTH, HEIGHT)

    opengl = mujoco.GLContext(WIDTH, HEIGHT)
    opengl.make_current()
    context, scene = mujoco.MjrContext(model, 100), mujoco.MjvScene(model, 500)
    mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
    try:
        for step, (qpos, cells, depths) in enumerate(zip(walk.qpos, walk.cells - low, walk.pressed, strict=True)):
            np.maximum.at(pressed, (cells[:, 1], cells[:, 0]), depths)
            camera.lookat[:2] += 0.1 * (qpos[:2] - camera.lookat[:2])
            if step % every and step < len(walk.qpos) - 1:
                continue
            model.hfield_data[:] = ((column.depth - pressed - LOWEST) / RELIEF).ravel()
            tint = np.minimum(uniform_filter(pressed) / PACKED_AT, 1)  # blurred, so that it reaches a footprint's rim
            texture[:] = (colour + tint[..., None] * (PACKED - colour))[::-1].ravel()
            mujoco.mjr_uploadHField(model, context, 0)
            mujoco.mjr_uploadTexture(model, context, model.texture("snow").id)
            data.qpos = qpos
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            mujoco.mj_camlight(model, data)
            mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, camera, mujoco.mjtCatBit.mjCAT_ALL, scene)
            mujoco.mjr_render(view, scene, context)
            image = np.empty((HEIGHT, WIDTH, 3), np.uint8)
            mujoco.mjr_readPixels(image, None, view, context)
            yield image[::-1]
    finally:
        context.free()
        opengl.free()


def _model(xy: np.ndarray, meshes: Path | None) -> mujoco.MjModel:
    spec, (rows, columns) = visible_g1(meshes), xy.shape[:2]
    spec.geom("floor").group = 5
    size = [*(xy[-1, -1] - xy[0, 0]) / 2, RELIEF, 0.01]
    spec.add_hfield(name="snow", nrow=rows, ncol=columns, size=size, userdata=np.zeros(rows * columns))
    flat = {"type": mujoco.mjtTexture.mjTEXTURE_2D, "builtin": mujoco.mjtBuiltin.mjBUILTIN_FLAT}
    spec.add_texture(name="snow", width=columns, height=rows, **flat)
    spec.add_material(name="snow", specular=0).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "snow"
    place = {"pos": [*xy.mean(axis=(0, 1)), LOWEST], "contype": 0, "conaffinity": 0}
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname="snow", material="snow", **place)
    for light in spec.lights:
        spec.delete(light)
    sun = {"type": mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, "castshadow": False}  # shadows would triple the time
    spec.worldbody.add_light(dir=[0.6, 0.4, -0.7], diffuse=[0.6] * 3, specular=[0.1] * 3, **sun)
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = [0.4] * 3, [0.25] * 3
    spec.visual.quality.offsamples = 0
    return spec.compile()


def _camera(walk: Walk) -> mujoco.MjvCamera:
    """From the side and a little ahead, so that the trail shows."""
    camera, start = mujoco.MjvCamera(), walk.qpos[0]
    camera.lookat, camera.distance, camera.elevation = start[:3] - [0, 0, 0.25], 2.5, -27
    camera.azimuth = np.degrees(2 * np.arctan2(start[6], start[3])) + 115
    return camera
