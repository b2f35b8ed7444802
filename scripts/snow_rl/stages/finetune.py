"""Train one arm and seed on snow."""

import dataclasses
import json
from collections.abc import Sequence

import jax
import numpy as np

from snow_rl.checkpoint import storage
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import Checkpoint, by_key, layers
from snow_rl.config.terrain import Terrain
from snow_rl.config.training import PPO, Curriculum, Network, Sensors, Simulation
from snow_rl.errors import SnowError
from snow_rl.ppo.agent import fresh_checkpoint
from snow_rl.ppo.iteration import Trainer
from snow_rl.sensing import identity, layout
from snow_rl.stages import Context
from snow_rl.stages.training import devices, train_and_save
from snow_rl.tasks.snow import HarnessedSnowG1, SnowG1


def run(context: Context) -> str:
    settings, is_warm = context.settings, bool(context.inputs["start"])
    terrains = [(Terrain(**terrain), weight) for terrain, weight in settings["terrains"]]
    simulation, sensors = Simulation(**settings["simulation"]), Sensors(**settings["sensors"])
    kind = SnowG1 if is_warm else HarnessedSnowG1
    task = kind(terrains, context.backend, simulation, blanked=settings["blank"], sensors=sensors)
    start = _verified(context) if is_warm else fresh_checkpoint(task, Network(**settings["network"]), settings["seed"])
    parent = weights_digest(start) if is_warm else None
    start = blind_to(settings["blank"], start)
    watched = {block: layout.block_rows(layout.ACTOR_KEY, block) for block in layout.BLOCKS}
    watched["stock"] = np.arange(layout.STOCK_SIZES[layout.ACTOR_KEY])
    ppo, curriculum = PPO(**settings["ppo"]), Curriculum(**settings["curriculum"])
    trainer = Trainer(task, start, ppo, curriculum, devices(context), watched)
    starts_as = weights_digest(start) if is_warm else None
    return train_and_save(context, trainer, settings["seed"], starts_as, parent=parent, **identity.stamp())


def _verified(context: Context) -> Checkpoint:
    start = storage.load(context.inputs["start"])
    report = json.loads((context.inputs["verification"] / "report.json").read_bytes())
    if weights_digest(start) != report["expanded_digest"]:
        raise SnowError(f"{context.name}: the weights to start from are not the ones that were verified")
    return start


def blind_to(blocks: Sequence[str], start: Checkpoint) -> Checkpoint:
    """Zero the actor's weights for blanked inputs, so that the trained policy ignores them without a mask.

    With their means zero too, those inputs are zero after normalising, so the weights get no gradient.
    """
    policy, means = jax.tree.map(np.array, (start.policy, by_key(start.normaliser.mean)))
    for block in blocks:
        rows = layout.block_rows(layout.ACTOR_KEY, block)
        layers(policy)[0]["kernel"][rows] = 0
        means[layout.ACTOR_KEY][rows] = 0
    return dataclasses.replace(start, policy=policy, normaliser=dataclasses.replace(start.normaliser, mean=means))
