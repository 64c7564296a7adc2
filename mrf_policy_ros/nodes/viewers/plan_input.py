"""A planner's answer, put together again from its topics. `plan_output` is the way there."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from rclpy.qos import QoSProfile

from mrf_policy_ros.manipulation.grasping.grasp import Grasp, GraspPlan
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.nodes.grasping.plan_output import TOPICS
from mrf_policy_ros.nodes.viewers.base import Viewer
from mrf_policy_ros.recordings.decoding import decode_pose, point_table

_STAMPED = "values", "preshapes", "hand_poses", "grasps"


class PlanInput:
    """`plan` is the newest whole answer. `hand` gives the hand that it was fitted to."""

    def __init__(self, node: Viewer, hand: Callable[[], Hand]) -> None:
        self._hand = hand
        self._parts: dict[str, Any] = {}
        self._reason = "the planner has not said why"
        self.plan: GraspPlan | None = None
        for name in (*_STAMPED, "scores"):
            node.tap(TOPICS[name], f"policy/{name}", partial(self._hear, name), QoSProfile(depth=1))

    def hear_status(self, message: str) -> None:
        """The reason for declining is on /diagnostics alone."""
        _, declined, reason = message.partition("no grasp: ")
        if declined and reason != self._reason:
            self._reason = reason
            if self.plan and not self.plan.grasps:
                self.plan = replace(self.plan, reason=reason)

    def _hear(self, name: str, message: Any) -> None:
        parts = self._parts
        parts[name] = message
        if len(parts) <= len(_STAMPED):
            return
        rows = parts["scores"].data, parts["preshapes"].points, parts["hand_poses"].poses
        if any(parts[each].header != parts["grasps"].header for each in _STAMPED) or any(
            len(row) != len(parts["grasps"].poses) for row in rows
        ):
            return
        self._parts = {}
        grasps = tuple(map(self._grasp, parts["grasps"].poses, *rows))
        names = ["x", "y", "z", "intensity"]
        table = point_table(parts["values"], names)
        sites = np.column_stack([table[each].ravel() for each in names]).astype(float)
        self.plan = GraspPlan(grasps, None if grasps else self._reason, sites[:, :3], sites[:, 3])

    def _grasp(self, pose: Any, score: float, preshape: Any, base: Any) -> Grasp:
        hand = self._hand()
        grasp = Grasp.for_hand(decode_pose(pose.position, pose.orientation), score, hand)
        behind = grasp.position - decode_pose(base.position, base.orientation).position
        opened, at_one = (next(iter(hand.joint_positions(joint).values())) for joint in (0, 1))
        joint = (preshape.positions[0] - opened) / (at_one - opened or 1)
        return replace(grasp, standoff=float(np.linalg.norm(behind)), preshape=joint)
