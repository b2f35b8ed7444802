"""The terrain or course that an argument names."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import ValidationError

from snow_rl.config.course import STRAIGHT, STRAIGHT_AHEAD, Course
from snow_rl.config.schema import STOCK_TASK, Config
from snow_rl.config.terrain import Terrain
from snow_rl.config.values import explain, unknown
from snow_rl.errors import SnowError
from snow_rl.resources import user_path
from snow_rl.site.pit import read_pit

TABLES = ".csv", ".tsv", ".txt"


def find_terrain(name: str | Path | Terrain, known: Mapping[str, Terrain], is_only_described: bool = False) -> Terrain:
    """By its name, or from a pit's file.

    One that `is_only_described` may be too steep to walk on, or a table of depths with no `cell`.
    """
    if isinstance(name, Terrain):
        return name
    if (name := str(name)) in known:
        return known[name]
    path = user_path(name)
    if not path.exists() and not path.suffix:
        raise SnowError(unknown("terrain", name, known))
    is_table = path.suffix.lower() in TABLES
    if is_table and not is_only_described:
        raise SnowError(f"{name}: a table of depths needs its `cell`; name it under `terrains` in a config file")
    try:
        if is_table:
            return Terrain.model_validate({"depth_grid": name, "cell": 1})
        if not is_only_described:
            return Terrain.model_validate({"pit": name})
        pit = read_pit(path)
        return Terrain(layers=pit.layers).model_copy(update={"slope": (pit.slope or 0,) * 2})
    except ValidationError as error:
        problem = explain(error)
        raise SnowError(problem if path.name in problem else f"{name}: {problem}") from None


def find_course(name: str | Course, config: Config) -> Course:
    if isinstance(name, Course):
        return name
    if name not in (known := {STRAIGHT: STRAIGHT_AHEAD} | config.all_courses):
        raise SnowError(unknown("course", name, known))
    return known[name]


def require_suited(course: Course, terrains: Iterable[Terrain]) -> None:
    if not all(map(course.suits, terrains)):
        raise SnowError("a crossing needs a terrain with a crevasse, such as glacier")


def find_trial(course: str | Course, terrain: str | Path | Terrain, config: Config) -> tuple[Course, Terrain | None]:
    """The terrain is None for Playground's own task."""
    course = find_course(course, config)
    if terrain != STOCK_TASK:
        terrain = find_terrain(terrain, config.all_terrains)
        require_suited(course, [terrain])
        return course, terrain
    if course is not STRAIGHT_AHEAD:
        raise SnowError(f"`{STOCK_TASK}` is a task with commands of its own; for a course, use the terrain `flat`")
    return course, None
