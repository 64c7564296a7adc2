"""An arm picks in its maker's MuJoCo model, over DDS, through a trajectory and a gripper action.

The plant, its depth camera and the judge share no code with our simulator. `ARM` is a file from
`mrf-policy init arm`, to which only a camera is added. Each object is a box or an upright cylinder,
18 to 40 mm across, at any turn. It gets one pick, and counts when it has been wholly off the table
in the hand and then lies at `place`. The table is bare for the next one.

The arm's model is as published. The scene has the friction cone and the `impratio` that MuJoCo's
manual advises for grasping, and stiff objects: by default, fingers sink through such light ones.
The gripper's controller limits its servo to the goal's effort.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import mujoco
import numpy as np
import yaml
from scipy.spatial.transform import Rotation

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

EYE, TARGET = np.array([0.42, 0.25, 0.42]), np.array([0.2, 0.0, 0.0])
WIDTH, HEIGHT, FOCAL_LENGTH, NOISE = 424, 240, 300.0, 0.001  # a RealSense's small mode; m
RADII, BEARINGS = (0.17, 0.28), np.radians([-30, 45])
PERIOD = 0.02  # s


def camera_pose():
    forward = (TARGET - EYE) / np.linalg.norm(TARGET - EYE)
    right = np.cross(forward, [0, 0, 1]) / np.hypot(*forward[:2])
    return np.column_stack([right, np.cross(forward, right), forward])


class Plant:
    def __init__(self, mjcf, keys):
        self._mjcf, self._keys, self.time, self.data = str(mjcf), keys, 0.0, None

    def lay(self, rng):
        spec = mujoco.MjSpec.from_file(self._mjcf)
        spec.worldbody.add_geom(name="table", type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
        width, length, height = rng.uniform([0.018, 0.02, 0.02], [0.04, 0.07, 0.06])
        radius, bearing, yaw = rng.uniform(*RADII), rng.uniform(*BEARINGS), rng.uniform(0, np.pi)
        self.kind = rng.choice(["box", "cylinder"])
        body = spec.worldbody.add_body(
            name="object",
            pos=[radius * np.cos(bearing), radius * np.sin(bearing), height / 2],
            quat=[np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)],
        )
        body.add_freejoint()
        sides = [width, length, height] if self.kind == "box" else [width, height, 0]
        shape = getattr(mujoco.mjtGeom, f"mjGEOM_{self.kind.upper()}")
        contact = {"solref": [0.004, 1], "priority": 1}
        body.add_geom(name="object", type=shape, size=np.array(sides) / 2, density=700, **contact)
        spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
        self.size, self.model, before = np.round(sides, 3), spec.compile(), self.data
        self.data, count = mujoco.MjData(self.model), self.model.nu
        start = [*self._keys["home"], 0.0] if before is None else before.qpos[:count]
        self.data.qpos[:count] = self.data.ctrl[:] = start
        self.was_lifted, self.touched_table, self._rng = False, False, rng
        mujoco.mj_forward(self.model, self.data)

    def states(self):
        return {self.model.joint(i).name: float(self.data.qpos[i]) for i in range(self.model.nu)}

    def command(self, names, positions):
        for name, position in zip(names, positions, strict=True):
            self.data.actuator(name).ctrl = position

    def step(self, seconds):
        mujoco.mj_step(self.model, self.data, round(seconds / self.model.opt.timestep))
        self.time += seconds
        table, thing = self.model.geom("table").id, self.model.geom("object").id
        pairs = [set(pair) for pair in self.data.contact.geom.tolist()]
        self.touched_table |= any(table in pair and thing not in pair for pair in pairs)
        is_clear = mujoco.mj_geomDistance(self.model, self.data, table, thing, 1, None) > 0.01
        self.was_lifted |= is_clear and any(thing in pair for pair in pairs)

    @property
    def is_placed(self):
        gap = np.linalg.norm((self.data.body("object").xpos - self._keys["place"])[:2])
        return bool(self.was_lifted and gap < 0.06)

    def cloud(self):
        """By casting a ray through each pixel."""
        x, y = np.meshgrid(np.arange(WIDTH) - WIDTH / 2, np.arange(HEIGHT) - HEIGHT / 2)
        rays = np.stack([x, y, np.full(x.shape, FOCAL_LENGTH)], axis=-1).reshape(-1, 3)
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        hit, ranges = np.empty(len(rays), np.int32), np.empty(len(rays))
        visible = np.array([1, 1, 1, 0, 0, 0], np.uint8)
        world = (rays @ camera_pose().T).ravel()
        mujoco.mj_multiRay(
            self.model, self.data, EYE, world, visible, 1, -1, hit, ranges, None, len(rays), 3.0
        )
        ranges = np.where(hit < 0, np.nan, ranges + NOISE * self._rng.standard_normal(len(rays)))
        return (rays * ranges[:, None]).reshape(HEIGHT, WIDTH, 3).astype(np.float32)


def with_camera(arm: Path, folder: Path) -> tuple[Path, dict]:
    keys = yaml.safe_load(arm.read_text())
    pose = [*EYE.tolist(), *Rotation.from_matrix(camera_pose()).as_quat().tolist()]
    keys |= {name: str(arm.parent.resolve() / keys[name]) for name in ("urdf", "hand")}
    keys["camera"] = {"link": "base_link", "pose": pose, "frame": "camera"}
    (folder / "arm.yaml").write_text(yaml.safe_dump(keys))
    return folder / "arm.yaml", keys


class Cell:
    """The plant behind ros2_control's interfaces, and the operator who calls `pick`."""

    def __init__(self, plant, gripper_action):
        import rclpy
        from control_msgs import action
        from sensor_msgs.msg import JointState, PointCloud2

        from support.controllers import GripperController, TrajectoryController

        rclpy.init()
        self.node, self.plant = (node := rclpy.create_node("cell")), plant
        self._executor = rclpy.get_global_executor()
        self._executor.add_node(node)
        *joints, finger = plant.states()
        follow, grip = action.FollowJointTrajectory, getattr(action, gripper_action)
        self._controllers = (
            TrajectoryController(
                node, follow, "arm_controller/follow_joint_trajectory", plant, joints
            ),
            GripperController(node, grip, "gripper_controller/gripper_cmd", plant, [finger]),
        )
        self._states = node.create_publisher(JointState, "joint_states", 10)
        self._clouds = node.create_publisher(PointCloud2, "camera/points", 1)
        self._seen, self._points, self._shown_at = None, None, 0.0
        node.create_timer(PERIOD / 2, self._tick)

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, name)
        while not client.service_is_ready():
            self._executor.spin_once(0.1)
        self._executor.spin_until_future_complete(
            answer := client.call_async(kind.Request(**fields))
        )
        return answer.result()

    def _tick(self):
        from std_msgs.msg import Header

        from mrf_policy_ros.nodes.grasping.clouds import cloud_message
        from mrf_policy_ros.nodes.topics import to_stamp

        plant = self.plant
        for controller in self._controllers:
            controller.update(PERIOD)
        if effort := getattr(self._controllers[1], "effort", 0):
            plant.model.actuator_forcerange[-1] = -effort, effort
        plant.step(PERIOD)
        header = Header(stamp=to_stamp(round(1e9 * (1 + plant.time))), frame_id="camera")
        states, kind = plant.states(), self._states.msg_type
        self._states.publish(kind(header=header, name=[*states], position=[*states.values()]))
        if any(each.handle for each in self._controllers):
            self._shown_at = plant.time
        elif plant.time > self._shown_at + 1:
            if self._seen is None or np.abs(self._seen - plant.data.qpos).max() > 0.002:
                self._seen, self._points = plant.data.qpos.copy(), plant.cloud()
            self._clouds.publish(cloud_message(header, self._points))
            self._shown_at = plant.time


