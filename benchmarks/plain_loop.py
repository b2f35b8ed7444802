"""Score an export on `joystick` in a plain MuJoCo loop, which shares only the controller with the benchmark.

uv run python benchmarks/plain_loop.py policy.onnx [EPISODES]

The robot is the `real` one on the stock floor, with Playground's solver and with exact readings.
"""

import copy
import sys
import time

import mujoco
import numpy as np
from snow_rl.config.course import COURSES
from snow_rl.deploy import Controller
from snow_rl.robot import motors
from snow_rl.robot.model import g1_spec

PERIOD, JUDGED_STEPS, PUSH = 0.02, 100, 0.5


def random_robot(stock: mujoco.MjModel, random: np.random.Generator) -> mujoco.MjModel:
    """With no servos: the loop applies each motor's torque."""
    model = copy.copy(stock)
    model.pair_friction[model.pair_dim == 3, :2] = random.uniform(0.4, 1)
    model.dof_frictionloss *= random.uniform(0.5, 2, model.nv)
    model.dof_armature *= random.uniform(1, 1.05, model.nv)
    model.body_mass *= random.uniform(0.9, 1.1, model.nbody)
    model.body("torso_link").mass += random.uniform(-1, 1)
    model.qpos0[7:] += random.uniform(-0.05, 0.05, model.nu)
    model.dof_damping[:] = model.actuator_gainprm[:] = model.actuator_biasprm[:] = 0
    return model


def yaw(data: mujoco.MjData) -> float:
    x, y, _ = data.sensor("forwardvector_pelvis").data
    return np.arctan2(y, x)


def episode(
    controller: Controller, model: mujoco.MjModel, random: np.random.Generator, times: list[float]
) -> tuple[bool, bool]:
    """Whether it succeeds, and whether it stays up."""
    data, targets, follows = mujoco.MjData(model), controller.default_pose, True
    stiffness, damping = (
        gain * random.uniform(0.9, 1.1, model.nu) for gain in (controller.stiffness, controller.damping)
    )
    mujoco.mj_resetDataKeyframe(model, data, model.key("knees_bent").id)
    mujoco.mj_forward(model, data)
    controller.reset()
    for leg in COURSES["joystick"].legs:
        way, angle, motions = random.choice([-1, 1]), random.uniform(0, 2 * np.pi), []
        command = np.multiply(leg.command, [1, way, way])
        data.qvel[:2] += PUSH * np.array([np.cos(angle), np.sin(angle)])
        for _ in range(leg.steps):
            imu = [data.sensor(f"{name}_pelvis").data for name in ("orientation", "gyro", "accelerometer")]
            started = time.perf_counter()
            arrived, targets = targets, controller.step(command, *imu, data.qpos[7:], data.qvel[6:])
            times.append(time.perf_counter() - started)
            place, facing = data.qpos[:2].copy(), yaw(data)
            for _ in range(round(PERIOD / model.opt.timestep)):
                wanted = stiffness * (arrived - data.qpos[7:]) - damping * data.qvel[6:]
                speeds = motors.NO_LOAD_SPEED - np.sign(wanted) * data.qvel[6:]
                most = motors.PEAK_TORQUE * np.clip(speeds / (motors.NO_LOAD_SPEED - motors.FULL_TORQUE_SPEED), 0, 1)
                data.qfrc_applied[6:] = np.clip(wanted, -most, most)
                mujoco.mj_step(model, data)
            if data.sensor("upvector_torso").data[2] < 0 or data.sensor("right_foot_left_foot_found").data[0]:
                return False, False
            moved = complex(*(data.qpos[:2] - place)) * np.exp(-1j * facing)
            motions.append([moved.real, moved.imag, np.angle(np.exp(1j * (yaw(data) - facing)))])
        error = np.mean(motions[-JUDGED_STEPS:], axis=0) / PERIOD - command
        follows &= np.hypot(*error[:2]) <= 0.15 and abs(error[2]) <= 0.2
    return follows, True


if __name__ == "__main__":
    controller, stock, random, times = Controller(sys.argv[1]), g1_spec().compile(), np.random.default_rng(0), []
    count = int(sys.argv[2]) if sys.argv[2:] else 128
    outcomes = [episode(controller, random_robot(stock, random), random, times) for _ in range(count)]
    print("success {:.1%}, upright {:.1%}".format(*np.mean(outcomes, axis=0)), f"of {count} episodes")
    print("a step takes {:.2f} ms, and {:.2f} at the 99th percentile".format(*1e3 * np.percentile(times, [50, 99])))
