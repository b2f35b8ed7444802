"""How much more load each foot's ground can take."""

import jax
import jax.numpy as jnp

TRANSFER_TIME = 0.2  # s that a walk spends shifting its weight


def bilateral_reserve(foot: dict[str, jax.Array]) -> dict[str, jax.Array]:
    reserve = foot["bearing"] - 2 * foot["bearing_sigma"] - foot["load"]
    receiving = jax.nn.softmax(-foot["load"] / 20.0)  # weight goes to the foot that carries less
    return {
        "reserve": reserve,
        "total": reserve.sum(),
        "sinkage_difference": foot["sinkage"][0] - foot["sinkage"][1],
        "transfer_rate": (receiving * jnp.maximum(reserve, 0)).sum() / TRANSFER_TIME,
    }
