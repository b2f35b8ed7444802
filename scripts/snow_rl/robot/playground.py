"""Playground's own G1 joystick task on MJX, which ours is held to. Every use of its private names is in this file."""

from mujoco import mjx
from mujoco_playground._src import mjx_env
from mujoco_playground._src.locomotion.g1 import joystick

from snow_rl.robot.model import g1_spec


class Joystick(joystick.Joystick):
    def __init__(self) -> None:
        config = joystick.default_config()
        config.impl = "jax"
        # The parent's constructor downloads the meshes, so do its work here.
        mjx_env.MjxEnv.__init__(self, config)
        self.config, self._mj_model = config, g1_spec().compile()
        self._mjx_model = mjx.put_model(self._mj_model, impl="jax")
        self._post_init()
