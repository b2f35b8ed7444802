"""Brax's own trainer, which needs JAX 0.9 or older, goes on from the expanded baseline.

python examples/brax_ppo.py STEPS [ENVIRONMENTS], then: snow-rl evaluate brax --assume-layout --terrain shallow
"""

import functools
import json
import sys
from pathlib import Path

import snow_rl
import snow_rl.envs
from brax.training.agents.ppo import networks, train
from mujoco_playground import registry, wrapper

steps, count = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 256
start = Path("expanded").resolve()
snow_rl.save(snow_rl.expand("reference"), start)
network = json.loads((start / "ppo_network_config.json").read_text())["network_factory_kwargs"]
network = {
    key: value for key, value in network.items() if value is not None and not key.endswith(("_fn", "activation"))
}

env = registry.load("G1JoystickSnow", config_overrides={"terrain": "shallow"})
train.train(
    env,
    steps,
    wrap_env_fn=wrapper.wrap_for_brax_training,
    network_factory=functools.partial(networks.make_ppo_networks, **network),
    restore_checkpoint_path=str(start),
    save_checkpoint_path=str(Path("brax").resolve()),
    normalize_observations=True,
    episode_length=env.episode_length,
    discounting=0.98,
    learning_rate=1e-4,
    num_envs=count,
    num_eval_envs=count,
    batch_size=count // 8,
    num_minibatches=8,
    unroll_length=20,
    num_evals=3,
    deterministic_eval=True,
    progress_fn=lambda step, found: print(step, found["eval/episode_reward"], found["eval/avg_episode_length"]),
)
