"""Gymnasium's vector beside the trainer's own rollout, with the same task and policy, taking turns."""

import statistics
import time

import gymnasium
import jax
import snow_rl.envs
from snow_rl.config.load import load_config
from snow_rl.envs.choice import choose_task
from snow_rl.evaluation.play import g1_policy
from snow_rl.ppo.iteration import Trainer

TURNS, WARM_UP = 40, 5


def main() -> None:
    checkpoint, settings = snow_rl.load("reference-snow"), load_config().finetune.ppo
    envs, policy = gymnasium.make_vec("SnowG1-v0", settings.environments), g1_policy(checkpoint)
    trainer = Trainer(choose_task("native"), checkpoint, settings)
    state, obs = trainer.initial_state(0), envs.reset(seed=0)[0]
    collect = jax.jit(
        lambda state: (state.replace(envs=(found := trainer.collect(state))[0]), found[1]), donate_argnums=0
    )
    ours, theirs = [], []
    for turn in range(TURNS):
        started = time.perf_counter()
        state = jax.block_until_ready(collect(state.replace(key=jax.random.PRNGKey(turn))))[0]
        ours.append(time.perf_counter() - started)
        for _ in range(settings.unroll):
            obs = envs.step(policy(obs))[0]
        theirs.append(time.perf_counter() - started - ours[-1])
    rollout, vector = (
        settings.environments * settings.unroll / statistics.mean(each[WARM_UP:]) for each in (ours, theirs)
    )
    print(f"rollout {rollout:.0f} steps/s, Gymnasium {vector:.0f}, ratio {vector / rollout:.2f}")


if __name__ == "__main__":
    main()
