"""Time configs/halfcheetah.yaml's recipe in snow-rl and in Stable-Baselines3, one after the other.

uv run --with stable-baselines3 python benchmarks/stable_baselines3_ratio.py [STEPS]
"""

import sys
import tempfile
import time
from pathlib import Path

from snow_rl.config.load import load_config
from snow_rl.config.training import Pretrain
from snow_rl.resources import ROOT


def snow_rl(settings: Pretrain) -> None:
    from snow_rl.ppo.agent import fresh_checkpoint
    from snow_rl.ppo.iteration import Trainer
    from snow_rl.ppo.loop import train
    from snow_rl.tasks.halfcheetah import HalfCheetah

    task = HalfCheetah()
    with tempfile.TemporaryDirectory() as folder:
        train(Trainer(task, fresh_checkpoint(task, settings.network, 0), settings.ppo), 0, Path(folder))


def stable_baselines3(settings: Pretrain) -> None:
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    ppo = settings.ppo
    environments = VecNormalize(make_vec_env("HalfCheetah-v5", ppo.environments, seed=0), gamma=ppo.discount)
    # Its default networks, initialisation and Adam epsilon are already the recipe's.
    PPO(
        "MlpPolicy",
        environments,
        learning_rate=lambda remaining: ppo.learning_rate * remaining,
        n_steps=ppo.unroll,
        batch_size=ppo.minibatch,
        n_epochs=ppo.epochs,
        gamma=ppo.discount,
        gae_lambda=ppo.gae_lambda,
        clip_range=ppo.clip,
        clip_range_vf=ppo.value_clip,
        ent_coef=ppo.entropy_coefficient,
        vf_coef=ppo.value_coefficient,
        max_grad_norm=ppo.max_gradient_norm,
        device="cpu",
        seed=0,
    ).learn(ppo.steps)


if __name__ == "__main__":
    overrides = {"pretrain": {"ppo": {"steps": sys.argv[1]}}} if sys.argv[1:] else {}
    recipe, seconds = load_config([ROOT / "configs/halfcheetah.yaml"], overrides).pretrain, []
    for trainer in (snow_rl, stable_baselines3):
        started = time.perf_counter()
        trainer(recipe)
        seconds.append(time.perf_counter() - started)
        print(f"{trainer.__name__}: {seconds[-1]:.1f} s, with imports and compilation")
    print(f"ratio: {seconds[1] / seconds[0]:.2f}")
