"""Walk a plain MuJoCo G1 round the joystick course, with nothing of snow-rl's but its controller.

snow-rl export reference policy.onnx && python examples/plain_mujoco.py policy.onnx
"""

import sys
from importlib.metadata import distribution

import mujoco
import numpy as np
from snow_rl.deploy import Controller

SCENE = "mujoco_playground/_src/locomotion/g1/xmls/scene_mjx_feetonly_flat_terrain.xml"
COMMANDS = np.array([[0.6, 0, 0], [0.3, 0, 0.6], [0, 0.3, 0], [-0.3, 0, 0], [0, 0, 0]])


def g1() -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_file(str(distribution("playground").locate_file(SCENE)))
    for element in [geom for geom in spec.geoms if geom.meshname] + spec.meshes:  # they would need a download
        spec.delete(element)
    return spec.compile()


def walk(controller: Controller, model: mujoco.MjModel, commands: np.ndarray = COMMANDS) -> np.ndarray:
    """For each command, the mean (forward, left, turn) over the last 2 of its 3 seconds."""
    data, arriving, motions = mujoco.MjData(model), controller.default_pose, []
    mujoco.mj_resetDataKeyframe(model, data, model.key("knees_bent").id)
    mujoco.mj_forward(model, data)
    controller.reset()
    for command in np.repeat(commands, 150, axis=0):
        data.ctrl = arriving  # 20 ms late, as on a real robot
        arriving = controller.step(
            command=command,
            quaternion=data.sensor("orientation_pelvis").data,
            gyro=data.sensor("gyro_pelvis").data,
            acceleration=data.sensor("accelerometer_pelvis").data,
            joint_position=data.qpos[7:],
            joint_velocity=data.qvel[6:],
        )
        mujoco.mj_step(model, data, nstep=10)
        motions.append([*data.sensor("local_linvel_pelvis").data[:2], data.sensor("global_angvel_pelvis").data[2]])
    return np.reshape(motions, (len(commands), 150, 3))[:, 50:].mean(axis=1)


if __name__ == "__main__":
    for told, made in zip(COMMANDS, walk(Controller(sys.argv[1]), g1()), strict=True):
        print(f"told {told}, made {made.round(2)}")
