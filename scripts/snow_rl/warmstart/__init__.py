"""Add inputs to a trained policy without changing what it does. Imports no simulator."""

from snow_rl.warmstart.expand import Insertion, expand_checkpoint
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
