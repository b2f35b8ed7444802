"""python examples/rsl_rl_ppo.py STEPS, then: snow-rl evaluate rsl/policy.onnx --assume-layout --terrain shallow"""

import sys

import gymnasium
from rsl_rl.runners import OnPolicyRunner
from snow_rl.envs.rsl import RslEnv

env = RslEnv(gymnasium.make_vec("SnowG1-v0", num_envs=256, terrain="shallow", robot="ideal"))
network = {"class_name": "MLPModel", "hidden_dims": [256, 128], "obs_normalization": True}
config = {
    "algorithm": {"class_name": "PPO", "gamma": 0.97, "entropy_coef": 0.001, "desired_kl": 0.03},
    "actor": network | {"distribution_cfg": {"class_name": "GaussianDistribution", "init_std": 0.4}},
    "critic": network,
    "obs_groups": {"actor": ["state"], "critic": ["privileged_state"]},
    "num_steps_per_env": 24,
    "save_interval": 100,
}
runner = OnPolicyRunner(env, config, log_dir="rsl")
runner.learn(int(sys.argv[1]) // (24 * 256))
runner.export_policy_to_onnx("rsl")
