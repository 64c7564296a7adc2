"""Run as a program: an arm file's arm behind action servers, with a hammer before its camera.

Lines of JSON on `/rig` set the attributes of its `arm`, `gripper` or `plant`. It prints its
controllers' events.
"""

import json
import sys

import numpy as np
import rclpy
from control_msgs import action
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Header, String

from mrf_policy_ros.nodes.grasping.clouds import cloud_message
from mrf_policy_ros.nodes.topics import to_stamp
from mrf_policy_ros.tasks.arms import read_arm
from support.arms import cloud_of, grip_end, hammer
from support.controllers import GripperController, TrajectoryController

PERIOD = 0.02


class Plant:
    """Its joints are where they are told to be, unless it `is_blocked`."""

    def __init__(self, arm):
        self.arm, self.time, self.rate, self.is_blocked = arm, 0.0, 5.0, False
        self.positions, self.fingers = arm.home, arm.gripper.opened

    def states(self):
        names = (*self.arm.joints, *self.arm.gripper.joints)
        return dict(zip(names, np.append(self.positions, self.fingers).tolist(), strict=True))

    def command(self, names, positions):
        if tuple(names) == self.arm.gripper.joints:
            self.fingers = grip_end(self.arm, self.positions, positions, 0.8)
        elif not self.is_blocked:
            self.positions = positions


class Rig:
    def __init__(self, arm, gripper_kind):
        self.node, self.plant, self._ticks = (node := rclpy.create_node("rig")), Plant(arm), 0
        follow, kind = action.FollowJointTrajectory, getattr(action, gripper_kind)
        name = "arm_controller/follow_joint_trajectory"
        self.arm = TrajectoryController(node, follow, name, self.plant, arm.joints)
        gripper = TrajectoryController if kind is follow else GripperController
        self.gripper = gripper(node, kind, "gripper_controller/act", self.plant, arm.gripper.joints)
        self._points = cloud_of(hammer())[::2, ::2]
        self._states = node.create_publisher(JointState, "joint_states", 10)
        self._clouds = node.create_publisher(PointCloud2, "camera/points", 1)
        node.create_subscription(String, "rig", self._set, 10)
        node.create_timer(PERIOD, self._tick)

    def _set(self, message):
        changes = json.loads(message.data)
        if name := changes.pop("also_serve", None):
            self.spare = TrajectoryController(self.node, self.arm.kind, name, self.plant, [])
        for part, values in changes.items():
            vars(getattr(self, part)).update(values)
        print("set", message.data, flush=True)

    def _tick(self):
        seconds, self._ticks = self.plant.rate * PERIOD, self._ticks + 1
        self.plant.time += seconds
        for part in "arm", "gripper":
            (controller := getattr(self, part)).update(seconds)
            while controller.events:
                print(part, controller.events.pop(0), getattr(controller, "effort", ""), flush=True)
        header = Header(stamp=to_stamp(round(1e9 * (1 + self.plant.time))), frame_id="camera")
        states = self.plant.states()
        self._states.publish(JointState(header=header, name=[*states], position=[*states.values()]))
        if self._ticks % 15 == 0:
            self._clouds.publish(cloud_message(header, self._points))


if __name__ == "__main__":
    rclpy.init()
    rclpy.spin(Rig(read_arm(sys.argv[1]), sys.argv[2]).node)
