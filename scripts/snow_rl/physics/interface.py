"""What a task sees of a simulator: one environment's data, and two functions over it."""

from typing import Protocol

import jax
import jax.numpy as jnp
import mujoco
from flax import struct

from snow_rl.vectors import direction

# Fields that have the same name and shape in MjData and mjx.Data.
INPUTS = ("qpos", "qvel", "ctrl", "qacc_warmstart", "mocap_pos", "mocap_quat")
OUTPUTS = ("qpos", "qvel", "qacc_warmstart", "qacc", "sensordata", "site_xpos", "site_xmat", "actuator_force")
GRAVITY = "opt.gravity"  # among the overrides


class Data(struct.PyTreeNode):
    """After a step, sensors and sites describe the state one substep earlier, as in MuJoCo."""

    qpos: jax.Array
    qvel: jax.Array
    ctrl: jax.Array
    qacc: jax.Array
    qacc_warmstart: jax.Array
    sensordata: jax.Array
    site_xpos: jax.Array
    site_xmat: jax.Array
    actuator_force: jax.Array
    mocap_pos: jax.Array
    mocap_quat: jax.Array
    wrench: jax.Array  # world force and torque at the centre of mass of each loaded body
    overrides: dict[str, jax.Array]  # this environment's own values of model fields
    active: jax.Array  # where false, a back end may skip the work and return anything

    @property
    def orientation(self) -> jax.Array:
        """Of a model whose first joint is free."""
        return self.qpos[3:7]

    @property
    def up(self) -> jax.Array:
        """The unit vector against gravity."""
        return direction(-self.overrides[GRAVITY]) if GRAVITY in self.overrides else jnp.array([0.0, 0.0, 1.0])


class Physics(Protocol):
    model: mujoco.MjModel
    loaded_bodies: list[int]

    def forward(self, data: Data) -> Data: ...

    def step(self, data: Data, substeps: int, sensors: jax.Array | None = None) -> Data:
        """`sensors` says, for each or for all, whether it will be read. A back end may leave anything in the others."""


def make_data(physics: Physics, qpos: jax.Array, qvel: jax.Array) -> Data:
    model = physics.model
    return Data(
        qpos=qpos,
        qvel=qvel,
        ctrl=jnp.zeros(model.nu),
        qacc=jnp.zeros(model.nv),
        qacc_warmstart=jnp.zeros(model.nv),
        sensordata=jnp.zeros(model.nsensordata),
        site_xpos=jnp.zeros((model.nsite, 3)),
        site_xmat=jnp.zeros((model.nsite, 3, 3)),
        actuator_force=jnp.zeros(model.nu),
        mocap_pos=jnp.zeros((model.nmocap, 3)),
        mocap_quat=jnp.zeros((model.nmocap, 4)).at[:, 0].set(1.0),
        wrench=jnp.zeros((len(physics.loaded_bodies), 6)),
        overrides={},
        active=jnp.array(True),
    )
