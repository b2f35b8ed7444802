"""A Brax PPO checkpoint in memory."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

Statistic = Any  # an array, or a dict of them by observation key
FLAT_KEY = "state"  # what the only input of a checkpoint with flat observations is called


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
    def is_ema(self) -> bool:
        """Brax saves no mode. `summed_variance` is the variance in EMA mode, and count times it in Welford's."""
        summed = np.concatenate([values.ravel() for values in by_key(self.summed_variance).values()])
        std = np.concatenate([values.ravel() for values in by_key(self.std).values()])
        variance = np.square(std, dtype=float) - self.std_eps
        informative = (summed > 0) & (variance > 0.01 * self.std_eps)
        if self.count <= 1 or not informative.any():
            return False
        return bool(np.median(summed[informative] / variance[informative]) < np.sqrt(float(self.count)))

    def summed_variance_for(self, std: np.ndarray) -> np.ndarray:
        """The entries from which Brax's next update recomputes this std."""
        variance = np.maximum(np.square(std, dtype=float) - self.std_eps, 0)
        return (variance * (1 if self.is_ema else self.count)).astype(np.float32)

    def updated(self, batch: Mapping[str, np.ndarray]) -> "Normaliser":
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
            std=map_keys(lambda _, values: np.clip(np.sqrt(values + self.std_eps), 1e-6, 1e6), variance),
            summed_variance=map_keys(lambda _, values: values * (1 if is_ema else count), variance),
        )

    def with_key(self, key: str, mean: np.ndarray, std: np.ndarray) -> "Normaliser":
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


@dataclass(frozen=True)
class Checkpoint:
    normaliser: Normaliser
    policy: Any
    value: Any | None
    architecture: Architecture
    manifest: dict[str, Any] | None = None

    @property
    def observation_size(self) -> Any:
        """An int, or a dict of them by observation key."""
        return map_keys(lambda _, values: values.shape[-1], self.normaliser.mean)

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
