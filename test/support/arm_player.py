"""A perfect arm behind ROS topics."""

import numpy as np
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Float64MultiArray, Header
from trajectory_msgs.msg import JointTrajectory

from mrf_policy_ros.nodes.grasping.arm_sim import decode_trajectory
from mrf_policy_ros.nodes.grasping.clouds import cloud_message
from mrf_policy_ros.nodes.topics import to_stamp
from support.arms import PerfectArm


class ArmPlayer(PerfectArm):
    """On a clock of its own, with its joints in another order."""

    def __init__(self, ros, arm, points, rate=8.0):
        super().__init__(arm)
        self.points, self.frame, self.rate, self.is_silent = points, "camera", rate, False
        self.cloud_age = 0.0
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
            self._clouds.publish(cloud_message(header, self.points))
