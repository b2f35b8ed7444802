import os
import subprocess
import sys

import av
import numpy as np
import pytest
from PIL import Image
from snow_rl.hardware import find_opengl

FILM = """
import pathlib
from snow_rl.checkpoint import storage
from snow_rl.config.terrain import BENCHMARK
from snow_rl.video import film, walks

ground, (one, other) = walks.first_episode([storage.load("reference-snow")] * 2, BENCHMARK["deep"], 0, 20)
assert abs(one.qpos - other.qpos).max() < 1e-3 and one.pressed.max() > 0.05
film.write({"one": one, "other": other}, ground, None, pathlib.Path())
"""


def test_both_views_show_the_same_episode_with_a_robot_and_its_footprints(tmp_path):
    opengl = find_opengl() or pytest.skip("there is no OpenGL")
    subprocess.run([sys.executable, "-c", FILM], cwd=tmp_path, env=os.environ | {"MUJOCO_GL": opengl}, check=True)
    with av.open(str(tmp_path / "walk.mp4")) as video:
        frames = [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode()]
    left, right = np.split(frames[-1][70:], 2, axis=1)
    assert len(frames) == 11 and np.abs(left - right).mean() < 3
    assert (left.max(axis=2) < 90).mean() > 0.01 and (left[..., 2] - left[..., 0] > 30).mean() > 0.002
    assert Image.open(tmp_path / "walk.webp").n_frames == 6
