"""One robot on the page. It stays in place, and the snow moves under it, so that several can be compared."""

import itertools
from typing import Any

import mujoco
import numpy as np
import trimesh
import viser
from scipy.spatial.transform import Rotation

from snow_rl.robot.looks import visible_g1
from snow_rl.video.surface import TILE, Surface, belief_image
from snow_rl.video.walker import Walker, as_text

TILES = 5
SLOW_EVERY = 5  # frames, for all that is larger than a pose
MAP_SIZE = 64, 192  # pixels: the map's own, and the width of the strip that holds it
LAG = 8  # frames, with which the snow follows the pelvis, so that its sway shows
Geom = mujoco.mjtGeom
SQUARES = np.arange((TILE + 1) ** 2).reshape(TILE + 1, -1)[:-1, :-1].reshape(-1, 1, 1)
FACES = (SQUARES + np.array([[0, 1, TILE + 2], [0, TILE + 2, TILE + 1]])).reshape(-1, 3)


class Lane:
    def __init__(self, server: viser.ViserServer, index: int, title: str, walker: Walker, place: np.ndarray) -> None:
        self.walker, self._scene, self._name, self._place = walker, server.scene, f"/lane{index}", place
        self._frame = server.scene.add_frame(self._name, show_axes=False)
        self._robot = Robot(server.scene, f"{self._name}/robot")
        server.scene.add_label(f"/title{index}", title, position=place + np.array([0, 0, 1.7]), anchor="bottom-center")
        with server.gui.add_folder(title):
            self._texts: list[Any] = [
                server.gui.add_text(name, "", disabled=True) for name in ("Told", "Doing", "Episode")
            ]
            self._map = server.gui.add_image(np.zeros((1, 1, 3), np.uint8), label="Belief map", format="png")
        self._tiles: dict[tuple[int, int], tuple[np.ndarray, viser.GlbHandle]] = {}
        self._begin()

    def _begin(self) -> None:
        for _, handle in self._tiles.values():
            handle.remove()
        self._surface, self._tiles, self._centre = Surface(self.walker.ground, TILES), {}, self.walker.sight.qpos[:2]

    def show(self, frame: int) -> None:
        walker = self.walker
        if self._surface.ground is not walker.ground:
            self._begin()
        self._surface.follow(walker.sight)
        self._centre = self._centre + (walker.sight.qpos[:2] - self._centre) / LAG
        self._frame.wxyz = walker.upright.as_quat(scalar_first=True)
        self._frame.position = self._place - walker.upright.apply([*self._centre, walker.ground.depth])
        self._robot.pose(walker.sight.qpos)
        if frame % SLOW_EVERY == 0:
            self._send_changed_tiles()
            margin = (MAP_SIZE[1] - MAP_SIZE[0]) // 2
            image = belief_image(walker.sight, MAP_SIZE[0])
            self._map.image = np.pad(image, ((0, 0), (margin, margin), (0, 0)), constant_values=255)
            lines = as_text(walker.sight.asked), as_text(walker.motion), walker.status
            for text, line in zip(self._texts, lines, strict=True):
                text.value = line

    def _send_changed_tiles(self) -> None:
        surface, old, self._tiles = self._surface, self._tiles, {}
        points, colours = np.dstack([surface.xy, surface.heights]), surface.colours
        for row, column in itertools.product(range(0, TILES * TILE, TILE), repeat=2):
            part = slice(row, row + TILE + 1), slice(column, column + TILE + 1)
            key, vertices = (surface.corner[0] + column, surface.corner[1] + row), points[part].reshape(-1, 3)
            if key in old and np.allclose(old[key][0], vertices, rtol=0, atol=2e-3):
                self._tiles[key] = old[key]
                continue
            mesh = trimesh.Trimesh(vertices, FACES, vertex_colors=_linear(colours[part].reshape(-1, 3)), process=False)
            name = f"{self._name}/snow {key[0]} {key[1]}"
            self._tiles[key] = vertices, self._scene.add_mesh_trimesh(name, mesh, cast_shadow=False)
        for key in old.keys() - self._tiles.keys():
            old[key][1].remove()


def _linear(colours: np.ndarray) -> np.ndarray:
    """glTF's vertex colours have no gamma."""
    return (255 * (colours / 255) ** 2.2).astype(np.uint8)


class Robot:
    """Each kind of shape is one message a frame, which is light enough for SSH."""

    def __init__(self, scene: viser.SceneApi, name: str) -> None:
        self._model = model = visible_g1(None).compile()
        self._data = mujoco.MjData(model)
        shapes = trimesh.creation.icosphere(2), trimesh.creation.cylinder(1, 2, 16), trimesh.creation.box([2, 2, 2])
        balls, cylinders, boxes = (list[Any]() for _ in shapes)  # of (geom, offset along its z, half sizes)
        for geom in np.flatnonzero(model.geom_group == 2):
            radius, half, _ = size = model.geom_size[geom]
            if model.geom_type[geom] == Geom.mjGEOM_CAPSULE:
                balls += [(geom, end, [radius] * 3) for end in (-half, half)]
                cylinders.append((geom, 0.0, [radius, radius, half]))
            else:
                (boxes if model.geom_type[geom] == Geom.mjGEOM_BOX else balls).append((geom, 0.0, size))
        self._batches = []
        for index, (shape, parts) in enumerate(zip(shapes, (balls, cylinders, boxes), strict=True)):
            geoms, offsets, sizes = map(np.array, zip(*parts, strict=True))
            handle = scene.add_batched_meshes_simple(
                f"{name}/{index}",
                shape.vertices,
                shape.faces,
                batched_wxyzs=np.tile([1.0, 0, 0, 0], (len(geoms), 1)),
                batched_positions=np.zeros((len(geoms), 3)),
                batched_scales=sizes,
                batched_colors=(255 * model.geom_rgba[geoms, :3]).astype(np.uint8),
                lod="off",
            )
            self._batches.append((handle, geoms, offsets))

    def pose(self, qpos: np.ndarray) -> None:
        self._data.qpos = qpos
        mujoco.mj_kinematics(self._model, self._data)
        for handle, geoms, offsets in self._batches:
            axes = self._data.geom_xmat[geoms].reshape(-1, 3, 3)
            handle.batched_positions = self._data.geom_xpos[geoms] + offsets[:, None] * axes[:, :, 2]
            handle.batched_wxyzs = Rotation.from_matrix(axes).as_quat(scalar_first=True)
