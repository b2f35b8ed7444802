"""python examples/stable_baselines3_ppo.py STEPS, then: snow-rl evaluate sb3.onnx --assume-layout --terrain shallow"""

import sys

import snow_rl.envs  # noqa: F401
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

envs = make_vec_env("SnowG1-v0", n_envs=8, seed=0, env_kwargs={"terrain": "shallow", "robot": "ideal"})
network = {"net_arch": [256, 128], "log_std_init": -1}
model = PPO("MlpPolicy", envs, n_steps=256, batch_size=256, gamma=0.97, policy_kwargs=network, seed=0, verbose=1)
model.learn(int(sys.argv[1]))

actor = torch.nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net).cpu()
torch.onnx.export(actor, torch.zeros(1, 156), "sb3.onnx", dynamo=False)
