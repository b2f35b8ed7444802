"""What an experiment's arms and terrains are, and so which arms belong side by side."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import BaseModel

from snow_rl.config.comparison import Comparison
from snow_rl.config.course import Course
from snow_rl.sensing.layout import BLOCKS

BASELINE = "baseline"  # the flat-ground policy, and the start of an arm that begins from it
RANDOM = "random"
G1 = "g1"


class Arm(BaseModel):
    """Start and steps are None where the tables do not tell."""

    start: str | None = None
    blank: list[str] = []
    steps: int | None = None
    recipe: dict[str, Any] = {}

    @property
    def overrides(self) -> dict[str, Any]:
        """The rest of its recipe, by dotted key."""
        return {key: value for key, value in dotted(self.recipe) if key not in ("start", "blank")}

    def trains_like(self, other: Arm) -> bool:
        return (self.start, self.steps, self.overrides) == (other.start, other.steps, other.overrides)


class Experiment(BaseModel):
    """The contents of experiment.json."""

    format_version: Literal[2]
    task: str
    smoke: bool
    arms: dict[str, Arm]
    terrains: dict[str, dict[str, Any]]
    courses: dict[str, Course] = {}
    primary: dict[str, Comparison] = {}
    baseline_steps: int | None = None  # of one that the experiment trained

    @property
    def first_arm(self) -> str | None:
        """The one that the others are compared with."""
        return next(iter(self.arms), None)

    def sensor_pairs(self) -> list[tuple[str, str]]:
        """Arms that differ only in that the first reads every sensor, and the second none."""
        sighted = {name: arm for name, arm in self.arms.items() if not arm.blank}
        unsighted = {name: arm for name, arm in self.arms.items() if set(arm.blank) >= set(BLOCKS)}
        return [
            (name, other_name)
            for name, arm in sighted.items()
            for other_name, other in unsighted.items()
            if arm.trains_like(other)
        ]

    def ablations(self) -> list[str]:
        """The arms with the first one's steps, if there are more than two arms and not all read and start alike."""
        arms = list(self.arms.values())
        kinds = {(arm.start, frozenset(arm.blank)) for arm in arms}
        if len(arms) <= 2 or len(kinds) == 1:
            return []
        return [name for name, arm in self.arms.items() if arm.steps == arms[0].steps]

    def warm_and_cold(self) -> list[str]:
        """The arms that start from random weights, after those that read the same sensors and start from a policy."""
        cold = [name for name, arm in self.arms.items() if arm.start == RANDOM]
        blanks = [set(self.arms[name].blank) for name in cold]
        warm = [name for name, arm in self.arms.items() if name not in cold and set(arm.blank) in blanks]
        return warm + cold if warm else []


def dotted(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
