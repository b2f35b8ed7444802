"""Add inputs to a trained policy without changing what it does. Imports no simulator."""

from collections.abc import Sequence

from snow_rl.checkpoint.model import Checkpoint
from snow_rl.warmstart.expand import Insertion, Statistics, insert_channels
from snow_rl.warmstart.params import (
    added_channel_slice,
    assert_behaviourally_identical,
    expand_for_env,
    expand_params,
    summarise,
)
from snow_rl.warmstart.verify import VerificationError, verify_checkpoints

__all__ = [
    "Insertion",
    "VerificationError",
    "added_channel_slice",
    "assert_behaviourally_identical",
    "expand_checkpoint",
    "expand_for_env",
    "expand_params",
    "summarise",
    "verify_checkpoints",
]


def expand_checkpoint(
    source: Checkpoint, insertions: Sequence[Insertion] = (), statistics: Statistics | None = None
) -> Checkpoint:
    """As `snow-rl expand`: it supplies the snow layout, which nothing else here knows, if given no insertions."""
    if insertions:
        return insert_channels(source, insertions, statistics)
    from snow_rl.sensing.widen import expand_for_snow

    return expand_for_snow(source, statistics)
