"""Train one arm and seed on snow."""

import json

import numpy as np

from snow_rl.checkpoint import storage
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import Checkpoint
from snow_rl.config.terrain import Terrain
from snow_rl.config.training import PPO, Curriculum, Network, Sensors, Simulation
from snow_rl.errors import SnowError
from snow_rl.ppo.agent import fresh_checkpoint
from snow_rl.ppo.iteration import Trainer
from snow_rl.ppo.narrowing import is_silent, silenced
from snow_rl.sensing import identity, layout
from snow_rl.stages import Context
from snow_rl.stages.training import devices, train_and_save
from snow_rl.tasks.coaching import STILL_ARMS
from snow_rl.tasks.snow import HarnessedSnowG1, SnowG1


def run(context: Context) -> str:
    settings = context.settings
    terrains = [(Terrain(**terrain), weight) for terrain, weight in settings["terrains"]]
    simulation, sensors = Simulation(**settings["simulation"]), Sensors(**settings["sensors"])
    warm = _verified(context) if context.inputs["start"] else None
    still_arms = is_silent(warm, STILL_ARMS) if warm else settings["network"]["still_arms"]
    kind = SnowG1 if warm else HarnessedSnowG1
    task = kind(
        terrains, context.backend, simulation, blanked=settings["blank"], sensors=sensors, still_arms=still_arms
    )
    start = (
        silenced(warm, task.idle) if warm else fresh_checkpoint(task, Network(**settings["network"]), settings["seed"])
    )
    parent = weights_digest(warm) if warm else None
    watched = {block: layout.block_rows(layout.ACTOR_KEY, block) for block in layout.BLOCKS}
    watched["stock"] = np.arange(layout.STOCK_SIZES[layout.ACTOR_KEY])
    ppo, curriculum = PPO(**settings["ppo"]), Curriculum(**settings["curriculum"])
    trainer = Trainer(task, start, ppo, curriculum, devices(context), watched)
    starts_as = weights_digest(start) if warm else None
    return train_and_save(context, trainer, settings["seed"], starts_as, parent=parent, **identity.stamp())


def _verified(context: Context) -> Checkpoint:
    start = storage.load(context.inputs["start"])
    report = json.loads((context.inputs["verification"] / "report.json").read_bytes())
    if weights_digest(start) != report["expanded_digest"]:
        raise SnowError(f"{context.name}: the weights to start from are not the ones that were verified")
    return start
