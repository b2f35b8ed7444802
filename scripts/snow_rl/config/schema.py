"""The whole configuration. config.yaml holds the defaults and says what each key does."""

import functools
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from snow_rl.config.arms import BASELINE, Arm, Finetune, Recipe, make_arm, swept_arms
from snow_rl.config.comparison import Comparison
from snow_rl.config.course import COURSES, STRAIGHT, Course
from snow_rl.config.layers import merged
from snow_rl.config.terrain import BENCHMARK, FIELD, VARIED, Terrain
from snow_rl.config.training import MAX_ENVIRONMENTS, Pretrain
from snow_rl.config.values import Distinct, Integer, Name, Real, Section, Seed, explain, unknown
from snow_rl.errors import SnowError
from snow_rl.resources import user_path

STOCK_TASK = "stock"  # evaluated like a terrain, but it is Playground's task, scored by its return
MAX_EVALUATIONS = 20_000
MAX_REPLICATES = 100


class Run(NamedTuple):
    policy: str  # an arm, or the baseline
    replicate: int
    seed: int


class Evaluation(Section):
    terrains: Annotated[Distinct[Name], Field(min_length=1)]
    courses: Distinct[Name]
    episodes: Annotated[Integer, Field(ge=1, le=MAX_ENVIRONMENTS)]
    seed: Seed
    blanking: Distinct[Name]
    cross_checks: bool


class Adaptation(Section):
    """Overrides of those sections of `pretrain`."""

    simulation: dict[str, Any] = Field(default_factory=dict)
    ppo: dict[str, Any] = Field(default_factory=dict)


class Video(Section):
    seconds: Annotated[Real, Field(ge=0, le=60)]
    terrain: Name
    course: Name
    meshes: Path | None

    def mesh_folder(self) -> Path | None:
        folder = user_path(self.meshes) if self.meshes else None
        if folder and not (folder / "pelvis.STL").is_file():
            raise SnowError(f"video.meshes: {folder} has no pelvis.STL; name Menagerie's unitree_g1/assets folder")
        return folder


def _none_if_off(value: object) -> object:
    """Null cannot turn a section off, since that is also what one with all its keys commented out reads as."""
    return None if str(value).lower() == "false" else value


