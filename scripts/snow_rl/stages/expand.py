"""Widen a policy for the snow inputs, unless it has them already."""

from snow_rl.checkpoint import storage
from snow_rl.sensing.identity import has_snow_size
from snow_rl.sensing.widen import expand_for_snow
from snow_rl.stages import Context, checkpoints


def run(context: Context) -> str:
    source = storage.load(context.inputs["source"])
    return checkpoints.save(source if has_snow_size(source) else expand_for_snow(source), context.output)
