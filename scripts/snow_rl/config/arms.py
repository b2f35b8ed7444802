"""From recipes and a sweep to the arms of an experiment."""

import functools
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from snow_rl.config.layers import key_path, merged, nested, picked
from snow_rl.config.training import CONTROL_PERIOD, PPO, Curriculum, Network, Pretrain, Sensors, Simulation
from snow_rl.config.values import Distinct, Integer, Name, NonNegative, Real, Section, explain, unknown
from snow_rl.sensing.layout import BLOCKS

BASELINE, RANDOM = "baseline", "random"
ALL = "all"  # sensor blocks
SNOW_TIMESTEP = CONTROL_PERIOD / 3
MAX_ARMS = 1000
MAX_NAME_BYTES = 200  # an arm's name is part of file names


class Finetune(Section):
    terrains: dict[Name, NonNegative]
    sensors: Sensors
    simulation: Simulation
    curriculum: Curriculum
    ppo: PPO

    @model_validator(mode="after")
    def _can_train(self) -> Self:
        if self.simulation.timestep > SNOW_TIMESTEP:
            raise ValueError("simulation.timestep: snow is stable only up to 0.00667")
        if not sum(self.terrains.values()):
            raise ValueError("terrains: at least one weight must be above zero")
        return self


def _known_block(block: str) -> str:
    if block not in (*BLOCKS, ALL):
        raise ValueError(unknown("sensor block", block, (*BLOCKS, ALL)))
    return block


class Recipe(Section):
    start: Annotated[str, Field(min_length=1)] = BASELINE  # or RANDOM, or a checkpoint
    assume_layout: bool = False
    blank: Distinct[Annotated[str, AfterValidator(_known_block)]] = Field(default_factory=list)
    budget: Annotated[Real, Field(gt=0, le=1)] = 1.0
    by_depth: bool = True
    replicates: Annotated[Integer, Field(ge=1)] | None = None
    finetune: dict[str, Any] | None = None

    @model_validator(mode="before")
    @classmethod
    def _may_be_empty(cls, given: Any) -> Any:
        return {} if given is None else given


@dataclass(frozen=True)
class Arm:
    recipe: str
    start: str
    assume_layout: bool
    blank: list[str]
    by_depth: bool
    replicates: int | None  # it runs only in the first so many
    finetune: Finetune
    network: Network | None  # for random weights
    overrides: dict[str, Any]  # what the recipe and the sweep changed, to show


def make_arm(name: str, recipe: Recipe, finetune: Finetune, pretrain: Pretrain) -> Arm:
    settings = finetune.model_dump()
    if recipe.start == RANDOM:  # it must first learn to walk, and has no good actor to protect from a poor critic
        settings = merged(settings, {"curriculum": pretrain.curriculum.model_dump(), "ppo": {"critic_warmup_steps": 0}})
    try:
        own = Finetune.model_validate(merged(settings, recipe.finetune))
    except ValidationError as error:
        raise ValueError(f"arm {name}: finetune: {explain(error)}") from None
    overrides = {"finetune": picked(own.model_dump(mode="json"), recipe.finetune)} if recipe.finetune else {}
    if recipe.budget < 1:
        overrides["budget"] = recipe.budget
        own = own.model_copy(update={"ppo": _shortened(own.ppo, recipe.budget)})
    network = pretrain.network if recipe.start == RANDOM else None
    blank = [block for block in BLOCKS if block in recipe.blank or ALL in recipe.blank]
    return Arm(
        name, recipe.start, recipe.assume_layout, blank, recipe.by_depth, recipe.replicates, own, network, overrides
    )


def _shortened(ppo: PPO, share: float) -> PPO:
    """The warm-up is rounded down to whole rollouts, so that the actor always keeps one."""
    warmup = math.floor(ppo.warmup_iterations * share) * ppo.batch
    return ppo.model_copy(update={"steps": math.ceil(ppo.steps * share), "critic_warmup_steps": warmup})


def swept_arms(
    names: Sequence[str],
    recipes: Mapping[str, Recipe],
    sweep: Mapping[str, list[Any]],
    finetune: Finetune,
    pretrain: Pretrain,
) -> dict[str, Arm]:
    """One arm for each recipe and each combination of the sweep's values."""
    for key in sweep:
        if key_path(key)[0] not in Recipe.model_fields:
            raise ValueError(
                f"sweep: {key} is not an arm's setting; sweep start, blank, budget or a key below finetune"
            )
    count = len(names) * math.prod(map(len, sweep.values()))
    if count > MAX_ARMS:
        raise ValueError(f"arms × sweep is {count}; the limit is {MAX_ARMS}")
    arms = {}
    for name, *values in itertools.product(names, *sweep.values()):
        settings = functools.reduce(merged, map(nested, sweep, values, strict=True), recipes[name].model_dump())
        try:
            recipe = Recipe.model_validate(settings)
        except ValidationError as error:
            raise ValueError(f"sweep: {explain(error)}") from None
        arm = make_arm(name, recipe, finetune, pretrain)
        checked = recipe.model_dump() | arm.overrides
        label = ".".join([name, *(_label(key, sweep, checked) for key in sweep)])
        if label in arms:
            raise ValueError(f"sweep: two of its values give the same arm, {label}")
        if len(label.encode()) > MAX_NAME_BYTES:
            raise ValueError(f"sweep: the name {label:.80}… is longer than {MAX_NAME_BYTES} bytes, which is the limit")
        arms[label] = arm
    return arms


def _label(key: str, sweep: Mapping[str, Any], settings: Any) -> str:
    """Such as `learning_rate-0.0003`, however the number was typed."""
    path = key_path(key)
    is_unique = [key_path(other)[-1] for other in sweep].count(path[-1]) == 1
    value = functools.reduce(lambda section, name: section[name], path, settings)
    return re.sub(r"[^\w.-]+", "_", f"{path[-1] if is_unique else '_'.join(path[-2:])}-{_text(value)}")


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "_".join(f"{key}-{_text(item)}" for key, item in value.items())
    if isinstance(value, list):
        return "_".join(map(_text, value)) or "none"
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return value if isinstance(value, str) else str(value).lower()
