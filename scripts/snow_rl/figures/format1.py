"""Tables of format 1 have no experiment.json. This works out what it would say."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from pydantic import BaseModel

from snow_rl.figures.experiment import BASELINE, G1, RANDOM, Arm, Experiment
from snow_rl.sensing.layout import BLOCKS

HALFCHEETAH = "halfcheetah"
SMOKE_STEPS = 4096  # what the smoke preset trained for


class Budget(BaseModel):
    steps: int


class Settings(BaseModel):
    ppo: Budget | None = None
    smoke: bool = False
    terrains: list[tuple[Any, Any]] = []  # names and their ground, in a job that evaluates


class Job(BaseModel):
    """As much of a job's record as is needed here."""

    folder: str = ""
    inputs: dict[str, Any] = {}
    settings: Settings = Settings()


def migrate(tables: Mapping[str, pd.DataFrame], jobs: Mapping[str, Job], stamped: bool | None) -> Experiment:
    """`stamped` is whether the run's own figures were stamped as smoke output, if their record is at hand."""
    curves = tables.get("curves", pd.DataFrame(columns=["policy", "steps"]))
    arms: dict[str, Arm] = {}
    for policy, runs in curves.groupby("policy", sort=False):
        if policy not in (BASELINE, HALFCHEETAH):
            arms[policy] = Arm(blank=_blanked(runs), steps=int(runs["steps"].max()))
    terrains: dict[str, Any] = {}
    for name, job in jobs.items():
        kind, _, run = name.partition("/")
        policy = run.partition("/")[0]
        if kind == "evaluation":
            terrains |= dict(job.settings.terrains)
        if kind == "training" and job.settings.ppo:
            arm = arms.setdefault(policy, Arm())
            arm.start = BASELINE if "expanded" in job.inputs else RANDOM
            arm.steps = job.settings.ppo.steps
    if stamped is None:
        stamped = not curves.empty and curves["steps"].max() <= SMOKE_STEPS
        stamped |= bool(arms) and all(arm.steps and arm.steps <= SMOKE_STEPS for arm in arms.values())
    task = HALFCHEETAH if (curves["policy"] == HALFCHEETAH).any() else G1
    return Experiment(format_version=2, task=task, smoke=stamped, arms=arms, terrains=terrains)


def _blanked(runs: pd.DataFrame) -> list[str]:
    """A blanked input reads zero, so its weights stay exactly zero."""
    columns = {block: f"weight_rms/{block}" for block in BLOCKS}
    return [block for block, column in columns.items() if column in runs and (runs[column] == 0).all()]
