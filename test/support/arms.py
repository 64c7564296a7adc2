"""An xArm, which is not built in; scenes for it; and an arm that follows perfectly."""

from functools import cache, reduce
from operator import add

import numpy as np
import yaml

from mrf_policy_ros.manipulation.arm.planner import ArmPlanner
from mrf_policy_ros.manipulation.arm.settings import MotionSettings
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.sim.tabletop.camera import capture, look_at
from mrf_policy_ros.sim.tabletop.objects import make_item
from mrf_policy_ros.sim.tabletop.shapes import block, rigid
from mrf_policy_ros.tasks.arms import DATA, read_arm

TABLE = block((-1, -1, -0.04), (1.5, 1, 0))
CAMERA = look_at(np.array([0.5, 0.5, 0.65]), np.array([0.5, 0.0, 0.0]))
XARM = {
    "urdf": "package://pybullet_data/xarm/xarm6_with_gripper.urdf",
    "tool_link": "xarm_gripper_base_link",
    "tool_offset": "0, 0, 0.05, 0, 0, 0",
    "home": [-1.2, -0.6, -0.9, 0, 1.5, 0],
    "gripper_joints": ["drive_joint"],
}


def mount(link, pose):
    found = Pose.from_axes(pose[:3, 3], pose[:3, :3])
    return {"link": link, "pose": [*found.position.tolist(), *found.orientation.tolist()]}


def arm_file(folder, **changes):
    """The built-in Panda's file, with CAMERA and `changes`. None removes a key."""
    keys = yaml.safe_load((DATA / "panda.yaml").read_text())
    keys |= {"hand": str(DATA / keys["hand"]), "camera": mount("panda_link0", CAMERA), **changes}
    path = folder / "arm.yaml"
    path.write_text(yaml.safe_dump({key: at for key, at in keys.items() if at is not None}))
    return str(path)


@cache
def planner_of(path):
    return ArmPlanner(read_arm(path), MotionSettings(speed_scale=0.5))


def hammer(x=0.5, y=0.0):
    return make_item("hammer", np.random.default_rng(1)).solid.transformed(rigid((x, y, 0)))


def cloud_of(*solids, camera=CAMERA):
    return capture(reduce(add, solids, TABLE), camera, np.random.default_rng(0)).image


class PerfectArm:
    """A `Driver` with no physics. The gripper shuts no further than `grip_stop` of its travel."""

    def __init__(self, arm):
        self.arm, self.time, self.positions, self.fingers = arm, 0.0, arm.home, arm.gripper.opened
        self.grip_stop, self.is_blocked = 0.8, False
        self.trajectories, self.closed_at, self.opened_at = [], [], []
        self._started = 0.0

    def follow(self, trajectory):
        self.trajectories.append(trajectory)
        self._started = self.time

    def grip(self, fingers):
        gripper = self.arm.gripper
        closes = np.array_equal(fingers, gripper.shut)
        (self.closed_at if closes else self.opened_at).append(self.arm.hand_pose(self.positions))
        stop = gripper.opened + self.grip_stop * (gripper.shut - gripper.opened)
        self.fingers = stop if closes else fingers

    def step(self, seconds):
        self.time += seconds
        if self.trajectories and not self.is_blocked:
            running = self.trajectories[-1]
            at = self.time - self._started
            self.positions = np.array(
                [np.interp(at, running.times, q) for q in running.positions.T]
            )

    def run(self, steps, until=lambda: False):
        """Returns what the generator does, or None if `until` cuts it short."""
        try:
            while not until():
                next(steps)
                self.step(0.04)
        except StopIteration as end:
            return end.value
        return None
