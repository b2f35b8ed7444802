"""Time G1 training on flat ground in snow-rl and in UniLab, one after the other, on the same cores.

UniLab needs an older MuJoCo, and so an environment of its own:

    uv venv unilab && uv pip install --python unilab 'unilab[mujoco]==1.5.2' rsl-rl-lib==5.0.1 --torch-backend cpu
    uv run python benchmarks/unilab_ratio.py unilab/bin/python
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from snow_rl import bench
from snow_rl.config.load import load_config

ITERATIONS = 3  # of 49,152 steps; the first is left out
TRAIN = "from unilab.cli import train_main; raise SystemExit(train_main())"
TASK = "--algo", "ppo", "--task", "g1_walk_flat", "--sim", "mujoco", "training.no_play=true"
DOWNLOADS = "assets/head_link.STL", "textures/floor.png"  # where these exist, UniLab fetches nothing


def copy_without_meshes(python: Path, folder: Path) -> None:
    """The meshes have no mass or contact, and ours has none either. UniLab's config looks for itself under src/."""
    found = subprocess.check_output([python, "-c", "import unilab; print(unilab.__path__[0])"], text=True)
    robot = Path(shutil.copytree(found.strip(), folder / "src/unilab")) / "assets/robots/g1"
    model = ElementTree.parse(robot / "g1.xml")
    for parent in model.iter():
        parent[:] = [child for child in parent if child.tag != "mesh" and "mesh" not in child.attrib]
    model.write(robot / "g1.xml")
    for name in DOWNLOADS:
        (robot / name).parent.mkdir(exist_ok=True)
        (robot / name).touch()


def unilab(python: Path, *changes: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        copy_without_meshes(python, Path(folder))
        command = [str(python), "-c", TRAIN, *TASK, f"algo.max_iterations={ITERATIONS}", *changes]
        environment = os.environ | {"PYTHONPATH": f"{folder}/src", "HF_HUB_OFFLINE": "1"}
        printed = subprocess.check_output(command, cwd=folder, env=environment, text=True)
    return statistics.mean(map(float, re.findall(r"Steps per second:\s*(\d+)", printed)[1:]))


if __name__ == "__main__":
    python, recipe = Path(sys.argv[1]).absolute(), load_config().pretrain
    hidden = str(recipe.network.hidden).replace(" ", "")
    our_learner = [f"algo.{network}.hidden_dims={hidden}" for network in ("actor", "critic")]
    our_learner.append(f"algo.algorithm.num_learning_epochs={recipe.ppo.epochs}")
    rivals = {"UniLab": unilab(python), "UniLab with our networks and epochs": unilab(python, *our_learner)}
    ours = bench.measure("training", recipe.ppo.environments)["steps_per_second"]
    print(f"snow-rl: {ours:,.0f} steps/s")
    for name, rate in rivals.items():
        print(f"{name}: {rate:,.0f} steps/s, ratio {ours / rate:.1f}")
