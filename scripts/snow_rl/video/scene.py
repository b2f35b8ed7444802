"""The robot on a height field of snow, drawn by MuJoCo."""

from pathlib import Path

import mujoco
import numpy as np

from snow_rl.robot.looks import visible_g1
from snow_rl.snow.grid import CELL
from snow_rl.video.surface import LOWEST, TILE, Surface
from snow_rl.video.walker import Walker

WIDTH, HEIGHT = 480, 400
TILES = 9
SIDE = TILES * TILE + 1
RELIEF = 12.0  # m that the height field spans, which is more than the deepest snow
CAMERA_LAG = 5  # frames


class Scene:
    """It needs OpenGL, until it is closed."""

    def __init__(self, meshes: Path | None) -> None:
        self._model = _model(meshes)
        self._data, self._scene = mujoco.MjData(self._model), mujoco.MjvScene(self._model, 500)
        self._opengl = mujoco.GLContext(WIDTH, HEIGHT)
        self._opengl.make_current()
        self._context = mujoco.MjrContext(self._model, 100)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)

    def close(self) -> None:
        self._context.free()
        self._opengl.free()

    def draw(self, walker: Walker, surface: Surface, camera: mujoco.MjvCamera) -> np.ndarray:
        model, data, context, texture = self._model, self._data, self._context, self._model.texture("snow")
        model.hfield_data[:] = ((surface.heights - LOWEST) / RELIEF).ravel()
        model.tex_data[texture.adr[0] :][: 3 * SIDE**2] = surface.colours[::-1].ravel()
        mujoco.mjr_uploadHField(model, context, 0)
        mujoco.mjr_uploadTexture(model, context, texture.id)
        data.qpos = walker.upright_qpos
        data.mocap_pos = walker.upright.apply([*surface.xy.mean(axis=(0, 1)), LOWEST])
        data.mocap_quat = walker.upright.as_quat(scalar_first=True)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_camlight(model, data)
        mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, camera, mujoco.mjtCatBit.mjCAT_ALL, self._scene)
        view, image = mujoco.MjrRect(0, 0, WIDTH, HEIGHT), np.empty((HEIGHT, WIDTH, 3), np.uint8)
        mujoco.mjr_render(view, self._scene, context)
        mujoco.mjr_readPixels(image, None, view, context)
        return image[::-1]


class Follower:
    """A camera to the side of one robot and a little ahead, so that its trail shows."""

    def __init__(self, walker: Walker) -> None:
        self._walker, self._camera, self._surface = walker, mujoco.MjvCamera(), Surface(walker.ground, TILES)
        self._camera.distance, self._camera.elevation, self._camera.azimuth = 2.5, -27, 115
        self._camera.lookat = self._target

    @property
    def _target(self) -> np.ndarray:
        return self._walker.upright_qpos[:3] - [0, 0, 0.25]

    def draw(self, scene: Scene) -> np.ndarray:
        if self._surface.ground is not self._walker.ground:
            self._surface, self._camera.lookat = Surface(self._walker.ground, TILES), self._target
        self._surface.follow(self._walker.sight)
        self._camera.lookat += (self._target - self._camera.lookat) / CAMERA_LAG
        return scene.draw(self._walker, self._surface, self._camera)


def _model(meshes: Path | None) -> mujoco.MjModel:
    spec, half = visible_g1(meshes), CELL * (SIDE - 1) / 2
    spec.geom("floor").group = 5
    spec.add_hfield(name="snow", nrow=SIDE, ncol=SIDE, size=[half, half, RELIEF, 0.01], userdata=np.zeros(SIDE**2))
    flat = {"type": mujoco.mjtTexture.mjTEXTURE_2D, "builtin": mujoco.mjtBuiltin.mjBUILTIN_FLAT}
    spec.add_texture(name="snow", width=SIDE, height=SIDE, **flat)
    spec.add_material(name="snow", specular=0).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "snow"
    looks = {"hfieldname": "snow", "material": "snow", "contype": 0, "conaffinity": 0}
    spec.worldbody.add_body(mocap=True).add_geom(type=mujoco.mjtGeom.mjGEOM_HFIELD, **looks)
    for element in [*spec.lights, *spec.keys]:
        spec.delete(element)
    sun = {"type": mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, "castshadow": False}  # shadows would triple the time
    spec.worldbody.add_light(dir=[0.6, 0.4, -0.7], diffuse=[0.6] * 3, specular=[0.1] * 3, **sun)
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = [0.4] * 3, [0.25] * 3
    spec.visual.quality.offsamples = 0
    return spec.compile()
