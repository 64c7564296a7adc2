"""The executor's view of an arm: joint states in, trajectories and gripper commands out."""

import array
import math
import time
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.trajectory import Trajectory
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.grasping.arm_parameters import ExecutorParameters
from mrf_policy_ros.nodes.rivals import Rivals, beside_simulator
from mrf_policy_ros.nodes.topics import (
    CLOCK_SLACK,
    MatchedSubscription,
    publish_last,
    to_nanoseconds,
)

_GRIPPER_TIMEOUT = 2.0  # s; a gripper's driver often reports slowly
_ONLOOKERS = ("recorder", "arm_viewer", "rosbag2_recorder")


class ArmLink:
    """A `Driver`. Joints are merged by name, so that arm and gripper may report separately."""

    def __init__(self, node: BaseNode, arm: Arm, options: ExecutorParameters) -> None:
        self._node, self._arm, self._options = node, arm, options
        self.time = self.stamp = 0.0  # s; `stamp` is that of the newest state
        self._readings: dict[str, float] = {}
        self._heard_at: dict[str, float] = {}
        self._trajectories = node.create_publisher(JointTrajectory, options.trajectory_topic, 10)
        self._grips = node.create_publisher(Float64MultiArray, options.gripper_topic, 10)
        self._states = MatchedSubscription(
            node,
            JointState,
            options.joint_states_topic,
            self._hear,
            depth=50,
            reliability=options.reliability,
            awaited=not options.sim,
        )
        self._rivals = Rivals(node, self._states, (*arm.joints, *arm.gripper.joints))

    @property
    def positions(self) -> Floats:
        return np.array([self._readings[name] for name in self._arm.joints])

    @property
    def fingers(self) -> Floats:
        """A joint that is not reported, as one that mimics often is not, follows the others."""
        gripper = self._arm.gripper
        fingers = np.array([self._readings.get(name, np.nan) for name in gripper.joints])
        travel = gripper.shut - gripper.opened
        known = np.isfinite(fingers) & (travel != 0)
        share = np.mean((fingers - gripper.opened)[known] / travel[known]) if known.any() else 0
        return np.where(np.isfinite(fingers), fingers, gripper.opened + share * travel)

    @property
    def silence(self) -> float:
        """s since every joint of the arm was last reported, if that is too long; otherwise 0."""
        seconds = max(map(self._age, self._arm.joints))
        return seconds if seconds > self._options.state_timeout else 0.0

    def follow(self, trajectory: Trajectory) -> None:
        """The stamp is zero, which starts it on arrival, whatever the controller's clock says."""
        rows = zip(trajectory.times, trajectory.positions, trajectory.velocities, strict=True)
        points = [_point(*row) for row in rows]
        message = JointTrajectory(joint_names=self._arm.joints, points=points)
        if len(points) > 1:
            self._trajectories.publish(message)
        else:  # a stop must not be lost
            publish_last(self._node, self._trajectories, message)

    def grip(self, fingers: Floats) -> None:
        self._grips.publish(Float64MultiArray(data=array.array("d", fingers)))

    def flush(self) -> None:
        """Gives the gripper's last command time to arrive before the process ends."""
        self._node.deliver(self._grips, 1.0)

    def why_blind(self) -> str | None:
        """Why the joints' positions are not known, if they are not."""
        self._states.catch_up()  # it may be this process that stalled, and not the arm
        if fault := self._rivals.fault():
            return fault.message()
        timeout, gripper = self._options.state_timeout, self._arm.gripper.joints
        missing = [name for name in self._arm.joints if self._age(name) > timeout]
        if not missing and min(map(self._age, gripper)) > max(timeout, _GRIPPER_TIMEOUT):
            missing = list(gripper)
        if not missing:
            return None
        if self._readings and not set(missing) & set(self._readings):
            return (
                f"the joint states on {self._states.topic} lack {', '.join(missing)}; "
                f"they name {', '.join(self._readings)}"
            )
        return f"no joint state on {self._states.topic} for {timeout:g} s"

    def why_unready(self) -> str | None:
        """What keeps a pick from starting, if anything does."""
        if others := self._foreign_publishers():
            return beside_simulator(others)
        for publisher in (self._trajectories, self._grips):
            listeners = self._node.get_subscriptions_info_by_topic(publisher.topic_name)
            controllers = [each for each in listeners if each.node_name not in _ONLOOKERS]
            if not (controllers and publisher.get_subscription_count()):
                return f"no controller listens on {publisher.topic_name}"
        if not self._rivals.is_sure:
            return f"listening to the publishers of {self._states.topic}"
        return self.why_blind()

    def _foreign_publishers(self) -> list[str]:
        return self._states.publishers_besides("arm_sim") if self._options.sim else []

    def _age(self, joint: str) -> float:
        return time.monotonic() - self._heard_at.get(joint, -math.inf)

    def _hear(self, message: JointState) -> None:
        now = time.monotonic()
        readings = zip(message.name, message.position, strict=False)
        fresh = {name: position for name, position in readings if math.isfinite(position)}
        if self._arm.joints[0] in fresh:
            stamp = to_nanoseconds(message.header.stamp) * 1e-9 or now
            if -CLOCK_SLACK < stamp - self.stamp <= 0:  # late, or from a driver that has hung
                return
            self.time += max(stamp - self.stamp, 0)  # never back, even if the stamps start anew
            self.stamp = stamp
        self._readings |= fresh
        self._heard_at |= dict.fromkeys(fresh, now)


def _point(seconds: float, positions: Floats, velocities: Floats) -> Any:
    whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    return JointTrajectoryPoint(
        positions=array.array("d", positions),
        velocities=array.array("d", velocities),
        time_from_start=Duration(sec=whole, nanosec=nanoseconds),
    )
