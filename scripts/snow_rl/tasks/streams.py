"""The names of independent draws from one key or seed."""

import enum


class Stream:
    """Folded into a key of jax.random. Each lies above any number of splits, which fold in 0, 1, 2 and so on."""

    TRAINING_GROUND = 2**20  # this and the next into an episode's key
    HELD_OUT_GROUND = 2**21
    EVALUATION = 2**30  # into a seed's key


class Noise(enum.IntEnum):
    """The purposes of noise.stream, from a step's seed."""

    OBSERVATION = enum.auto()
    COMMAND = enum.auto()
    PUSH = enum.auto()
    PUSH_INTERVAL = enum.auto()
    DYNAMICS = enum.auto()
    CRAMPON = enum.auto()
    PLACE = enum.auto()
    GAINS = enum.auto()
    DELAY = enum.auto()
    FAILURE = enum.auto()
    WAYS = enum.auto()
