"""What an engineer checks before switching a robot on, and the motors' work."""

import jax
import jax.numpy as jnp

from snow_rl.physics import Data
from snow_rl.robot import body, motors
from snow_rl.snow.contact import Substep
from snow_rl.tasks.interface import State
from snow_rl.tasks.snow import SnowG1

LEGS = slice(len(body.LEGS))
LEAST_AVAILABLE = 1.0  # N·m; an ideal motor can run past the speed at which a real one has none
AT_STOP = 0.01  # rad
LANDED_AFTER = 25  # steps; a robot starts from a random pose, in which its feet may be in the air or in the ground


class GaugedG1(SnowG1):
    def gauges(self, before: Data, substeps: Substep) -> dict[str, jax.Array]:
        model, velocities = self.physics.model, jnp.concatenate([before.qvel[None], substeps.qvel])[:, 6:]
        torque = motors.torque(model, substeps.actuator_force, velocities[:-1])
        available = jnp.maximum(motors.available(torque, velocities[:-1]), LEAST_AVAILABLE)
        return {
            "work": jnp.abs(motors.work(model, substeps.actuator_force, velocities)).sum(),
            "peak_joint_speed": (jnp.abs(velocities) / motors.NO_LOAD_SPEED)[:, LEGS].max(),
            "peak_torque": (jnp.abs(torque) / available)[:, LEGS].max(),
            "impact_load": (substeps.firm_load + substeps.soft_load).max() / body.BODY_WEIGHT,
        }


def record(state: State) -> dict[str, jax.Array]:
    angles, (lowest, highest) = state.data.qpos[7:][LEGS], body.JOINT_RANGES[LEGS].T
    at_stop = ((angles < lowest + AT_STOP) | (angles > highest - AT_STOP)).any()
    return state.info["gauges"] | {"targets": body.targets(state.info["last_act"])[LEGS], "at_stop": at_stop}


def checks(steps: dict[str, jax.Array]) -> dict[str, jax.Array]:
    """By episode, of the leg joints."""
    changes = jnp.square(jnp.diff(steps["targets"], axis=0)).mean(axis=-1)
    return {
        "action_rate": jnp.sqrt(jnp.mean(changes, axis=0, where=steps["counted"][1:])),
        "peak_joint_speed": steps["peak_joint_speed"].max(axis=0),
        "peak_torque": steps["peak_torque"].max(axis=0),
        "at_joint_stop": steps["at_stop"].sum(axis=0) / steps["counted"].sum(axis=0),
        "impact_load": steps["impact_load"][LANDED_AFTER:].max(axis=0, initial=0),
    }
