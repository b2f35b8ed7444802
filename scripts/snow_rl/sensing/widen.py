"""Give a flat-ground G1 policy the snow inputs."""

from typing import TYPE_CHECKING

from snow_rl.checkpoint.model import Checkpoint
from snow_rl.errors import SnowError
from snow_rl.sensing import identity, layout
from snow_rl.warmstart.expand import Insertion, Statistics, insert_channels

if TYPE_CHECKING:
    from snow_rl.checkpoint.onnx_graph import Graph

STOCK_KEYS = {"actor": layout.ACTOR_KEY, "critic": layout.CRITIC_KEY}


def snow_insertions(source: Checkpoint | Graph) -> list[Insertion]:
    sizes = source.input_sizes
    found = {role: sizes.get(key, "undeclared") for role, key in source.readers.items()}
    if any(size != layout.STOCK_SIZES[STOCK_KEYS[role]] for role, size in found.items()):
        inputs = " and ".join(f"{size} {role}" for role, size in found.items())
        raise SnowError(
            f"the snow layout extends a G1 with 103 actor and 216 critic inputs, but this checkpoint has "
            f"{inputs} inputs; say where to add channels with --insert KEY:INDEX:COUNT"
        )
    keys = {key: STOCK_KEYS[role] for role, key in source.readers.items()}
    if sizes.get(layout.CRITIC_KEY) == layout.STOCK_SIZES[layout.CRITIC_KEY]:
        keys.setdefault(layout.CRITIC_KEY, layout.CRITIC_KEY)
    return [Insertion(key, sizes[key], len(layout.ADDED[name])) for key, name in keys.items()]


def expand_for_snow(source: Checkpoint, statistics: Statistics | None = None) -> Checkpoint:
    return insert_channels(source, snow_insertions(source), statistics, identity.stamp())
