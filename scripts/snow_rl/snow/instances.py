"""What a terrain leaves to each episode: its slope, its crevasse and its layers."""

from collections.abc import Sequence

import jax
import numpy as np

from snow_rl.config.layer import Layer
from snow_rl.config.terrain import RandomLayers, Terrain
from snow_rl.errors import SnowError
from snow_rl.site.pit import DEEPEST
from snow_rl.snow import fitted
from snow_rl.snow.constants import BOOT_PRESSURE
from snow_rl.snow.layers import Layers, tabulated

THINNEST = 0.005  # m
TRIES, TRIES_AT_ONCE = 4096, 8
TRAINING_INSTANCES = 256
TRAINING, HELD_OUT = 0, 1  # the first word of each draw's seed


def varies(terrain: Terrain) -> bool:
    return bool(terrain.random_layers or terrain.crevasse or terrain.slope[0] < terrain.slope[1])


def for_training(mix: Sequence[tuple[Terrain, float]]) -> list[tuple[Terrain, float]]:
    """The same mix, with each terrain that varies split into many."""
    drawn = []
    for terrain, weight in mix:
        count = TRAINING_INSTANCES if varies(terrain) else 1
        drawn += [(instance(terrain, index, [TRAINING, index]), weight / count) for index in range(count)]
    return drawn


def held_out(terrains: Sequence[Terrain], keys: np.ndarray, first: int = 0) -> list[Terrain]:
    """One for the episode with each key. They are numbered from `first`."""
    pairs = enumerate(zip(terrains, keys, strict=True), first)
    return [instance(terrain, index, [HELD_OUT, *key]) for index, (terrain, key) in pairs]


def instance(terrain: Terrain, turn: int, seed: Sequence[int]) -> Terrain:
    """With every range closed to one value."""
    if not varies(terrain):
        return terrain
    random = np.random.default_rng(seed)
    drawn: dict[str, object] = {"slope": (random.uniform(*terrain.slope),) * 2}
    if crevasse := terrain.crevasse:
        distance, bears = (
            random.uniform(*crevasse.distance),
            random.uniform(*crevasse.bears[turn % len(crevasse.bears)]),
        )
        drawn["crevasse"] = crevasse.model_copy(update={"distance": (distance,) * 2, "bears": [(bears,) * 2]})
    if terrain.random_layers:
        drawn |= {"layers": _walkable(terrain.random_layers, random), "random_layers": None}
    return terrain.model_copy(update=drawn)


def _walkable(wanted: RandomLayers, random: np.random.Generator) -> list[Layer]:
    count = int(random.integers(*wanted.count, endpoint=True))
    for _ in range(TRIES // TRIES_AT_ONCE):
        stacks = [_stack(count, random) for _ in range(TRIES_AT_ONCE)]
        for stack, sinkage in zip(stacks, np.array(_boot_sinkage(tabulated(stacks))), strict=True):
            if sinkage <= wanted.boot_penetration:
                return stack
    raise SnowError(f"none of {TRIES} draws of {count} layers stops a boot within {wanted.boot_penetration} m")


def _stack(count: int, random: np.random.Generator) -> list[Layer]:
    layers, hardness, left = [], 0, DEEPEST
    for _ in range(count):
        chances = np.array(fitted.NEXT_HARDNESS[hardness])
        hardness = 1 + int(np.searchsorted(chances.cumsum(), random.uniform(0, chances.sum())))
        drawn = random.lognormal(fitted.LOG_THICKNESS_MEANS[hardness - 1], fitted.LOG_THICKNESS_STDS[hardness - 1])
        layers.append(Layer(thickness=round(max(min(drawn, left), THINNEST), 3), hardness=hardness))
        left -= layers[-1].thickness
    return layers


@jax.jit
def _boot_sinkage(table: jax.Array) -> jax.Array:
    return Layers.of(*table).sinkage(BOOT_PRESSURE)
