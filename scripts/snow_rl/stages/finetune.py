"""Train one arm and seed on snow."""

import json

import numpy as np

from snow_rl.checkpoint import storage
from snow_rl.config.terrain import Terrain
from snow_rl.config.training import PPO, Curriculum, Network, Simulation
from snow_rl.ppo.agent import fresh_checkpoint
from snow_rl.ppo.iteration import Trainer
from snow_rl.sensing import layout
from snow_rl.stages import Context
from snow_rl.stages.training import devices, train_and_save
from snow_rl.tasks.snow import HarnessedSnowG1, SnowG1


def run(context: Context) -> None:
    settings = context.settings
    terrains = [(Terrain(**terrain), weight) for terrain, weight in settings["terrains"]]
    simulation = Simulation(**settings["simulation"])
    is_warm = "expanded" in context.inputs
    kind = SnowG1 if is_warm else HarnessedSnowG1
    task = kind(terrains, context.backend, simulation, blanked=layout.ARMS[settings["arm"]])
    if is_warm:
        start = storage.load(context.inputs["expanded"])
        verified = json.loads((context.inputs["verification"] / "report.json").read_bytes())["expanded_digest"]
    else:
        start, verified = fresh_checkpoint(task, Network(**settings["network"]), settings["seed"]), None
    watched = {block: layout.block_rows(layout.ACTOR_KEY, block) for block in layout.BLOCKS}
    watched["stock"] = np.arange(layout.STOCK_SIZES[layout.ACTOR_KEY])
    ppo, curriculum = PPO(**settings["ppo"]), Curriculum(**settings["curriculum"])
    trainer = Trainer(task, start, ppo, curriculum, devices(context), watched)
    train_and_save(context, trainer, settings["seed"], verified, layout="snow")
