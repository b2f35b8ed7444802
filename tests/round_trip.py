"""Train with Brax's own PPO, expand, and resume with a wider observation. Prints the returns as JSON.

Run by test_round_trip.py in the current folder, in an environment whose JAX is old enough for `ppo.train`.
"""

import functools
import json
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
from brax import envs
from brax.training.agents.ppo import networks, train
from snow_rl.cli import main


class Homing(envs.Env):
    """Steer a point to the origin. The wider one also senses its distance and x - y, between x and y."""

    action_size, backend = 2, "none"

    def __init__(self, wide):
        self.wide = wide

    @property
    def observation_size(self):
        return {"state": 2 + 2 * self.wide, "privileged_state": 3 + self.wide}

    def reset(self, rng):
        place = jax.random.uniform(rng, (2,), minval=-3, maxval=3)
        return envs.State(place, self.observe(place), jnp.zeros(()), jnp.zeros(()))

    def step(self, state, action):
        place = state.pipeline_state + 0.5 * action
        return state.replace(pipeline_state=place, obs=self.observe(place), reward=-jnp.linalg.norm(place))

    def observe(self, place):
        (x, y), distance = 10 + 4 * place, jnp.linalg.norm(place)
        if self.wide:
            return {"state": jnp.array([x, distance, x - y, y]), "privileged_state": jnp.array([x, y, x * y, distance])}
        return {"state": jnp.array([x, y]), "privileged_state": jnp.array([x, y, x * y])}


def run(wide, steps, **options):
    """The return at each evaluation, from step 0, and the final params. Every run is evaluated from the same starts."""
    returns = []
    sizes = {"policy_hidden_layer_sizes": (16,), "value_hidden_layer_sizes": (16,)}
    _, params, _ = train.train(
        Homing(wide),
        steps,
        episode_length=16,
        num_envs=32,
        batch_size=16,
        num_minibatches=2,
        unroll_length=8,
        learning_rate=3e-3,
        normalize_observations=True,
        normalize_observations_mode="ema",
        network_factory=functools.partial(networks.make_ppo_networks, value_obs_key="privileged_state", **sizes),
        num_evals=2,
        deterministic_eval=True,
        progress_fn=lambda _, metrics: returns.append(float(metrics["eval/episode_reward"])),
        **options,
    )
    return returns, params


def latest_step(folder):
    """As Playground's --load_checkpoint_path finds it."""
    return max((step for step in Path(folder).resolve().iterdir() if step.is_dir()), key=lambda step: int(step.name))


if __name__ == "__main__":
    trained, params = run(False, 50_000, save_checkpoint_path=str(Path("run/checkpoints").resolve()))
    (old, _), _ = run(False, 256, restore_params=params)
    insert = ["--insert", "state:1:2", "privileged_state:3:1"]
    if main(["expand", "run", "wider/0", *insert]) or main(["verify", "run", "wider"]):
        sys.exit(1)
    resumed, wider = run(True, 2560, restore_checkpoint_path=str(latest_step("wider")))
    report = {
        "jax": jax.__version__,
        "trained": trained,
        "old": old,
        "resumed": resumed,
        "old_stds": params[0].std["state"].tolist(),
        "resumed_stds": wider[0].std["state"][::3].tolist(),
        "new_rows": float(jnp.abs(wider[1]["params"]["hidden_0"]["kernel"][1:3]).max()),
    }
    print(json.dumps(report))
