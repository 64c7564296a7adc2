"""A perfect arm behind ROS topics."""

import numpy as np
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Float64MultiArray, Header
from trajectory_msgs.msg import JointTrajectory

from mrf_policy_ros.manipulation.calibration.arm_mesh import arm_meshes
from mrf_policy_ros.nodes.grasping.arm_sim import decode_trajectory
from mrf_policy_ros.nodes.grasping.clouds import cloud_message
from mrf_policy_ros.nodes.topics import to_stamp
from mrf_policy_ros.perception.range_image import Pinhole
from support.arms import PerfectArm

_LENS = Pinhole(np.eye(3), 525.0, np.array([-320, -240]), (480, 640))


class ArmPlayer(PerfectArm):
    """On a clock of its own, with its joints in another order."""

    def __init__(self, ros, arm, points, rate=8.0):
        super().__init__(arm)
        self.points, self.frame, self.rate, self.is_silent = points, "camera", rate, False
        self.cloud_age, self._mesh = 0.0, arm_meshes(arm, (*arm.joints, *arm.gripper.joints))[-1]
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

    def picture(self):
        """`points`, with the arm in front of them wherever a fixed camera sees it."""
        points, arm = self.points.reshape(-1, 3), self.arm
        if not (is_read := np.isfinite(points[:, 2])).any():
            return self.points
        poses = np.array([*arm.link_poses(self.positions, self.fingers).values()])
        depth, _ = self._mesh.render(
            _LENS, np.linalg.inv(arm.cloud_pose("", self.positions)) @ poses
        )
        shares = np.ones(len(points))
        shares[is_read] = depth.ravel()[_LENS.pixels(points[is_read])] / points[is_read, 2]
        return (points * np.minimum(shares, 1)[:, None]).reshape(self.points.shape)

    def _hear(self, message):
        self.follow(decode_trajectory(message, self.arm.joints))

    def _tick(self):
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
            header.stamp = to_stamp(round(1e9 * (1000 + self.time - self.cloud_age)))
            self._clouds.publish(cloud_message(header, self.picture()))
