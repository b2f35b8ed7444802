"""Score a policy on `joystick` under other conditions than the benchmark's.

uv run python benchmarks/robustness.py OUT.csv CKPT...
"""

import sys
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import pandas as pd
from snow_rl.config.course import COURSES
from snow_rl.config.terrain import BENCHMARK, Terrain
from snow_rl.config.training import Sensors
from snow_rl.evaluation.actor import Actor
from snow_rl.evaluation.benchmark import RULES
from snow_rl.evaluation.courses import CourseG1, Trial
from snow_rl.evaluation.opening import open_actor
from snow_rl.physics import choose_backend
from snow_rl.tasks.robots import Info, RealRobot
from tqdm import tqdm

COURSE, EPISODES = COURSES["joystick"], 64
TERRAINS = {name: BENCHMARK[name] for name in ("deep", "ice")}
OTHER_SNOWS = "harrison", "sweden"


class DeadCrampons(CourseG1):
    def _lifetime(self, seed: jax.Array) -> jax.Array:
        return jnp.float32(-1)


class TwoStepsLate(RealRobot):
    def start(self, seed: jax.Array) -> Info:
        return super().start(seed) | {"delayed": jnp.zeros(self.physics.model.nu)}

    def arrived(self, info: Info, action: jax.Array) -> jax.Array:
        targets, info["delayed"] = info["delayed"], info["last_act"]  # `info` is this step's own copy
        return targets


def trial(actor: Actor, **rules: Any) -> Trial:
    return Trial(actor, COURSE, rules=RULES.model_copy(update=rules))


def conditions(actor: Actor) -> Iterator[tuple[str, Trial, dict[str, Terrain]]]:
    nominal = trial(actor)
    yield "nominal", nominal, TERRAINS
    for snow in OTHER_SNOWS:
        remade = {name: Terrain(**terrain.model_dump() | {"snow": snow}) for name, terrain in TERRAINS.items()}
        yield f"{snow} snow", nominal, remade
    yield "half the timestep", trial(actor, timestep=RULES.timestep / 2), TERRAINS

    noisy = Trial(actor, COURSE, sensors=Sensors(noise=2))
    noisy.task.robot.noise_level = 2
    yield "doubled noise", noisy, TERRAINS

    if actor.reads_crampon:
        dead = trial(actor)
        dead.task = DeadCrampons(COURSE, "native", is_trimmed=actor.is_trimmed)
        yield "dead crampons", dead, TERRAINS

    yield "no delay", trial(actor, prompt_share=1), TERRAINS
    late = trial(actor)
    late.task.robot = TwoStepsLate(late.task.physics, late.task.readout, late.task.settings)
    yield "40 ms delay", late, TERRAINS
    yield "MJX", Trial(actor, COURSE, "mjx"), TERRAINS


def main(output: str, *checkpoints: str) -> None:
    choose_backend("native")
    tables = []
    for policy in checkpoints:
        for condition, each, terrains in tqdm(conditions(open_actor(policy)), desc=policy):
            for name, terrain in terrains.items():
                scores = each.episodes(terrain, EPISODES)[["episode", "success", "upright"]]
                tables.append(scores.astype(int).assign(policy=policy, condition=condition, terrain=name))
    table = pd.concat(tables)
    table.to_csv(output, index=False)
    print(table.groupby(["policy", "condition", "terrain"], sort=False)[["success", "upright"]].mean().round(2))


if __name__ == "__main__":
    main(*sys.argv[1:])
