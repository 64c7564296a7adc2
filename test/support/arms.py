"""An xArm, which is not built in; scenes for it; and an arm that follows perfectly."""

from functools import cache, reduce
from operator import add

import numpy as np
import yaml

from mrf_policy_ros.manipulation.arm.planner import ArmPlanner
from mrf_policy_ros.manipulation.arm.settings import MotionSettings
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.sim.tabletop.arm_drives import ArmDrives
from mrf_policy_ros.sim.tabletop.arm_settings import ArmSimSettings
from mrf_policy_ros.sim.tabletop.camera import capture, look_at
from mrf_policy_ros.sim.tabletop.convex import add_body
from mrf_policy_ros.sim.tabletop.objects import make_item
from mrf_policy_ros.sim.tabletop.shapes import block, rigid
from mrf_policy_ros.sim.world import connect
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


def least_distance(arm, rows, *solids):
    """Between the links that can come down and `solids`, over all of `rows`."""
    client = connect()
    drives = ArmDrives(client, arm, ArmSimSettings())
    bodies = [add_body(client, solid.parts, 0, np.zeros(3)) for solid in solids]
    joints = [client.getJointInfo(drives.body, i) for i in range(client.getNumJoints(drives.body))]
    indices, least = [row[0] for row in joints if row[1].decode() in arm.joints], 1.0
    for row in rows:
        for index, position in zip(indices, row, strict=True):
            client.resetJointState(drives.body, index, position)
        for body in bodies:
            near = client.getClosestPoints(drives.body, body, 0.05)
            least = min([least, *(point[8] for point in near if point[3] > indices[0])])
    client.disconnect()
    return least


def grip_end(arm, positions, wanted, grip_stop):
    """Fingers meet at 92% of their travel; or, down at the table, an object at `grip_stop`."""
    gripper, is_down = (
        arm.gripper,
        arm.hand_pose(positions)[2, 3] < arm.hand_pose(arm.home)[2, 3] - 0.1,
    )
    share = np.minimum(gripper.closure(wanted), min(grip_stop, 0.92) if is_down else 0.92)
    return gripper.opened + share * (gripper.shut - gripper.opened)


class PerfectArm:
    """A `Driver` with no physics. `pace` scales its controller's time, and `sag` is in rad."""

    def __init__(self, arm):
        self.arm, self.time, self.positions, self.fingers = arm, 0.0, arm.home, arm.gripper.opened
        self.grip_stop, self.is_blocked, self.pace, self.sag = 0.8, False, 1.0, 0.0
        self.trajectories, self.closed_at, self.opened_at = [], [], []
        self._running, self.clock = None, 0.0

    def follow(self, trajectory):
        self.trajectories.append(trajectory)
        self._running, self.clock = (trajectory.times, trajectory.positions), 0.0
        if trajectory.times[0]:
            rows = np.vstack([self.positions + self.sag, trajectory.positions])
            self._running = np.append(0, trajectory.times), rows

    def grip(self, fingers):
        closes = np.array_equal(fingers, self.arm.gripper.shut)
        if np.abs(self.positions - self.arm.home).max() > 0.1:
            (self.closed_at if closes else self.opened_at).append(
                self.arm.hand_pose(self.positions)
            )
        self.fingers = grip_end(self.arm, self.positions, fingers, self.grip_stop)

    def step(self, seconds):
        self.time += seconds
        self.clock += self.pace * seconds
        if self._running:
            times, rows = self._running
            wanted = np.array([np.interp(self.clock, times, q) for q in rows.T]) - self.sag
            self.positions = np.where(self.is_blocked, self.positions, wanted)

    def run(self, steps, until=lambda: False):
        """Returns what the generator does, or None if `until` cuts it short."""
        try:
            while not until():
                next(steps)
                self.step(0.04)
        except StopIteration as end:
            return end.value
        return None
