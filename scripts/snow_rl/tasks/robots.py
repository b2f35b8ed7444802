"""What lies between a policy and the simulator: how its targets arrive, and what it is told of the body."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from snow_rl import noise
from snow_rl.config.training import Simulation
from snow_rl.physics import Data, Physics
from snow_rl.robot import motors, observation
from snow_rl.robot.readout import Readout
from snow_rl.sensing import instruments, odometry, onboard
from snow_rl.sensing.readings import Crampon, Reading
from snow_rl.tasks.streams import Noise

Info = dict[str, Any]


class IdealRobot:
    """Playground's."""

    noise_level = 1.0

    def __init__(self, physics: Physics, readout: Readout, settings: Simulation) -> None:
        self.physics, self.readout, self.settings = physics, readout, settings

    def start(self, seed: jax.Array) -> Info:
        """What it adds to an episode's books."""
        return {}

    def arrived(self, info: Info, action: jax.Array) -> jax.Array:
        return action

    def drive(self, data: Data, info: Info) -> Callable[[Data], Data]:
        """What sets the controls before each substep, given `data` with the step's targets."""
        return lambda data: data

    def move(self, data: Data, info: Info, substeps: int) -> Data:
        return self.physics.step(data, substeps)

    def sense(self, data: Data, info: Info) -> Info:
        return info

    def orientation(self, data: Data, info: Info) -> jax.Array:
        return data.orientation

    def stock_inputs(self, truth: dict[str, jax.Array], info: Info) -> jax.Array:
        parts = {name: truth[f"true_{name}"] for name in observation.NOISE}
        parts |= observation.intent(info["command"], info["last_act"], info["phase"])
        exact = jnp.concatenate([parts[name] for name in observation.ACTOR_PARTS])
        draws = noise.uniform(noise.stream(info["seed"], Noise.OBSERVATION), len(exact))
        return exact + self.noise_level * observation.ACTOR_NOISE * draws


class RealRobot(IdealRobot):
    """Its targets are a step late, its motors follow their curves, and it has to estimate its velocity."""

    def start(self, seed: jax.Array) -> Info:
        gains = noise.uniform(noise.streams(noise.stream(seed, Noise.GAINS), 2), self.physics.model.nu)
        is_late = noise.unit(noise.stream(seed, Noise.DELAY)) >= self.settings.prompt_share
        return {"gains": 1 + motors.GAIN_SPREAD * gains, "is_late": is_late, "odometry": odometry.Odometry.start()}

    def arrived(self, info: Info, action: jax.Array) -> jax.Array:
        return jnp.where(info["is_late"], info["last_act"], action)

    def drive(self, data: Data, info: Info) -> Callable[[Data], Data]:
        return functools.partial(motors.drive, data.ctrl, info["gains"])

    def move(self, data: Data, info: Info, substeps: int) -> Data:
        drive, is_last = self.drive(data, info), jnp.arange(substeps) == substeps - 1
        return jax.lax.scan(lambda now, read: (self.physics.step(drive(now), 1, read), None), data, is_last)[0]

    def sense(self, data: Data, info: Info) -> Info:
        return self.sense_with(Crampon.absent(), data, info, is_trusted=False)[0]

    def sense_with(self, crampon: Crampon, data: Data, info: Info, is_trusted: bool) -> tuple[Info, Reading]:
        """Read the instruments, and update the odometry, which also places the crampon's reading on the map."""
        seed = noise.stream(info["seed"], Noise.OBSERVATION)
        sensed = instruments.measure(seed, self.readout, data, self.noise_level)
        estimated, reading = odometry.update(info["odometry"], sensed, crampon, is_trusted)
        return info | {"sensed": sensed, "odometry": estimated}, reading

    def orientation(self, data: Data, info: Info) -> jax.Array:
        return info["sensed"].quaternion

    def stock_inputs(self, truth: dict[str, jax.Array], info: Info) -> jax.Array:
        return onboard.stock_inputs(info["sensed"], info["odometry"], info["command"], info["last_act"], info["phase"])


ROBOTS = {"ideal": IdealRobot, "real": RealRobot}
