"""Train a policy from nothing, on flat ground or on HalfCheetah."""

from snow_rl.config.training import PPO, Curriculum, Network, Simulation
from snow_rl.ppo.agent import fresh_checkpoint
from snow_rl.ppo.iteration import Trainer
from snow_rl.stages import Context
from snow_rl.stages.training import devices, train_and_save
from snow_rl.tasks.interface import Task


def run(context: Context) -> str:
    settings, task = context.settings, _task(context)
    start = fresh_checkpoint(task, Network(**settings["network"]), settings["seed"])
    trainer = Trainer(task, start, PPO(**settings["ppo"]), Curriculum(**settings["curriculum"]), devices(context))
    return train_and_save(context, trainer, settings["seed"], parent=None)


def _task(context: Context) -> Task:
    if context.settings["task"] == "halfcheetah":
        from snow_rl.tasks.halfcheetah import HalfCheetah

        return HalfCheetah(context.backend)
    from snow_rl.tasks.flat import HarnessedG1

    simulation, still_arms = Simulation(**context.settings["simulation"]), context.settings["network"]["still_arms"]
    return HarnessedG1(context.backend, simulation, still_arms)
