"""Serves the page of a pick run: a grasping run's, with the arm and the path of its hand."""

from dataclasses import replace

import numpy as np
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from mrf_policy_ros.manipulation.arm.readings import JointReadings
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.nodes.grasping.arm_parameters import ArmChoice
from mrf_policy_ros.nodes.grasping.grasp_parameters import GraspViewerParameters
from mrf_policy_ros.nodes.viewers import grasp_viewer
from mrf_policy_ros.recordings.decoding import Cloud
from mrf_policy_ros.recordings.images import CameraFrame
from mrf_policy_ros.robots.robot import Robot
from mrf_policy_ros.tasks.arms import simulated_arm

_AT_HOME = 0.05  # rad or m, of each joint


class ArmViewer(grasp_viewer.GraspViewer):
    """Once it has a cloud, it takes others only with the arm at home, as the executor does."""

    def __init__(self) -> None:
        super().__init__("arm_viewer")
        arm = self._arm
        self._readings = JointReadings(arm)
        self._readings.by_name.update(zip(arm.joints, arm.home, strict=True))
        self._seen_from, self._is_framed = arm.home, False
        self.page.move_arm(dict(zip(arm.gripper.joints, arm.gripper.opened, strict=True)))
        self.page.frame_arm(arm.all_positions(arm.home[None]), np.empty((0, 3)))
        self.tap(JointState, self._topics.joint_states_topic, self._on_state)
        self.tap(JointTrajectory, self._topics.trajectory_topic, self._on_path, QoSProfile(depth=1))

    def _declare_robot(self, options: GraspViewerParameters) -> tuple[Robot, Hand]:
        self._topics = self.declare(ArmChoice)
        self._arm = simulated_arm(self._topics.arm)
        return self._arm.robot, self._arm.hand

    def on_frame(self, frame: CameraFrame) -> None:
        positions = self._readings.positions
        positions -= self._arm.turns_between(self._arm.home, positions)
        if self.page.scene is None or np.abs(positions - self._arm.home).max() < _AT_HOME:
            self._seen_from = positions
            super().on_frame(frame)

    def on_cloud(self, cloud: Cloud) -> None:
        arm = replace(self._arm, other_positions=self._readings.others)
        self.page.drawing.stand(arm.cloud_pose(cloud.frame, self._seen_from))

    def draw(self) -> None:
        self.page.move_arm(self._readings.by_name)
        super().draw()
        plan = self.page.plan
        if not self._is_framed and plan and len(plan.points):
            self._is_framed = True
            home = self._arm.all_positions(self._arm.home[None])
            self.page.frame_arm(home, self.page.drawing.in_world(plan.points))

    def _on_state(self, message: JointState) -> None:
        heard = zip(message.name, message.position, strict=False)
        self._readings.update({name: position for name, position in heard if np.isfinite(position)})

    def _on_path(self, message: JointTrajectory) -> None:
        joints, names = self._arm.joints, list(message.joint_names)
        if sorted(names) == sorted(joints) and message.points:
            rows = np.array([point.positions for point in message.points])
            positions = rows[:, [names.index(name) for name in joints]] + self._arm.offsets(joints)
            self.page.show_path(self._arm.hand_pose(positions)[:, :3, 3])


def main() -> int:
    return grasp_viewer.main(ArmViewer)
