"""A bevameter: a sole-sized plate, pressed and dragged through the simulator and read at its motors."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pandas as pd

from snow_rl.config.terrain import SNOWS, Snow, Terrain
from snow_rl.config.training import CONTROL_PERIOD
from snow_rl.physics import GRAVITY, make_data, make_physics
from snow_rl.robot import body
from snow_rl.snow import constants as c
from snow_rl.snow import rig
from snow_rl.snow.contact import SnowContact, no_footprints
from snow_rl.snow.terrain import Ground

STEPS = 600
PEAK_LOAD = 400.0
DRAG_SPEED = 0.2  # m/s; at a quarter of this, MuJoCo's soft contact creeps at up to 13% less drag
DAMPING = np.array([2e4, 20.0])  # along x, where it makes the motor a speed servo, and along z
SHEAR_LOADS = (100.0, 200.0, 300.0, 400.0)
LAYERS = {
    "bottomless": {"depth": 1.0, "density": 100},
    "finite": {"depth": 0.198, "density": 200},
    "thin": {"depth": 0.01, "density": 200},
}
XML = f"""
<mujoco>
  <option gravity="0 0 0"/>
  <default><geom contype="0" conaffinity="0"/><joint type="slide"/></default>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 0.01"/>
    <body name="plate">
      <joint name="x" axis="1 0 0" damping="{DAMPING[0]}"/>
      <joint name="y" axis="0 1 0" damping="{DAMPING[0]}"/>
      <joint name="z" axis="0 0 1" damping="{DAMPING[1]}"/>
      <geom name="sole" type="box" pos="0 0 0.008" size="{body.SOLE_LENGTH / 2} {body.SOLE_WIDTH / 2} 0.008" mass="2"/>
    </body>
  </worldbody>
  <contact><pair geom1="sole" geom2="floor" condim="3" friction="{c.FLOOR_FRICTION} {c.FLOOR_FRICTION}"/></contact>
  <actuator><motor joint="x" gear="{DAMPING[0]}"/><motor joint="z" gear="-1"/></actuator>
</mujoco>
"""


def level_layer(snow: Snow, layer: str, **changes: Any) -> Terrain:
    return Terrain(**{"snow": snow, "depth_variation": 0, **LAYERS[layer], **changes})


def bevameter(backend: str = "native", timestep: float = 0.002) -> Callable[..., pd.DataFrame]:
    """Returns `run(terrain, load, speed)`: one downward force and one forward speed a control step."""
    spec, legs = mujoco.MjSpec.from_string(XML), [rig.Leg("sole")]
    spec.option.timestep = timestep
    bodies = rig.fit_for_snow(spec, legs)
    model = spec.compile()
    physics = make_physics(backend, model, [model.body(name).id for name in bodies])
    contact = SnowContact(physics, legs)

    @jax.jit
    def simulate(ground: Ground, controls: jax.Array) -> dict[str, jax.Array]:
        data = make_data(physics, jnp.zeros(3).at[2].set(ground.column(jnp.zeros(2)).standing_sinkage), jnp.zeros(3))
        friction, substeps = contact.firm.friction(data), round(CONTROL_PERIOD / timestep)
        data, springs, _ = contact.start(data, ground)
        data = data.replace(overrides=data.overrides | {GRAVITY: jnp.zeros(3)})

        def step(carry: Any, control: jax.Array) -> tuple[Any, dict[str, jax.Array]]:
            data, springs, footprints = carry
            *carry, _, _ = contact.step(data.replace(ctrl=control), springs, footprints, ground, friction, substeps)
            velocity = (carry[0].qpos - data.qpos) / CONTROL_PERIOD
            drag, load = DAMPING[0] * (control[0] - velocity[0]), control[1] + DAMPING[1] * velocity[2]
            return carry, {"sinkage": ground.depth - carry[0].qpos[2], "drag": drag, "load": load}

        return jax.lax.scan(step, [data, springs, no_footprints()], controls)[1]

    def run(terrain: Terrain, load: np.ndarray, speed: np.ndarray | float = 0.0) -> pd.DataFrame:
        controls = np.stack(np.broadcast_arrays(speed, load), axis=1).astype(np.float32)
        return pd.DataFrame(jax.device_get(simulate(Ground.of(terrain), controls)))

    return run


def pressing(run: Callable[..., pd.DataFrame]) -> pd.DataFrame:
    """A load cycle on each published snow, beside Bekker's curve and the compaction limit."""
    loading = STEPS * 3 // 4
    load = PEAK_LOAD * np.concatenate([np.linspace(0, 1, loading) ** 2, np.linspace(1, 0, STEPS - loading)])
    tables = []
    for name, snow in SNOWS.items():
        for layer in ("bottomless", "finite"):
            terrain = level_layer(snow, layer)
            curve = run(terrain, load)[["sinkage", "load"]]
            pressure = 1e3 * (snow.kc / body.SOLE_WIDTH + snow.kphi) * curve["sinkage"].clip(lower=0) ** snow.n
            limit = terrain.mean_depth * (1 - terrain.density / c.COMPACTED_DENSITY)
            curve = curve.assign(bekker=body.SOLE_AREA * pressure, limit=limit, loading=np.arange(STEPS) < loading)
            tables.append(curve.assign(snow=name, layer=layer)[::5])
    return pd.concat(tables, ignore_index=True)


def shearing(run: Callable[..., pd.DataFrame]) -> pd.DataFrame:
    """Steady drag under load, beside Mohr-Coulomb's shear plus Rankine's pressure on the plate's front."""
    time = np.arange(STEPS) * CONTROL_PERIOD
    ramp, speed = np.clip(time / 5, 0, 1) ** 2, DRAG_SPEED * (time > 6)
    rows = []
    for name, snow in SNOWS.items():
        angle, cohesion = np.radians(snow.friction_angle), 1e3 * snow.cohesion
        passive = np.tan(np.pi / 4 + angle / 2) ** 2
        for layer in ("thin", "bottomless"):
            for load in SHEAR_LOADS:
                terrain = level_layer(snow, layer)
                steady = run(terrain, load * ramp, speed)[-100:].mean()
                front = min(steady["sinkage"], body.FOOT_HEIGHT)
                overburden = terrain.density * body.GRAVITY * (steady["sinkage"] - front / 2)
                ploughing = body.SOLE_WIDTH * front * (2 * cohesion * np.sqrt(passive) + passive * overburden)
                theory = cohesion * body.SOLE_AREA + load * np.tan(angle) + ploughing
                rows.append({"snow": name, "layer": layer, "load": load, "drag": steady["drag"], "theory": theory})
    return pd.DataFrame(rows)
