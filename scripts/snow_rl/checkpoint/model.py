"""A Brax PPO checkpoint in memory."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from snow_rl.errors import SnowError

Statistic = Any  # an array, or a dict of them by observation key
FLAT_KEY = "state"  # what the only input of a checkpoint with flat observations is called
USUAL_KEYS = {"actor": FLAT_KEY, "critic": "privileged_state"}  # as in Playground
STATISTICS = ("mean", "std", "summed_variance")
STD_RANGE = 1e-6, 1e6  # Brax clips every std to this
ASSUMED_COUNT = 200_000_000  # for a file that keeps none; it lets fine-tuning barely move the statistics
ASSUMED_STD = 0.3  # of exploration, for an actor that outputs only its mean
EXACT_GELU = "exact_gelu"  # PyTorch's. Brax's `gelu` is the tanh approximation
TRIMMED = "trimmed"  # the fact that an outer loop corrects the policy's command
RECORDED_FACTS = ("insertions", "layout", "layout_digest", TRIMMED)  # of a manifest's, those that a single file keeps


class NeedsActivation(SnowError):
    def __init__(self, path: Path, usual: str) -> None:
        super().__init__(f"{path} does not record its activation; name it with --activation ({usual})")


def by_key(statistic: Statistic) -> dict[str, np.ndarray]:
    named = statistic if isinstance(statistic, Mapping) else {FLAT_KEY: statistic}
    return {key: np.asarray(values) for key, values in named.items()}


def map_keys(function: Callable[[str, Any], Any], statistic: Statistic) -> Statistic:
    if isinstance(statistic, Mapping):
        return {key: function(key, values) for key, values in statistic.items()}
    return function(FLAT_KEY, statistic)


@dataclass(frozen=True)
class Normaliser:
    """The fields of Brax's RunningStatisticsState that reach the disk."""

    mean: Statistic
    std: Statistic
    summed_variance: Statistic
    count: int | float  # Brax once stored a float, and now a UInt64
    std_eps: float = 0.0

    @property
    def sizes(self) -> dict[str, int]:
        return {key: len(mean) for key, mean in by_key(self.mean).items()}

    @property
    def is_ema(self) -> bool:
        """Brax saves no mode. `summed_variance` is the variance in EMA mode, and count times it in Welford's."""
        summed = np.concatenate([values.ravel() for values in by_key(self.summed_variance).values()])
        std = np.concatenate([values.ravel() for values in by_key(self.std).values()])
        variance = np.square(std, dtype=float) - self.std_eps
        informative = (summed > 0) & (variance > 0.01 * self.std_eps)
        if self.count <= 1 or not informative.any():
            return False
        return bool(np.median(summed[informative] / variance[informative]) < np.sqrt(float(self.count)))

    def as_welford(self) -> Normaliser:
        """The same statistics in the form that Brax's loader takes all to have."""
        if not self.is_ema:
            return self
        summed = map_keys(lambda _, variance: variance * np.float32(self.count), self.summed_variance)
        return dataclasses.replace(self, summed_variance=summed)

    def summed_variance_for(self, std: np.ndarray) -> np.ndarray:
        """The entries from which Brax's next update recomputes this std."""
        variance = np.maximum(np.square(std, dtype=float) - self.std_eps, 0)
        return (variance * (1 if self.is_ema else self.count)).astype(np.float32)

    def updated(self, batch: Mapping[str, np.ndarray]) -> Normaliser:
        """Brax's update for a batch of (sample, channel) arrays. Its two modes differ only in what they store."""
        size = len(next(iter(batch.values())))
        count, is_ema = self.count + size, self.is_ema

        def pooled(key: str, summed: np.ndarray) -> np.ndarray:
            shift = batch[key].mean(axis=0) - by_key(self.mean)[key]
            summed = np.asarray(summed, float) * (self.count if is_ema else 1)
            return (summed + size * batch[key].var(axis=0) + shift**2 * size * self.count / count) / count

        variance = map_keys(pooled, self.summed_variance)
        return dataclasses.replace(
            self,
            count=count,
            mean=map_keys(lambda key, mean: mean + (batch[key].mean(axis=0) - mean) * size / count, self.mean),
            std=map_keys(lambda _, values: np.clip(np.sqrt(values + self.std_eps), *STD_RANGE), variance),
            summed_variance=map_keys(lambda _, values: values * (1 if is_ema else count), variance),
        )

    def with_key(self, key: str, mean: np.ndarray, std: np.ndarray) -> Normaliser:
        return dataclasses.replace(
            self,
            mean=by_key(self.mean) | {key: mean},
            std=by_key(self.std) | {key: std},
            summed_variance=by_key(self.summed_variance) | {key: self.summed_variance_for(std)},
        )


