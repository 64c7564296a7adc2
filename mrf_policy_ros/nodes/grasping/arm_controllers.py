"""Finds the controllers of an arm and its gripper, and sends each what it listens to."""

import array
import re
import time
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.trajectory import Trajectory
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.grasping.arm_parameters import LinkParameters
from mrf_policy_ros.nodes.grasping.controller_actions import (
    GRIPPER,
    PARALLEL,
    TRAJECTORY,
    ActionGoal,
    ControllerAction,
    action_type,
    served_actions,
)
from mrf_policy_ros.nodes.topics import publish_last

_ONLOOKERS = ("recorder", "arm_viewer", "rosbag2_recorder")
_GRIPPERS_NAME = re.compile("gripper|hand|finger|jaw|claw")
_GRIP_TIME = 1.0  # s that a gripper's trajectory takes, unless its speed limit asks for more
_GRIP_EFFORT = 20.0  # for a GripperCommand, to which 0 means no force at all


class Controllers:
    """Positions are in the driver's own terms. A topic that is named wins over an action.

    In simulation no action is looked for: it would be a real arm's.
    """

    def __init__(self, node: BaseNode, arm: Arm, options: LinkParameters) -> None:
        self._node, self._arm, self._options = node, arm, options
        takes_trajectories = options.gripper_topic.endswith("joint_trajectory")
        grip = JointTrajectory if takes_trajectories else Float64MultiArray
        self._topics = {
            "trajectory": node.create_publisher(JointTrajectory, options.trajectory_topic, 10),
            "gripper": node.create_publisher(grip, options.gripper_topic, 10),
        }
        self._named = {
            part: node.resolve_topic_name(name)
            for part in self._topics
            if (name := getattr(options, f"{part}_action"))
        }
        if self._named and not action_type(TRAJECTORY):
            raise InputError("an action needs the package control_msgs: source your ROS 2")
        self._clients: dict[tuple[str, str], ControllerAction] = {}
        self._actions: dict[str, ControllerAction | None] = dict.fromkeys(self._topics)
        self._goals: dict[str, ActionGoal] = {}

    @property
    def names(self) -> list[str]:
        """Where the arm's commands go, and where the gripper's do."""
        pairs = zip(self._actions.values(), self._topics.values(), strict=True)
        return [action.name if action else topic.topic_name for action, topic in pairs]

    def why_unready(self) -> str | None:
        """Looks for the controllers anew. Returns why one cannot be commanded, if so."""
        served = {} if self._options.sim else served_actions(self._node)
        return self._connect("trajectory", served) or self._connect("gripper", served)

    def follow(self, trajectory: Trajectory) -> ActionGoal | None:
        message = _trajectory_message(self._arm.joints, trajectory)
        if action := self._actions["trajectory"]:
            request = action.type.Goal(trajectory=message)
            self._goals["trajectory"] = ActionGoal(action, request, self._desired)
            return self._goals["trajectory"]
        if len(message.points) > 1:
            self._topics["trajectory"].publish(message)
        else:  # a stop must not be lost
            publish_last(self._node, self._topics["trajectory"], message)
        return None

    def grip(self, fingers: Floats, start: Floats) -> ActionGoal | None:
        if action := self._actions["gripper"]:
            self._goals["gripper"] = ActionGoal(action, self._grip_request(action, fingers, start))
            return self._goals["gripper"]
        topic = self._topics["gripper"]
        if topic.msg_type is JointTrajectory:
            topic.publish(self._grip_trajectory(fingers, start))
        else:
            topic.publish(Float64MultiArray(data=array.array("d", fingers)))
        return None

    def flush(self) -> None:
        """Gives the last commands and cancels time to arrive before the process ends."""
        self._node.deliver(self._topics["gripper"], 1.0)
        executor, end = self._node.executor, time.monotonic() + 2.0
        while executor and time.monotonic() < end:
            if not any(goal.is_cancelling for goal in self._goals.values()):
                break
            executor.spin_once(timeout_sec=0.02)
        for action in self._clients.values():
            action.client.destroy()

    def _connect(self, part: str, served: dict[str, str]) -> str | None:
        found, self._actions[part] = self._candidates(part, served), None
        usable = [name for name in found if action_type(served[name])]
        if len(usable) > 1:
            return f"several controllers offer an action: {', '.join(usable)}. Set {part}_action"
        if usable:
            key = usable[0], served[usable[0]]
            self._clients[key] = action = self._clients.get(key) or ControllerAction(
                self._node, *key
            )
            self._actions[part] = action
            return None if action.client.server_is_ready() else f"connecting to {action.name}"
        lacking = "".join(f". {name} needs control_msgs/action/{served[name]}" for name in found)
        if part in self._named:
            there = ", ".join(served) or "none"
            return f"no controller serves {self._named[part]}{lacking}. The actions are: {there}"
        topic = self._topics[part]
        listeners = self._node.get_subscriptions_info_by_topic(topic.topic_name)
        if topic.get_subscription_count() and any(x.node_name not in _ONLOOKERS for x in listeners):
            return None
        return f"no controller listens on {topic.topic_name}{lacking}"

    def _candidates(self, part: str, served: dict[str, str]) -> list[str]:
        """Those in this node's namespace. A trajectory controller is the gripper's by its name."""
        if part in self._named:
            fits = part == "gripper" or served.get(self._named[part]) == TRAJECTORY
            return [name for name in served if name == self._named[part] and fits]
        if f"{part}_topic" in self._node.given:
            return []
        prefix = self._node.get_namespace().rstrip("/") + "/"
        return [
            name
            for name, kind in served.items()
            if name.startswith(prefix) and name not in self._named.values()
            if (kind != TRAJECTORY or bool(_GRIPPERS_NAME.search(name.split("/")[-2])))
            == (part == "gripper")
        ]

    def _grip_request(self, action: ControllerAction, fingers: Floats, start: Floats) -> Any:
        """A gripper's own actions take its first joint alone."""
        request, arm = action.type.Goal(), self._arm
        joint = arm.robot.joint(arm.gripper.joints[0])
        if action.kind == GRIPPER:
            request.command.position = float(fingers[0])
            request.command.max_effort = arm.grip_effort or min(joint.effort_limit, _GRIP_EFFORT)
        elif action.kind == PARALLEL:
            request.command.name, request.command.position = [joint.name], [float(fingers[0])]
            request.command.effort = [arm.grip_effort] if arm.grip_effort else []
        else:
            request.trajectory = self._grip_trajectory(fingers, start)
        return request

    def _grip_trajectory(self, fingers: Floats, start: Floats) -> JointTrajectory:
        joints = self._arm.gripper.joints
        limits = [self._arm.robot.joint(name).speed_limit for name in joints]
        seconds = max(1.5 * (np.abs(fingers - start) / limits).max(), _GRIP_TIME)
        rows = fingers[None]
        return _trajectory_message(joints, Trajectory(np.array([seconds]), rows, 0 * rows))

    def _desired(self, feedback: Any) -> Floats | None:
        """As a true position."""
        joints = self._arm.joints
        desired = dict(zip(feedback.joint_names, feedback.desired.positions, strict=False))
        positions = np.array([desired.get(name, np.nan) for name in joints])
        return positions + self._arm.offsets(joints) if np.isfinite(positions).all() else None


def _trajectory_message(joints: tuple[str, ...], trajectory: Trajectory) -> JointTrajectory:
    """The stamp is zero, which starts it on arrival, whatever the controller's clock says."""
    rows = zip(trajectory.times, trajectory.positions, trajectory.velocities, strict=True)
    return JointTrajectory(joint_names=joints, points=[_point(*row) for row in rows])


def _point(seconds: float, positions: Floats, velocities: Floats) -> Any:
    whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    return JointTrajectoryPoint(
        positions=array.array("d", positions),
        velocities=array.array("d", velocities),
        time_from_start=Duration(sec=whole, nanosec=nanoseconds),
    )
