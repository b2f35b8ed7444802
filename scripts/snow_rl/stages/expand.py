"""Widen the baseline for the snow inputs."""

from snow_rl.checkpoint import storage
from snow_rl.stages import Context
from snow_rl.warmstart.expand import expand_checkpoint


def run(context: Context) -> None:
    storage.save(expand_checkpoint(storage.load(context.inputs["baseline"])), context.output)
