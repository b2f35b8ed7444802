"""The manual's recipe for the ONNX input, followed from raw values, gives what the policy saw in training."""

import json

import jax
import numpy as np
import onnxruntime
from builders import command
from snow_rl.checkpoint import inference, storage
from snow_rl.config.terrain import BENCHMARK
from snow_rl.resources import ROOT
from snow_rl.robot.heading import commanded_velocity
from snow_rl.sensing import perception
from snow_rl.tasks.snow import SnowG1

COMMAND = 0.8, 0.1, -0.2
STEPS = 30


def raw_values(model, state, step, frequency, actions):
    """By input name, in the units that the metadata gives. `actions` are those sent so far."""
    data = jax.device_get(state.data)

    def sensor(name):
        return data.sensordata[model.sensor(name).adr[0] :][:3]

    phase = np.array([0, np.pi]) + 2 * np.pi * frequency * 0.02 * max(step - 1, 0)
    stock = {
        "linear_velocity": sensor("local_linvel_pelvis"),
        "gyro": sensor("gyro_pelvis"),
        "gravity": data.site_xmat[model.site("imu_in_pelvis").id].reshape(3, 3).T @ [0, 0, -1],
        "command": COMMAND,
        "joint_offset": data.qpos[7:] - model.keyframe("knees_bent").qpos[7:],
        "joint_velocity": data.qvel[6:],
        "last_action": actions[-2] if step >= 2 else np.zeros(29),
        "phase_cos": np.cos(phase),
        "phase_sin": np.sin(phase),
    }
    return {f"{name}/{index}": value for name, values in stock.items() for index, value in enumerate(values)}


@jax.jit
def estimates(state):
    travel = commanded_velocity(state.data.orientation, state.info["command"])
    return perception.describe(state.info["snow"].touch, state.memory.belief_map, travel)


def raw_estimates(state):
    raw = {}
    for block, quantities in jax.device_get(estimates(state)).items():
        for name, value in quantities.items():
            sides = {"left/": value[0], "right/": value[1]} if np.ndim(value) else {"": value}
            raw |= {f"{block}/{side}{name}": each for side, each in sides.items()}
    return raw


def test_following_the_manual_reproduces_the_tasks_observation(tmp_path):
    assert command("export reference-snow", tmp_path / "policy.onnx") == 0
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    recipe = (ROOT / "docs/checkpoints.md").read_text(encoding="utf-8").rpartition("```python")[2].partition("```")[0]

    task = SnowG1([(BENCHMARK["powder"], 1.0)], command=COMMAND)
    task.robot.noise_level = 0
    state, advance = jax.jit(task.reset)(jax.random.PRNGKey(0)), jax.jit(task.step)
    frequency = state.info["phase_dt"].item() / (2 * np.pi * 0.02)
    assert 1.25 <= frequency <= 1.5
    policy, actions, clipped = storage.load("reference-snow"), [], False
    for step in range(STEPS):
        raw = raw_values(task.physics.model, state, step, frequency, actions) | raw_estimates(state)
        names = {"json": json, "np": np, "session": session, "raw": raw}
        exec(recipe, names)
        clipped |= (np.abs(names["scaled"]) > names["clip"]).any()
        if step == 0:  # the crampons are not trusted yet
            names["obs"][0, 103:] = 0
        np.testing.assert_allclose(names["obs"][0], state.obs["state"], atol=1e-4, err_msg=f"step {step}")
        (action,) = session.run(["continuous_actions"], {"obs": names["obs"]})[0]
        np.testing.assert_allclose(action, inference.outputs(policy, state.obs)["action"], atol=1e-3)
        state = advance(state, action)
        targets = task.physics.model.keyframe("knees_bent").qpos[7:] + 0.5 * action
        targets = np.clip(targets, *task.physics.model.jnt_range[1:].T)
        np.testing.assert_allclose(state.data.ctrl, targets, atol=1e-6)
        actions.append(action)
    assert clipped and not state.done