def run(arguments, folder):
    from std_srvs.srv import SetBool, Trigger

    path, keys = with_camera(arguments.arm, folder)
    plant, counts = Plant(arguments.mjcf, keys), Counter()
    plant.lay(np.random.default_rng(0))
    cell = Cell(plant, arguments.gripper_action)
    # The plant's clock stands still while it casts its rays.
    given = f"arm:={path}", f"out:={folder}/out", "state_timeout:=20", "cloud_timeout:=60"
    command = [sys.executable, "-m", "mrf_policy_ros", "demo", "pick", "sim:=false", *given]
    executor = subprocess.Popen([*command, "fallback:=true"], stdout=subprocess.DEVNULL)
    try:
        for number in range(1, arguments.objects + 1):
            plant.lay(np.random.default_rng([arguments.seed, number]))
            cell.call(SetBool, "enable", data=True)
            answer = cell.call(Trigger, "pick")
            counts["lifted"] += plant.is_placed
            counts["a link touched the table"] += plant.touched_table
            counts["misjudged"] += answer.success != plant.is_placed
            print(number, plant.kind, plant.size, answer.message, plant.is_placed, flush=True)
    finally:
        executor.terminate()
        executor.wait()
    for name, count in counts.items():
        print(f"{name}: {count} of {arguments.objects}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("arm", type=Path, metavar="ARM")
    add("mjcf", type=Path, help="so101_new_calib.xml, from TheRobotStudio/SO-ARM100")
    add("--objects", type=int, default=30)
    add("--gripper-action", default="GripperCommand", help="or ParallelGripperCommand")
    add("--seed", type=int, default=9300)
    arguments = parser.parse_args()
    from support import control_msgs_build

    if variables := control_msgs_build.environment():  # a library path is read only at the start
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | variables)
    with tempfile.TemporaryDirectory() as folder:
        run(arguments, Path(folder))


if __name__ == "__main__":
    main()
