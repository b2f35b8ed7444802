"""The whole configuration. config.yaml holds the defaults and says what each key does."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from snow_rl.config.terrain import BENCHMARK, VARIED, Terrain
from snow_rl.config.training import CONTROL_PERIOD, MAX_ENVIRONMENTS, PPO, Curriculum, Pretrain, Simulation
from snow_rl.config.values import Distinct, Integer, Name, NonNegative, Real, Section, Seed, unknown
from snow_rl.sensing.layout import ARMS

STOCK_TASK = "stock"  # evaluated like a terrain, but it is Playground's task, scored by its return
MAX_EVALUATIONS = 20_000
SNOW_TIMESTEP = CONTROL_PERIOD / 3


def _known_arm(arm: str) -> str:
    if arm not in ARMS:
        raise ValueError(unknown("arm", arm, ARMS))
    return arm


Arm = Annotated[str, AfterValidator(_known_arm)]


class Finetune(Section):
    terrains: dict[Name, NonNegative]
    simulation: Simulation
    curriculum: Curriculum
    ppo: PPO


class Evaluation(Section):
    terrains: Annotated[Distinct[Name], Field(min_length=1)]
    episodes: Annotated[Integer, Field(ge=1, le=MAX_ENVIRONMENTS)]
    seed: Seed
    blanking: Distinct[Name]
    cross_checks: bool


class Video(Section):
    seconds: Annotated[Real, Field(ge=0, le=8)]
    terrain: Name
    meshes: Path | None


class Config(Section):
    experiment: Name
    task: Literal["g1", "halfcheetah"]
    smoke: bool
    baseline: Path | None
    backend: Literal["auto", "native", "mjx", "warp"]
    device: Literal["auto", "cpu", "gpu"]
    arms: Distinct[Arm]
    seeds: Annotated[Distinct[Seed], Field(min_length=1)]
    more_seeds: dict[Arm, Distinct[Seed]]
    terrains: dict[Name, Terrain]
    pretrain: Pretrain
    finetune: Finetune
    evaluation: Evaluation
    video: Video

    @property
    def all_terrains(self) -> dict[str, Terrain]:
        return BENCHMARK | {"varied": VARIED} | self.terrains

    @property
    def runs(self) -> list[tuple[str, int]]:
        """Each arm that is listed, with each of its seeds."""
        return [
            (arm, seed) for arm in self.arms for seed in dict.fromkeys([*self.seeds, *self.more_seeds.get(arm, ())])
        ]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.experiment.casefold() == "reference":
            raise ValueError("experiment: results/reference/ holds the published results; choose another name")
        if self.backend == "native" and self.device == "gpu":
            raise ValueError("backend: the native back end runs on the CPU, so it cannot have device 'gpu'")
        if self.task != "g1" and self.baseline:
            raise ValueError("baseline: only the g1 task starts from a checkpoint")
        for name in self.terrains:
            if name in BENCHMARK or name == STOCK_TASK:
                raise ValueError(f"terrains.{name}: the benchmark is fixed; give your terrain another name")
        uses = {
            "finetune.terrains": list(self.finetune.terrains),
            "evaluation.terrains": self.evaluation.terrains,
            "evaluation.blanking": self.evaluation.blanking,
            "video.terrain": [self.video.terrain],
        }
        for key, names in uses.items():
            for name in names:
                if name not in self.all_terrains:
                    raise ValueError(f"{key}: {unknown('terrain', name, self.all_terrains)}")
        if self.finetune.simulation.timestep > SNOW_TIMESTEP:
            raise ValueError("finetune.simulation.timestep: snow is stable only up to 0.00667")
        if not sum(self.finetune.terrains.values()):
            raise ValueError("finetune.terrains: at least one weight must be above zero")
        evaluations = len(self.runs) * len(self.evaluation.terrains)
        if evaluations > MAX_EVALUATIONS:
            raise ValueError(f"runs × evaluation.terrains is {evaluations}; the limit is {MAX_EVALUATIONS}")
        return self
