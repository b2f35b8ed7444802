"""python examples/stable_baselines3_ppo.py STEPS, then: snow-rl evaluate sb3.onnx --assume-layout --terrain shallow"""

import sys

import gymnasium
import torch
from snow_rl.envs.sb3 import Sb3Env
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor

envs = VecMonitor(Sb3Env(gymnasium.make_vec("SnowG1-v0", num_envs=256, terrain="shallow", robot="ideal")))
network = {"net_arch": [256, 128], "log_std_init": -1}
model = PPO("MlpPolicy", envs, n_steps=24, batch_size=768, n_epochs=4, policy_kwargs=network, seed=0, verbose=1)
model.learn(int(sys.argv[1]))

actor = torch.nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net).cpu()
torch.onnx.export(actor, torch.zeros(1, 156), "sb3.onnx", dynamo=False)
