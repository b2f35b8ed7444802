"""The one definition of every added channel: its place, unit, scale and mirror image. Imports no JAX."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from snow_rl.robot.body import SIDES
from snow_rl.robot.observation import ACTOR_KEY, ACTOR_NAMES, CRITIC_KEY, STOCK_SIZES

FOOTHOLDS = ("near", "mid", "far")
CHANNEL_LIMIT = 5.0  # scales from the centre, at which a channel is clipped


@dataclass(frozen=True)
class Quantity:
    """The policy sees (value - centre) / scale."""

    name: str
    unit: str
    centre: float
    scale: float
    mirror_sign: int = 1


@dataclass(frozen=True)
class Channel:
    block: str
    side: str | None
    quantity: Quantity

    @property
    def name(self) -> str:
        return "/".join(filter(None, (self.block, self.side, self.quantity.name)))


def _per_foot(block: str, *quantities: Quantity) -> list[Channel]:
    return [Channel(block, side, quantity) for side in SIDES for quantity in quantities]


def _ground(prefix: str = "") -> tuple[Quantity, Quantity]:
    return Quantity(f"{prefix}depth", "m", 0.13, 0.11), Quantity(f"{prefix}bearing", "N", 590, 125)


SENSED = (
    *_per_foot(
        "estimator",
        _ground()[0],
        Quantity("log_stiffness", "ln(Pa/m^1.6)", 12.5, 0.15),
        _ground()[1],
        Quantity("bearing_sigma", "N", 30, 75),
        Quantity("shear_capacity", "N", 70, 80),
        Quantity("friction", "1", 0.37, 0.11),
        Quantity("sinkage", "m", 0.05, 0.07),
        Quantity("sinkage_rate", "m/s", 0, 0.5),
        Quantity("load", "N", 165, 200),
        Quantity("compaction", "1", 0.4, 0.45),
        Quantity("p_fracture", "1", 0.08, 0.22),
        Quantity("p_slip", "1", 0.12, 0.25),
    ),
    *_per_foot(
        "map",
        *(
            quantity
            for foothold in FOOTHOLDS
            for quantity in (
                *_ground(f"{foothold}_"),
                Quantity(f"{foothold}_sigma", "N", 75, 105),
                Quantity(f"{foothold}_hazard", "1", 0.18, 0.28),
            )
        ),
    ),
    *_per_foot("reserve", Quantity("reserve", "N", 370, 320)),
    Channel("reserve", None, Quantity("total", "N", 740, 470)),
    Channel("reserve", None, Quantity("sinkage_difference", "m", 0, 0.06, mirror_sign=-1)),
    Channel("reserve", None, Quantity("transfer_rate", "N/s", 2600, 1100)),
)
TRUTH = tuple(_per_foot("truth", *_ground()))
ADDED = {ACTOR_KEY: SENSED, CRITIC_KEY: SENSED + TRUTH}
SNOW_SIZES = {key: size + len(ADDED[key]) for key, size in STOCK_SIZES.items()}
BLOCKS = tuple(dict.fromkeys(channel.block for channel in SENSED))


def block_rows(key: str, block: str) -> np.ndarray:
    """Where a block lies in the observation `key`, and so in its network's first layer."""
    return STOCK_SIZES[key] + np.flatnonzero([channel.block == block for channel in ADDED[key]])


def visible(blanked: Sequence[str]) -> np.ndarray:
    """Which of the sensed channels the actor reads."""
    return np.array([channel.block not in blanked for channel in SENSED])


def mirror_image(channels: tuple[Channel, ...]) -> tuple[np.ndarray, np.ndarray]:
    """For each channel, which one it reads in a mirror, and with what sign."""
    other = dict(zip(SIDES, SIDES[::-1], strict=True))
    partners = [Channel(channel.block, other.get(channel.side or ""), channel.quantity) for channel in channels]
    signs = [channel.quantity.mirror_sign for channel in channels]
    return np.array([channels.index(partner) for partner in partners]), np.array(signs)


def actor_channel_names() -> list[str]:
    return ACTOR_NAMES + [channel.name for channel in SENSED]
