"""The task that an environment's options name: fine-tuning's, with its physics, rewards and sensors."""

import functools
from collections.abc import Mapping
from pathlib import Path

from pydantic import TypeAdapter

from snow_rl.config.course import Course
from snow_rl.config.load import load_config
from snow_rl.config.lookup import find_course, find_terrain, require_suited
from snow_rl.config.terrain import Terrain
from snow_rl.config.training import Sensors, Simulation
from snow_rl.errors import SnowError
from snow_rl.evaluation.courses import CourseG1
from snow_rl.tasks.snow import SnowG1

Named = str | Path | Terrain
Choice = tuple[list[tuple[Terrain, float]], Course | None, Simulation, Sensors]
AS_JSON = TypeAdapter(Choice)


def choose_task(
    backend: str,
    terrain: Named | Mapping[str, float] | None = None,
    course: str | Course | None = None,
    robot: str | None = None,
    configfile: str | Path | None = None,
) -> SnowG1:
    """`terrain` is one, or names with their weights, or else fine-tuning's mix. With no course, commands are random."""
    overrides = {"finetune": {"simulation": {"robot": robot}}} if robot else {}
    config = load_config([configfile] if configfile else [], overrides)
    recipe, course = config.finetune, None if course is None else find_course(course, config)
    if terrain is None:
        terrain = "glacier" if course and course.judge == "crossing" else recipe.terrains
    weighted = terrain.items() if isinstance(terrain, Mapping) else [(terrain, 1.0)]
    mix = [(find_terrain(name, config.all_terrains), weight) for name, weight in weighted if weight]
    if not mix or not all(isinstance(weight, int | float) and weight > 0 for _, weight in mix):
        raise SnowError("the terrains' weights must be numbers, with none negative and one or more above 0")
    if course:
        course = course.model_copy(update={"robot": robot or course.robot})
        require_suited(course, [each for each, _ in mix])
    return _shared(backend, AS_JSON.dump_json((mix, course, recipe.simulation, recipe.sensors)))


@functools.lru_cache(maxsize=8)
def _shared(backend: str, choice: bytes) -> SnowG1:
    """A task holds no state, and environments that share one share its compiled programs."""
    mix, course, simulation, sensors = AS_JSON.validate_json(choice)
    if course is None:
        return SnowG1(mix, backend, simulation, sensors=sensors)
    rules = simulation.model_copy(update={"push_interval": None})  # a course has pushes of its own
    return CourseG1(course, backend, rules, sensors=sensors, terrains=mix)
