"""What the two stages that import a checkpoint share."""

import dataclasses
from typing import Any

from snow_rl.checkpoint import storage
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import TRIMMED, Checkpoint, by_key
from snow_rl.errors import SnowError
from snow_rl.evaluation.play import recorded_observations
from snow_rl.ppo.agent import with_fresh_critic
from snow_rl.robot.observation import ACTOR_KEY, CRITIC_KEY
from snow_rl.stages import Context, checkpoints
from snow_rl.tasks.flat import FlatG1


def save_for_training(context: Context, source: Checkpoint, task: type[FlatG1], **facts: Any) -> str:
    """An actor without a critic gets a fresh one, normalised for what it sees in `task`."""
    storage.require_finite(source)
    if source.architecture.use_distributional_critic:
        raise SnowError("fine-tuning needs a plain critic, and this checkpoint's is distributional")
    imported = _with_playground_keys(source)
    if imported.value is None:
        observations = recorded_observations(task(backend=context.backend), imported)[CRITIC_KEY]
        imported = with_fresh_critic(imported, observations, context.settings["seed"])
    facts |= {name: fact for name, fact in (source.manifest or {}).items() if name in ("assumed", TRIMMED)}
    facts |= {"definition": context.definition, "parent": weights_digest(source)}
    return checkpoints.save(dataclasses.replace(imported, manifest=facts), context.output)


def _with_playground_keys(source: Checkpoint) -> Checkpoint:
    names = dict(zip((ACTOR_KEY, CRITIC_KEY), (key for key, _ in source.networks.values()), strict=False))
    statistics = {
        field: {new: by_key(getattr(source.normaliser, field))[old] for new, old in names.items()}
        for field in ("mean", "std", "summed_variance")
    }
    # Brax builds a critic even to run an actor alone, so its key must exist.
    keys = {"policy_obs_key": ACTOR_KEY, "value_obs_key": ACTOR_KEY if source.value is None else CRITIC_KEY}
    normaliser = dataclasses.replace(source.normaliser, **statistics)  # type: ignore[arg-type]
    return dataclasses.replace(source, normaliser=normaliser, architecture=source.architecture.model_copy(update=keys))
