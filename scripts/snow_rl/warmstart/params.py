"""The same surgery on Brax's in-memory `(normaliser, policy)` or `(normaliser, policy, value)`."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from snow_rl.checkpoint.model import STATISTICS, USUAL_KEYS, Normaliser, input_size, likeliest_key
from snow_rl.errors import SnowError
from snow_rl.warmstart.expand import Insertion, expand_network, expand_normaliser, new_channels
from snow_rl.warmstart.verify import TOLERANCE, VerificationError

Params = Sequence[Any]


def expand_params(params: Params, actor_obs_size: int, critic_obs_size: int | None = None) -> Params:
    """Pad the actor's and the critic's inputs at the tail, up to these sizes."""
    normaliser = _normaliser(params)
    if not getattr(params[0], "mode", 0):  # Welford's, which Brax's loader claims whatever was saved
        normaliser = normaliser.as_welford()
    sizes = normaliser.sizes
    actor_key, critic_key = _keys(params, sizes)
    wanted = {actor_key: _width(actor_obs_size)}
    if critic_key is not None and critic_obs_size is not None:
        wanted.setdefault(critic_key, _width(critic_obs_size))
        if wanted[critic_key] != _width(critic_obs_size):
            raise SnowError(f"actor and critic both read {actor_key!r}, so they cannot take different sizes")
    for key, size in wanted.items():
        if size < sizes[key]:
            raise SnowError(f"cannot shrink {key!r} from {sizes[key]} to {size} inputs")
    growth = [Insertion(key, sizes[key], size - sizes[key]) for key, size in wanted.items() if size > sizes[key]]
    masks = new_channels(sizes, growth)
    wider = expand_normaliser(normaliser, masks, {})
    statistics = {name: jax.tree.map(jnp.asarray, getattr(wider, name)) for name in STATISTICS}
    keyed = zip(params[1:], (actor_key, critic_key or actor_key), strict=False)
    networks = [jax.tree.map(jnp.asarray, expand_network(network, masks[key])) for network, key in keyed]
    return (list if isinstance(params, list) else tuple)([dataclasses.replace(params[0], **statistics), *networks])


def expand_for_env(params: Params, env: Any) -> Params:
    """Pad the inputs up to `env.observation_size`."""
    return expand_params(params, *_env_sizes(params, env))


def added_channel_slice(baseline_actor_size: int, env: Any) -> slice:
    """Where the channels that the baseline never saw lie in the actor's observation."""
    size = _env_size(env, USUAL_KEYS["actor"])
    if size < baseline_actor_size:
        raise SnowError(f"the environment has {size} actor inputs, fewer than the baseline's {baseline_actor_size}")
    return slice(baseline_actor_size, size)


def assert_behaviourally_identical(
    baseline_apply: Callable[[Any, Any], Any],
    expanded_apply: Callable[[Any, Any], Any],
    baseline_params: Any,
    expanded_params: Any,
    baseline_obs: Any,
    expanded_obs: Any,
    tolerance: float = TOLERANCE,
) -> float:
    """The largest difference between the two `apply(params, obs)`. Raises if it is NaN or past `tolerance`."""
    before = [np.asarray(leaf, float) for leaf in jax.tree.leaves(baseline_apply(baseline_params, baseline_obs))]
    after = [np.asarray(leaf, float) for leaf in jax.tree.leaves(expanded_apply(expanded_params, expanded_obs))]
    shapes = [[leaf.shape for leaf in leaves] for leaves in (before, after)]
    if shapes[0] != shapes[1] or not sum(leaf.size for leaf in before):
        raise VerificationError(f"the outputs cannot be compared: their shapes are {shapes[0]} and {shapes[1]}")
    deviation = float(np.concatenate([np.abs(a - b).ravel() for a, b in zip(before, after, strict=True)]).max())
    if not deviation <= tolerance:
        raise VerificationError(f"the outputs deviate by {deviation:.3g}, past the tolerance of {tolerance:g}")
    return deviation


def summarise(params: Params, env: Any) -> str:
    """One line a network: its inputs, the environment's, and whether they fit."""
    lines = []
    for role, network, offered in zip(("actor", "critic"), params[1:], _env_sizes(params, env), strict=False):
        size = input_size(network)
        gap = (offered or size) - size
        verdict = "fits" if not gap else f"needs {gap} more rows" if gap > 0 else f"has {-gap} rows too many"
        lines.append(f"{role}: {size} inputs, the environment gives {offered}: {verdict}")
    return "\n".join(lines)


def _normaliser(params: Params) -> Normaliser:
    if len(params) not in (2, 3):
        raise SnowError(f"expected (normaliser, policy) or (normaliser, policy, value), not {len(params)} items")
    state = params[0]
    statistics = {name: jax.tree.map(np.asarray, getattr(state, name)) for name in STATISTICS}
    return Normaliser(**statistics, count=int(state.count), std_eps=float(getattr(state, "std_eps", 0)))


def _keys(params: Params, sizes: dict[str, int]) -> tuple[str, str | None]:
    actor_key = likeliest_key(sizes, "actor", params[1])
    if len(params) == 3:
        return actor_key, likeliest_key(sizes, "critic", params[2])
    others = [key for key in sizes if key != actor_key]
    if USUAL_KEYS["critic"] in others:
        return actor_key, USUAL_KEYS["critic"]
    return actor_key, others[0] if len(others) == 1 else None


def _width(size: Any) -> int:
    return int(np.ravel(size)[-1])


def _env_size(env: Any, key: str) -> int:
    sizes = env.observation_size
    if isinstance(sizes, Mapping) and key not in sizes:
        raise SnowError(f"the environment has no observation {key!r}, only {', '.join(sizes)}")
    return _width(sizes[key] if isinstance(sizes, Mapping) else sizes)


def _env_sizes(params: Params, env: Any) -> tuple[int, int | None]:
    actor_key, critic_key = _keys(params, _normaliser(params).sizes)
    return _env_size(env, actor_key), None if critic_key is None else _env_size(env, critic_key)
