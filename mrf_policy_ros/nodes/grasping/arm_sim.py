"""A simulated arm, gripper and depth camera, behind the topics of real ones."""

import math
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Float64MultiArray, Header
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from mrf_policy_ros.manipulation.arm.trajectory import Trajectory
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.grasping.arm_parameters import ArmChoice, SkillChoice
from mrf_policy_ros.nodes.grasping.clouds import cloud_message
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.signals import abandonable
from mrf_policy_ros.nodes.topics import to_nanoseconds, to_stamp
from mrf_policy_ros.plots.output import save_animation
from mrf_policy_ros.sim.tabletop.arm_settings import ArmSimSettings
from mrf_policy_ros.sim.tabletop.arm_table import ArmTable
from mrf_policy_ros.sim.tabletop.chore_table import ChoreTable
from mrf_policy_ros.sim.tabletop.chores import CHORES
from mrf_policy_ros.sim.tabletop.film import picture
from mrf_policy_ros.sim.tabletop.table import TICK
from mrf_policy_ros.storage.files import new_run_path
from mrf_policy_ros.tasks.arms import SERVOS, simulated_arm
from mrf_policy_ros.tasks.grasping.skills import skill_sources

_STILL, _CLOUD_PERIOD = 0.4, 1.5  # s at rest before a cloud, and between two; each is costly
_TICKS_PER_FRAME, _MOST_FRAMES, _FILM_SPEED = 6, 170, 2  # of the GIF, which shows the first table
_BURST = 0.05  # s of ticks at speed 0, between two looks at the topics
_CREEP = 0.002  # of the gripper's travel in one tick, which counts as rest


