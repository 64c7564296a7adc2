"""An xArm, which is not built in; scenes for it; and a node that plays it."""

from functools import cache, reduce
from operator import add

import numpy as np
import yaml

from mrf_policy_ros.manipulation.arm.planner import ArmPlanner
from mrf_policy_ros.manipulation.arm.settings import MotionSettings
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.recordings.arm_file import read_arm
from mrf_policy_ros.sim.tabletop.camera import capture, look_at
from mrf_policy_ros.sim.tabletop.objects import make_item
from mrf_policy_ros.sim.tabletop.shapes import block, rigid
from mrf_policy_ros.tasks.arms import DATA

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


class ArmPlayer(PerfectArm):
    """The same behind ROS topics, on a clock of its own, with its joints in another order."""

    def __init__(self, ros, arm, points, rate=8.0):
        from sensor_msgs.msg import JointState, PointCloud2
        from std_msgs.msg import Float64MultiArray
        from trajectory_msgs.msg import JointTrajectory

        super().__init__(arm)
        self.points, self.frame, self.rate, self.is_silent = points, "camera", rate, False
        node, self._ticks = ros.node, 0
        self._states = node.create_publisher(JointState, "joint_states", 10)
        self._clouds = node.create_publisher(PointCloud2, "camera/points", 1)
        topic = "joint_trajectory_controller/joint_trajectory"
        node.create_subscription(JointTrajectory, topic, self._hear, 10)
        node.create_subscription(
            Float64MultiArray,
            "gripper_controller/commands",
            lambda m: self.grip(np.array(m.data)),
            10,
        )
        node.create_timer(0.02, self._tick)

    def _hear(self, message):
        from mrf_policy_ros.nodes.grasping.arm_sim import decode_trajectory

        self.follow(decode_trajectory(message, self.arm.joints))

    def _tick(self):
        from sensor_msgs.msg import JointState
        from std_msgs.msg import Header

        from mrf_policy_ros.nodes.grasping.clouds import cloud_message
        from mrf_policy_ros.nodes.topics import to_stamp

        self.step(0.02 * self.rate)
        self._ticks += 1
        if self.is_silent:
            return
        header = Header(stamp=to_stamp(round(1e9 * (1000 + self.time))), frame_id=self.frame)
        # Like many drivers, it leaves out the finger that mimics.
        names = [self.arm.gripper.joints[0], "door", *self.arm.joints[::-1]]
        positions = [self.fingers[0], np.nan, *self.positions[::-1]]
        self._states.publish(
            JointState(header=header, name=names, position=np.array(positions).tolist())
        )
        if self._ticks % 15 == 0:
            self._clouds.publish(cloud_message(header, self.points))
