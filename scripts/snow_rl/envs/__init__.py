"""Importing this registers the snow task with Gymnasium and with MuJoCo Playground."""

import gymnasium
from mujoco_playground import dm_control_suite

from snow_rl.envs.playground import G1JoystickSnow, default_config

gymnasium.register(
    "SnowG1-v0", entry_point="snow_rl.envs.gym:SnowEnv", vector_entry_point="snow_rl.envs.gym:SnowVectorEnv"
)
# Whatever is registered under `locomotion` has Menagerie cloned before it loads.
dm_control_suite.register_environment("G1JoystickSnow", G1JoystickSnow, default_config)