class ArmSim(BaseNode):
    """At speed 0 it hurries through each motion, and keeps to the clock in between."""

    def __init__(self) -> None:
        super().__init__("arm_sim")
        topics = self.declare(ArmChoice)
        self._settings = settings = self.declare(ArmSimSettings, **SERVOS.get(topics.arm, {}))
        chores = [
            name for name in skill_sources(self.declare(SkillChoice).skills) if name in CHORES
        ]
        with abandonable():
            self._arm = simulated_arm(topics.arm)
            self._world = (
                ChoreTable(self._arm, settings, chores) if chores else ArmTable(self._arm, settings)
            )
            self._world.lay(1)
            self._world.pieces()  # reads the visual meshes, which would stall the first motion
        self._drives, self._table, self._ticks, self._placed = self._world.drives, 1, 0, 0
        self._gif = Path(settings.out or new_run_path("pick")).expanduser() / "pick.gif"
        self._film: list[Image] = []
        self._moved_at, self._pictured_at = self._drives.time, -math.inf
        self._states = self.create_publisher(JointState, topics.joint_states_topic, 50)
        self._clouds = self.create_publisher(PointCloud2, settings.cloud_topic, 1)
        in_root = self.get_namespace() == "/"
        self._time = self.create_publisher(Clock, "/clock", 1) if in_root else None
        self.create_subscription(JointTrajectory, topics.trajectory_topic, self._on_trajectory, 10)
        self.create_subscription(Float64MultiArray, topics.gripper_topic, self._on_grip, 10)
        self.create_service(Trigger, "reset", self._on_reset)
        self._announce_table()
        self.every(TICK / (settings.speed or 1), self._on_timer)

    def stop(self) -> None:
        try:
            if self._film:
                save_animation(self._film, self._gif, _TICKS_PER_FRAME * TICK / _FILM_SPEED)
        except OSError as error:
            self.warn(f"cannot write {self._gif}: {error.strerror}")
        self._world.close()

    def _on_trajectory(self, message: JointTrajectory) -> None:
        try:
            joints = self._arm.joints
            self._drives.follow(
                decode_trajectory(message, joints).shifted(self._arm.offsets(joints))
            )
        except ValueError as error:
            self.warn(f"ignored a trajectory: {error}")

    def _on_grip(self, message: Float64MultiArray) -> None:
        joints = self._arm.gripper.joints
        if len(message.data) == len(joints) and np.isfinite(message.data).all():
            self._drives.grip(np.array(message.data) + self._arm.offsets(joints))
        else:
            self.warn(
                f"ignored a gripper command: it needs a number for each of {', '.join(joints)}"
            )

    def _on_reset(self, _: Any, response: Any) -> Any:
        self._table, self._placed = self._table + 1, 0
        self._world.lay(self._table)
        self._moved_at = self._drives.time
        self._announce_table()
        response.success, response.message = True, f"table {self._table}"
        return response

    def _announce_table(self) -> None:
        names = ", ".join(thing.item.name for thing in self._world.objects)
        self.report(f"table {self._table}: {names}")
        self.announce(f"Table {self._table}: {names}")

    def _on_timer(self) -> None:
        if not self._world.is_open():
            self.finish()
            return
        end = time.monotonic() + _BURST
        while self._tick() and not self._settings.speed and time.monotonic() < end:
            pass

    def _tick(self) -> bool:
        """Returns whether the arm or its fingers moved."""
        drives, fingers = self._drives, self._drives.fingers
        self._world.tick()
        moves = drives.is_moving or self._arm.gripper.gap(drives.fingers, fingers) > _CREEP
        header = Header(stamp=to_stamp(round(drives.time * 1e9)))
        if self._time is not None:
            self._time.publish(Clock(clock=header.stamp))
        names = (*self._arm.joints, *self._arm.gripper.joints)
        positions = (
            np.append(drives.positions, drives.fingers) - self._arm.offsets(names)
        ).tolist()
        self._states.publish(JointState(header=header, name=names, position=positions))
        if moves:
            self._moved_at, self._pictured_at = drives.time, -math.inf
            self._shoot()
        elif drives.time > max(self._moved_at + _STILL, self._pictured_at + _CLOUD_PERIOD):
            self._publish_cloud(header)
        for thing in self._world.placed[self._placed :]:
            self._placed += 1
            self.announce(f"The {thing.item.name} has been put down at `place`")
        return moves

    def _publish_cloud(self, header: Header) -> None:
        if self._clouds.get_subscription_count():
            header.frame_id, self._pictured_at = self._arm.camera_frame, self._drives.time
            self._clouds.publish(cloud_message(header, self._world.view().image))

    def _shoot(self) -> None:
        self._ticks += 1
        if (
            self._table == 1
            and len(self._film) < _MOST_FRAMES
            and self._ticks % _TICKS_PER_FRAME == 0
        ):
            self._film.append(picture(self._world.pieces(), self._world.onlooker, ""))


def decode_trajectory(message: JointTrajectory, joints: tuple[str, ...]) -> Trajectory:
    """As ros2_control's controller reads it: joints by name, and velocities if there are any."""
    if sorted(message.joint_names) != sorted(joints):
        raise ValueError(f"its joints must be {', '.join(joints)}")
    points, order = message.points, [list(message.joint_names).index(name) for name in joints]
    if not points or any(len(point.positions) != len(joints) for point in points):
        raise ValueError("it needs points, each with a position for every joint")
    times = np.array([to_nanoseconds(point.time_from_start) * 1e-9 for point in points])
    positions = np.array([point.positions for point in points])[:, order]
    if (np.diff(times) <= 0).any() or not np.isfinite(positions).all():
        raise ValueError("its times must rise, and its positions must be finite")
    velocities = np.zeros(positions.shape)
    if all(len(point.velocities) == len(joints) for point in points):
        velocities = np.nan_to_num([point.velocities for point in points])[:, order]
    elif len(points) > 2:
        velocities[1:-1] = np.gradient(positions, times, axis=0)[1:-1]
    return Trajectory(times, positions, velocities)


def main() -> int:
    return run(ArmSim)
