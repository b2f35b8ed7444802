"""Go on training a baseline on flat ground, under other settings."""

from snow_rl.checkpoint import storage
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.config.training import PPO, Simulation
from snow_rl.ppo.iteration import Trainer
from snow_rl.ppo.narrowing import is_silent
from snow_rl.stages import Context
from snow_rl.stages.training import devices, train_and_save
from snow_rl.tasks.coaching import STILL_ARMS
from snow_rl.tasks.flat import FlatG1


def run(context: Context) -> str:
    settings, start = context.settings, storage.load(context.inputs["start"])
    task = FlatG1(context.backend, Simulation(**settings["simulation"]), still_arms=is_silent(start, STILL_ARMS))
    trainer = Trainer(task, start, PPO(**settings["ppo"]), devices=devices(context))
    return train_and_save(context, trainer, settings["seed"], parent=weights_digest(start))
