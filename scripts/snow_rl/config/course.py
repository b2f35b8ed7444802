"""Courses: what a robot is told to do while it is scored."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from snow_rl.config.terrain import COMMANDED_SPEED, Terrain
from snow_rl.config.training import CONTROL_PERIOD, Robot
from snow_rl.config.values import Real, Section

STRAIGHT = "straight"  # the ideal robot at one forward speed, scored by its progress and not by success
MAX_SECONDS = 600
Speed = Annotated[Real, Field(ge=-5, le=5)]


class Leg(Section):
    command: tuple[Speed, Speed, Speed]  # forward and leftward in m/s, and turning left in rad/s
    seconds: Annotated[Real, Field(ge=0.5, le=MAX_SECONDS)]
    either_way: bool = False  # half of the episodes get its mirror image

    @property
    def steps(self) -> int:
        return round(self.seconds / CONTROL_PERIOD)


class Course(Section):
    robot: Robot = "real"
    judge: Literal["tracking", "crossing"] = "tracking"
    legs: Annotated[list[Leg], Field(min_length=1)]

    def suits(self, terrain: Terrain) -> bool:
        return self.judge != "crossing" or terrain.crevasse is not None

    @model_validator(mode="after")
    def _not_too_long(self) -> Self:
        if (seconds := sum(leg.seconds for leg in self.legs)) > MAX_SECONDS:
            raise ValueError(f"its legs take {seconds:g} s; the limit is {MAX_SECONDS}")
        return self


STRAIGHT_AHEAD = Course(robot="ideal", legs=[Leg(command=(COMMANDED_SPEED, 0, 0), seconds=8)])
_JOYSTICK = (0.6, 0, 0), (0.3, 0, 0.6), (0, 0.3, 0), (-0.3, 0, 0), (0, 0, 0)
COURSES = {
    "joystick": Course(legs=[Leg(command=command, seconds=3, either_way=True) for command in _JOYSTICK]),
    "crossing": Course(judge="crossing", legs=[Leg(command=(0.6, 0, 0), seconds=10)]),
}
