"""Score what the command, or a Python caller, asks for."""

import dataclasses
import json

import pandas as pd

from snow_rl.config.course import STRAIGHT_AHEAD, Course
from snow_rl.config.terrain import Terrain
from snow_rl.evaluation import stock
from snow_rl.evaluation.actor import Actor
from snow_rl.evaluation.benchmark import Benchmark
from snow_rl.evaluation.courses import Trial
from snow_rl.evaluation.statistics import with_intervals


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """`scores` has each column's mean, or a peak's greatest, and 95% intervals as `<score>_low` and `<score>_high`."""

    scores: dict[str, float | None]
    episodes: pd.DataFrame


class Scorer:
    """One policy on one course."""

    def __init__(self, actor: Actor, course: Course, backend: str, trim: bool | None = None) -> None:
        """Without `trim`, the policy has one if it records one."""
        if trim is not None:
            actor = dataclasses.replace(actor, is_trimmed=trim)
        self._actor, self._backend = actor, backend
        self._walker = Benchmark(actor, backend) if course is STRAIGHT_AHEAD else Trial(actor, course, backend)
        self.conditions = {"trim": actor.is_trimmed} if course.robot == "real" else {}

    def on(self, terrain: Terrain | None, count: int, seed: int) -> Evaluation:
        """No terrain stands for Playground's own task."""
        if terrain is None:
            episodes = stock.stock_episodes(self._actor, count, seed, self._backend)
        else:
            episodes = self._walker.episodes(terrain, count, seed)
        return Evaluation(json.loads(with_intervals(episodes).to_json(double_precision=4)), episodes)
