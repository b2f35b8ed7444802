"""Take a user's checkpoint or ONNX actor as the baseline."""

import dataclasses

from snow_rl.checkpoint import storage
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import Checkpoint, by_key
from snow_rl.errors import SnowError
from snow_rl.evaluation.play import recorded_observations, require_g1
from snow_rl.ppo.agent import with_fresh_critic
from snow_rl.sensing.layout import ACTOR_KEY, CRITIC_KEY, STOCK_SIZES
from snow_rl.stages import Context
from snow_rl.tasks.flat import FlatG1


def run(context: Context) -> None:
    assert context.imported_baseline
    source = storage.load(context.imported_baseline)
    storage.require_finite(source)
    require_g1(source, STOCK_SIZES)
    if source.architecture.use_distributional_critic:
        raise SnowError("fine-tuning needs a plain critic, and this checkpoint's is distributional")
    baseline = _with_playground_keys(source)
    if baseline.value is None:
        observations = recorded_observations(FlatG1(context.backend), baseline)[CRITIC_KEY]
        baseline = with_fresh_critic(baseline, observations, context.settings["seed"])
    facts = {"definition": context.definition, "parent": weights_digest(source)}
    storage.save(dataclasses.replace(baseline, manifest=facts), context.output)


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
