"""Train a policy from nothing, on flat ground or on HalfCheetah."""

from snow_rl.config.training import Pretrain
from snow_rl.ppo.agent import fresh_checkpoint
from snow_rl.ppo.iteration import Trainer
from snow_rl.stages import Context
from snow_rl.stages.training import devices, train_and_save
from snow_rl.tasks.interface import Task


def run(context: Context) -> None:
    settings = Pretrain(**context.settings["pretrain"])
    task = _task(context, settings)
    start = fresh_checkpoint(task, settings.network, settings.seed)
    train_and_save(context, Trainer(task, start, settings.ppo, settings.curriculum, devices(context)), settings.seed)


def _task(context: Context, settings: Pretrain) -> Task:
    if context.settings["task"] == "halfcheetah":
        from snow_rl.tasks.halfcheetah import HalfCheetah

        return HalfCheetah(context.backend)
    from snow_rl.tasks.flat import HarnessedG1

    return HarnessedG1(context.backend, settings.simulation)
