"""Tell a policy that reads our snow channels from one that merely has as many inputs. Imports no JAX."""

from collections.abc import Mapping
from typing import Any

from snow_rl.checkpoint.model import Checkpoint, input_size, layers
from snow_rl.errors import SnowError
from snow_rl.files import json_digest
from snow_rl.sensing import layout

NAME = "snow"
# Release 0.1 recorded no digest: its checkpoints name the layout, and its ONNX files list the actor's channels.
FIRST_RELEASE = "4e743eb0b78dae53a8544a287be55b8a7f8d5801d5403e36cd733255f71a1fbd"
FIRST_RELEASE_CHANNELS = "66bd48b089be0908edcb4356ff84490df75d256a5d097c2c15a5b6684e19218d"


def digest() -> str:
    """Of where the added channels start, and of their names, order, units, centres and scales."""
    added = {
        key: [(each.name, each.quantity.unit, float(each.quantity.centre), float(each.quantity.scale)) for each in own]
        for key, own in layout.ADDED.items()
    }
    return json_digest([layout.STOCK_SIZES, added])


def stamp() -> dict[str, Any]:
    """The manifest facts of a checkpoint with the snow layout."""
    return {"layout": NAME, "layout_digest": digest()}


def _recorded_digest(facts: Mapping[str, Any]) -> str | None:
    if "layout_digest" in facts:
        return facts["layout_digest"]
    if facts.get("layout") == NAME or json_digest(facts.get("channels")) == FIRST_RELEASE_CHANNELS:
        return FIRST_RELEASE
    return None


def has_snow_size(checkpoint: Checkpoint) -> bool:
    return input_size(checkpoint.policy) == layout.SNOW_SIZES[layout.ACTOR_KEY]


def has_snow_layout(checkpoint: Checkpoint) -> bool:
    return has_snow_size(checkpoint) and _recorded_digest(checkpoint.manifest or {}) == digest()


def reads_crampon(checkpoint: Checkpoint) -> bool:
    return bool(layers(checkpoint.policy)[0]["kernel"][layout.STOCK_SIZES[layout.ACTOR_KEY] :].any())


def require_layout(checkpoint: Checkpoint, vouched: bool = False) -> None:
    """Refuse a checkpoint with the snow layout's size whose channels may be others. Other sizes pass."""
    if has_snow_size(checkpoint) and not vouched:
        require_record(checkpoint.manifest or {})


def require_record(facts: Mapping[str, Any]) -> None:
    if (recorded := _recorded_digest(facts)) == digest():
        return
    problem = "another version of the snow layout" if recorded else "no record of what they are"
    raise SnowError(
        f"the checkpoint has {layout.SNOW_SIZES[layout.ACTOR_KEY]} inputs but {problem}; if they are snow-rl's "
        "channels, in its order and scales, pass --assume-layout (in a recipe, assume_layout: true)"
    )