class Architecture(BaseModel):
    """The arguments of Brax's make_ppo_networks that decide what the weights compute."""

    model_config = ConfigDict(frozen=True)

    normalize_observations: bool = True
    activation: str = "silu"
    distribution_type: Literal["tanh_normal", "normal"] = "tanh_normal"
    noise_std_type: Literal["scalar", "log"] = "scalar"
    state_dependent_std: bool = False
    mean_clip_scale: float | None = None
    policy_hidden_layer_sizes: list[int] = [32] * 4
    value_hidden_layer_sizes: list[int] = [256] * 5
    policy_obs_key: str = "state"
    value_obs_key: str = "state"
    use_distributional_critic: bool = False
    num_quantiles: int = 32

    def brax_keywords(self) -> dict[str, Any]:
        return self.model_dump(exclude={"normalize_observations"})


def layers(network: Any) -> list[dict[str, Any]]:
    """A network's dense layers from input to output (to the mean, for a `normal` policy)."""
    params = network["params"]
    trunk = params.get("MLP_0", params)
    hidden = [trunk[f"hidden_{index}"] for index in range(sum(name.startswith("hidden_") for name in trunk))]
    return [*hidden, params["Dense_0"]] if "Dense_0" in params else hidden


def input_size(network: Any) -> int:
    return layers(network)[0]["kernel"].shape[0]


def mlp(dense: list[dict[str, np.ndarray]]) -> dict[str, Any]:
    return {f"hidden_{index}": layer for index, layer in enumerate(dense)}


def normal_policy(dense: list[dict[str, np.ndarray]], std_type: str, std: np.ndarray) -> dict[str, Any]:
    """The params of a `normal` head, whose `std` is a logarithm if its type is `log`."""
    noise = {"std_logparam": {"log_value": std}} if std_type == "log" else {"std_param": {"value": std}}
    return {"params": {"MLP_0": mlp(dense[:-1]), "Dense_0": dense[-1], **noise}}


def likeliest_key(sizes: Mapping[str, int], role: str, network: Any) -> str:
    """Weights do not say which observation they read, so go by width, and then by Playground's names."""
    fitting = [key for key, size in sizes.items() if size == input_size(network)]
    if len(fitting) != 1 and USUAL_KEYS[role] not in fitting:
        raise SnowError(f"cannot tell which of {sizes} the {role} reads with its {input_size(network)} inputs")
    return USUAL_KEYS[role] if USUAL_KEYS[role] in fitting else fitting[0]


@dataclass(frozen=True)
class Checkpoint:
    normaliser: Normaliser
    policy: Any
    value: Any | None
    architecture: Architecture
    manifest: dict[str, Any] | None = None

    @property
    def is_trimmed(self) -> bool:
        return (self.manifest or {}).get(TRIMMED) is True

    @property
    def observation_size(self) -> Any:
        """An int, or a dict of them by observation key."""
        return map_keys(lambda _, values: values.shape[-1], self.normaliser.mean)

    @property
    def input_sizes(self) -> dict[str, int]:
        return self.normaliser.sizes

    @property
    def readers(self) -> dict[str, str]:
        """The observation key of each network."""
        return {role: key for role, (key, _) in self.networks.items()}

    @property
    def action_size(self) -> int:
        outputs = layers(self.policy)[-1]["bias"].shape[0]
        return outputs // 2 if self.architecture.distribution_type == "tanh_normal" else outputs

    @property
    def networks(self) -> dict[str, tuple[str, Any]]:
        """The observation key and the weights of the actor and, if there is one, the critic."""
        keyed = isinstance(self.normaliser.mean, Mapping)
        found = {"actor": (self.architecture.policy_obs_key if keyed else FLAT_KEY, self.policy)}
        if self.value is not None:
            found["critic"] = self.architecture.value_obs_key if keyed else FLAT_KEY, self.value
        return found
