"""What the stages that write a checkpoint share."""

from pathlib import Path

from snow_rl.checkpoint import storage
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import Checkpoint, by_key
from snow_rl.files import json_digest


def save(checkpoint: Checkpoint, folder: Path) -> str:
    """Returns a digest of all that later jobs read: the networks, and the statistics that training goes on from."""
    storage.save(checkpoint, folder)
    normaliser = checkpoint.normaliser
    variances = {key: values.tolist() for key, values in by_key(normaliser.summed_variance).items()}
    layout = (checkpoint.manifest or {}).get("layout_digest")
    counts = float(normaliser.count), float(normaliser.std_eps)
    return json_digest([weights_digest(checkpoint), variances, counts, layout, checkpoint.is_trimmed])