class Config(Section):
    experiment: Name
    task: Literal["g1", "halfcheetah"]
    smoke: bool
    baseline: Path | None
    backend: Literal["auto", "native", "mjx", "warp"]
    device: Literal["auto", "cpu", "gpu"]
    arms: Distinct[Name]
    arm_recipes: Annotated[dict[Name, Recipe], Field(max_length=1000)]
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]]
    replicates: Annotated[Integer, Field(ge=1, le=MAX_REPLICATES)]
    only_replicates: Distinct[Annotated[Integer, Field(ge=0)]]
    primary: Annotated[dict[Name, Comparison], Field(max_length=100)]
    seeds: Annotated[Distinct[Seed], Field(min_length=1)]
    more_seeds: dict[str, Distinct[Seed]]
    terrains: dict[Name, Terrain]
    courses: dict[Name, Course]
    pretrain: Pretrain
    adapt: Annotated[Adaptation | None, BeforeValidator(_none_if_off)]
    finetune: Finetune
    evaluation: Evaluation
    video: Video

    @functools.cached_property
    def all_terrains(self) -> dict[str, Terrain]:
        return BENCHMARK | {"varied": VARIED} | FIELD | self.terrains

    @functools.cached_property
    def all_courses(self) -> dict[str, Course]:
        return COURSES | self.courses

    @property
    def trials(self) -> list[tuple[str, Course, list[tuple[str, Terrain]]]]:
        """The courses beside `straight`, with their terrains. A crossing takes glacier if none has a crevasse."""
        listed = [(name, self.all_terrains[name]) for name in self.evaluation.terrains]
        courses = {name: self.all_courses[name] for name in self.evaluation.courses if name != STRAIGHT}
        return [
            (name, course, [each for each in listed if course.suits(each[1])] or [("glacier", FIELD["glacier"])])
            for name, course in courses.items()
        ]

    @functools.cached_property
    def adapted(self) -> Pretrain | None:
        """The settings with which a baseline that is trained here goes on."""
        if self.adapt is None or self.task != "g1":
            return None
        try:
            return Pretrain.model_validate(merged(self.pretrain.model_dump(), self.adapt.model_dump()))
        except ValidationError as error:
            raise ValueError(f"adapt.{explain(error)}") from None

    @functools.cached_property
    def listed_arms(self) -> dict[str, Arm]:
        """`arms`, multiplied by the sweep."""
        return swept_arms(self.arms, self.arm_recipes, self.sweep, self.finetune, self.pretrain)

    @functools.cached_property
    def all_arms(self) -> dict[str, Arm]:
        """A target may also name a recipe that is not listed."""
        unswept = {
            name: make_arm(name, recipe, self.finetune, self.pretrain) for name, recipe in self.arm_recipes.items()
        }
        return unswept | self.listed_arms

    def arm(self, name: str) -> Arm:
        if name not in self.all_arms:
            raise SnowError(unknown("arm", name, self.all_arms))
        return self.all_arms[name]

    @functools.cached_property
    def baselines(self) -> list[Run]:
        replicates = sorted(self.only_replicates) or range(self.replicates)
        return [Run(BASELINE, replicate, self.pretrain.seed + replicate) for replicate in replicates]

    @functools.cached_property
    def runs(self) -> list[Run]:
        """Every fine-tune."""
        return [
            Run(name, replicate, seed)
            for name, arm in self.listed_arms.items()
            for _, replicate, _ in self.baselines
            if replicate < (arm.replicates or self.replicates)
            for seed in self._seeds_of(name)
        ]

    def _seeds_of(self, name: str) -> list[int]:
        more = [*self.more_seeds.get(self.listed_arms[name].recipe, ()), *self.more_seeds.get(name, ())]
        return list(dict.fromkeys([*self.seeds, *more]))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.experiment.casefold() == "reference":
            raise ValueError("experiment: results/reference/ holds the published results; choose another name")
        if self.backend == "native" and self.device == "gpu":
            raise ValueError("backend: the native back end runs on the CPU, so it cannot have device 'gpu'")
        if self.task != "g1" and self.baseline:
            raise ValueError("baseline: only the g1 task starts from a checkpoint")
        if self.replicates > 1 and (self.baseline or self.task != "g1"):
            raise ValueError("replicates: each trains a G1 baseline of its own, and this run trains none; use seeds")
        _ = self.adapted  # which checks it
        self._check_arms()
        self._check_terrains()
        self._check_courses()
        self._check_study()
        evaluations = self.replicates * len(self.evaluation.terrains)
        evaluations *= sum(len(self._seeds_of(name)) for name in self.listed_arms)
        if evaluations > MAX_EVALUATIONS:
            raise ValueError(f"runs × evaluation.terrains is {evaluations}; the limit is {MAX_EVALUATIONS}")
        return self

    def _check_arms(self) -> None:
        for name in self.arms:
            if name not in self.arm_recipes:
                raise ValueError(f"arms: {unknown('arm', name, self.arm_recipes)}")
        folders = {BASELINE: BASELINE}
        for name in self.all_arms:
            if name.casefold() in folders:  # macOS ignores the case of a folder's name
                raise ValueError(f"arm_recipes.{name}: {folders[name.casefold()]!r} is taken; choose another name")
            folders[name.casefold()] = name
        for name in self.more_seeds:
            if name not in self.arms and name not in self.listed_arms:
                raise ValueError(f"more_seeds: {name!r} is not listed in arms, which has {', '.join(self.arms)}")

    def _check_study(self) -> None:
        if max(self.only_replicates, default=0) >= self.replicates:
            raise ValueError(f"only_replicates: there are {self.replicates} replicates, counted from 0")
        arms = list(self.listed_arms)
        if arms and (self.listed_arms[arms[0]].replicates or self.replicates) < self.replicates:
            raise ValueError(f"arms: the others are compared with {arms[0]}, so it must run in every replicate")
        scored = {name: [terrain for terrain, _ in terrains] for name, _, terrains in self.trials}
        for name, comparison in self.primary.items():
            if comparison.minus not in (others := [*arms[1:], BASELINE]):
                raise ValueError(f"primary.{name}.minus: {unknown('arm', comparison.minus, others)}")
            if comparison.course not in scored:
                raise ValueError(f"primary.{name}.course: {comparison.course} is not scored by success in this run")
            for terrain in comparison.terrains:
                if terrain not in scored[comparison.course]:
                    raise ValueError(f"primary.{name}.terrains: {comparison.course} is not scored on {terrain}")

    def _check_courses(self) -> None:
        for name in self.courses:
            if name in (STRAIGHT, *COURSES):
                raise ValueError(f"courses.{name}: the benchmark is fixed; give your course another name")
        for key, used in (("evaluation.courses", self.evaluation.courses), ("video.course", [self.video.course])):
            for name in used:
                if name not in (names := [STRAIGHT, *self.all_courses]):
                    raise ValueError(f"{key}: {unknown('course', name, names)}")

    def _check_terrains(self) -> None:
        for name in self.terrains:
            if name in BENCHMARK or name == STOCK_TASK:
                raise ValueError(f"terrains.{name}: the benchmark is fixed; give your terrain another name")
        uses = {
            "finetune.terrains": list(self.finetune.terrains),
            "evaluation.terrains": self.evaluation.terrains,
            "evaluation.blanking": self.evaluation.blanking,
            "video.terrain": [self.video.terrain],
        }
        uses |= {f"arm {name}: finetune.terrains": list(arm.finetune.terrains) for name, arm in self.all_arms.items()}
        for key, names in uses.items():
            for name in names:
                if name not in self.all_terrains:
                    raise ValueError(f"{key}: {unknown('terrain', name, self.all_terrains)}")
