"""What the rules' params read from the config, where that takes more than a line."""

from typing import Any, NamedTuple

from snow_rl.config.arms import BASELINE, Arm
from snow_rl.config.schema import Config
from snow_rl.config.terrain import Terrain
from snow_rl.config.training import Simulation
from snow_rl.files import json_digest

FEW_EPISODES = 32  # where each is slow, or yields thousands of samples
BENCHMARK = "benchmark"
CROSS_CHECKS: dict[str, dict[str, Any]] = {
    "native": {"backend": "native", "device": "cpu"},
    "half_timestep": {"backend": "native", "device": "cpu", "timestep": Simulation().timestep / 2},
    "mjx": {"backend": "mjx"},
}


class Simulator(NamedTuple):
    backend: str
    device: str
    timestep: float
    episodes: int


def simulator(config: Config, name: str) -> Simulator:
    """How an evaluation runs: as the benchmark, or as one of the cross-checks."""
    is_slow = name == "mjx" and config.device != "gpu"
    episodes = min(config.evaluation.episodes, FEW_EPISODES) if is_slow else config.evaluation.episodes
    benchmark = Simulator(config.backend, config.device, Simulation().timestep, episodes)
    return benchmark._replace(**CROSS_CHECKS.get(name, {}))


def named_terrains(config: Config, names: list[str]) -> list[tuple[str, Terrain]]:
    return [(name, config.all_terrains[name]) for name in names]


def terrain_mix(config: Config, arm: Arm) -> list[tuple[Terrain, float]]:
    return [(config.all_terrains[name], weight) for name, weight in sorted(arm.finetune.terrains.items()) if weight]


def training_seed(seed: int, replicate: int) -> int:
    """Replicates are independent, so they share no random numbers."""
    return int(json_digest([seed, replicate]), 16) % 2**31 if replicate else seed


def blanking_terrains(config: Config, policy: str, simulator: str) -> list[tuple[str, Terrain]]:
    """Only the first arm that sees everything is scored with its sensors blanked."""
    sighted = [name for name, arm in config.listed_arms.items() if not arm.blank]
    is_chosen = simulator == BENCHMARK and [policy] == sighted[:1]
    return named_terrains(config, config.evaluation.blanking) if is_chosen else []


def is_scored_by_depth(config: Config, policy: str, simulator: str) -> bool:
    return simulator == BENCHMARK and (policy == BASELINE or config.arm(policy).by_depth)


def description(config: Config) -> dict[str, Any]:
    """For tables/experiment.json, from which the figures and the report learn the arms and terrains."""
    facts: dict[str, Any] = {"task": config.task, "smoke": config.smoke}
    if config.task != "g1":
        return facts | {"arms": {}, "terrains": {}}
    arms, terrains = {}, [*config.evaluation.terrains, *config.evaluation.blanking]
    for name in dict.fromkeys(run.policy for run in config.runs):
        arm = config.arm(name)
        arms[name] = {"start": arm.start, "blank": arm.blank, "steps": arm.finetune.ppo.steps, "recipe": arm.overrides}
        terrains += [terrain for terrain, weight in arm.finetune.terrains.items() if weight]
    facts |= {"arms": arms, "courses": {name: course for name, course, _ in config.trials}, "primary": config.primary}
    if not config.baseline:
        facts["baseline_steps"] = sum(stage.ppo.steps for stage in (config.pretrain, config.adapted) if stage)
    on_courses = {name: terrain for _, _, own in config.trials for name, terrain in own}
    return facts | {"terrains": on_courses | dict(named_terrains(config, terrains))}
