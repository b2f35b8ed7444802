"""What the two training stages share."""

import dataclasses
import logging
from typing import Any

import jax

from snow_rl.checkpoint.model import TRIMMED
from snow_rl.ppo import loop
from snow_rl.ppo.iteration import Trainer
from snow_rl.stages import Context, checkpoints


def devices(context: Context) -> list[Any] | None:
    return jax.local_devices() if context.backend == "mjx" else None


def train_and_save(context: Context, trainer: Trainer, seed: int, starts_as: str | None = None, **facts: Any) -> str:
    trained, metrics = loop.train(trainer, seed, context.scratch, context.name, context.definition, starts_as)
    steps, seconds, diverged = (int(metrics["steps"].iloc[-1]), metrics["seconds"].iloc[-1], metrics["diverged"].sum())
    facts |= {"definition": context.definition, "seed": seed, "steps": steps}
    facts |= {"backend": context.backend, "device": jax.devices()[0].device_kind}
    if (context.settings["simulation"] or {}).get("robot") == "real":
        facts[TRIMMED] = True
    content = checkpoints.save(dataclasses.replace(trained, manifest=facts), context.output)
    context.write_tables(metrics=metrics)
    log = logging.getLogger(__name__)
    log.info("%s: %d steps in %.0f s, %d diverged simulations", context.name, steps, seconds, diverged)
    return content
