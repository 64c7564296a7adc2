"""The actions of ros2_control's controllers. Their types come from the user's `control_msgs`."""

import importlib
import importlib.util
import time
from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient, get_action_names_and_types

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.nodes.base import BaseNode

TRAJECTORY, GRIPPER, PARALLEL = "FollowJointTrajectory", "GripperCommand", "ParallelGripperCommand"

_ANSWER = 5.0  # s in which a server must accept or reject a goal
_TOLERANCES = -4, -5  # PATH_ and GOAL_TOLERANCE_VIOLATED, which an object causes in a gripper


def action_type(kind: str) -> Any:
    """None without control_msgs, or where it is too old: Humble's has no parallel gripper."""
    if not importlib.util.find_spec("control_msgs"):
        return None
    return getattr(importlib.import_module("control_msgs.action"), kind, None)


def served_actions(node: BaseNode) -> dict[str, str]:
    """By its full name, the kind of each such action that has a server."""
    return {
        name: kind
        for name, types in sorted(get_action_names_and_types(node))
        for kind in (TRAJECTORY, GRIPPER, PARALLEL)
        if f"control_msgs/action/{kind}" in types
        and node.count_publishers(f"{name}/_action/status")
    }


class ControllerAction:
    def __init__(self, node: BaseNode, name: str, kind: str) -> None:
        self.name, self.kind, self.type = name, kind, action_type(kind)
        self.client: Any = ActionClient(node, self.type, name)


class ActionGoal:
    """A `Goal`. `read_desired` takes the joints' positions from a trajectory's feedback."""

    def __init__(
        self,
        action: ControllerAction,
        request: Any,
        read_desired: Callable[[Any], Floats | None] = lambda _: None,
    ) -> None:
        self._action, self._sent_at = action, time.monotonic()
        self.is_over = self.has_stalled = self._is_unwanted = False
        self.desired: Floats | None = None
        self._failure = ""
        self._handle: Any = None
        self._cancelled: Any = None

        def hear(message: Any) -> None:
            self.desired = read_desired(message.feedback)

        self._accepted = action.client.send_goal_async(request, hear)
        self._accepted.add_done_callback(self._on_answer)

    @property
    def failure(self) -> str:
        name = self._action.name
        if self.is_over:
            return self._failure
        if not self._action.client.server_is_ready():
            return f"the server of {name} has gone"
        if not self._accepted.done() and time.monotonic() > self._sent_at + _ANSWER:
            return f"the controller at {name} never answered the goal"
        return ""

    @property
    def is_cancelling(self) -> bool:
        """Whether the server has yet to hear of a cancel."""
        is_heard = self._cancelled is not None and self._cancelled.done()
        return self._is_unwanted and not (self.is_over or is_heard)

    def cancel(self) -> None:
        """At once, or as soon as it has been accepted."""
        self._is_unwanted = True
        if self._handle and not self.is_over:
            self._cancelled = self._handle.cancel_goal_async()

    def _on_answer(self, future: Any) -> None:
        if not future.result().accepted:
            self.is_over = True
            self._failure = (
                f"the controller at {self._action.name} rejected the goal. It may be inactive, or "
                "have other joints; its log says which"
            )
            return
        self._handle = future.result()
        self._handle.get_result_async().add_done_callback(self._on_result)
        if self._is_unwanted:
            self.cancel()

    def _on_result(self, future: Any) -> None:
        status, result = future.result().status, future.result().result
        code, words = getattr(result, "error_code", 0), getattr(result, "error_string", "")
        self.is_over = True
        if status == GoalStatus.STATUS_SUCCEEDED and not code:
            return
        # Franka's hand aborts a GripperCommand that meets an object, and sets no flag.
        is_stall = getattr(result, "stalled", False) or self._action.kind == GRIPPER
        self.has_stalled = status == GoalStatus.STATUS_ABORTED and (is_stall or code in _TOLERANCES)
        verb = "cancelled" if status == GoalStatus.STATUS_CANCELED else "aborted"
        details = f" with error code {code}" * bool(code) + f": {words}" * bool(words)
        details += ": it has stalled" * getattr(result, "stalled", False)
        self._failure = f"the controller at {self._action.name} {verb} the goal{details}"
