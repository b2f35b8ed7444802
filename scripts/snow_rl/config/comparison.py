"""A comparison that a study names before it runs."""

from typing import Literal

from pydantic import Field

from snow_rl.config.values import Distinct, Name, Section


class Comparison(Section):
    """The first arm's score less that of the arm `minus`, averaged over the terrains."""

    minus: str
    course: Name
    score: Literal["success", "upright"]
    terrains: Distinct[Name] = Field(default_factory=list)  # none means all that the course is scored on
