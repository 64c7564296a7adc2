"""Gathers a planner's answer to one picture, which comes in parts on several topics."""

import dataclasses
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray, PoseStamped
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.grasping.grasp import Grasp, GraspPlan
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.topics import MatchedSubscription, to_nanoseconds
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.recordings.decoding import decode_pose, point_table

FRAME = "camera"
_GRACE = 2.0  # s that the other parts may trail the grasp
_FARTHEST = 10.0  # m from the camera


def _pose(message: PoseStamped) -> Pose:
    if message.header.frame_id not in (FRAME, ""):
        raise InputError(f"its frame is '{message.header.frame_id}', but the cloud's is '{FRAME}'")
    pose = decode_pose(message.pose.position, message.pose.orientation)
    if np.abs(pose.position).max() > _FARTHEST:
        raise InputError(f"it is over {_FARTHEST:g} m from the camera; positions are in metres")
    return pose


def _preshape(message: JointState) -> float:
    if len(set(message.position)) != 1 or not 0 <= message.position[0] <= Hand().joint_limit:
        raise InputError(
            f"it must hold one position for all fingers, from 0 to {Hand().joint_limit} rad"
        )
    return float(message.position[0])


def _poses(message: PoseArray) -> list[Pose]:
    return [_pose(PoseStamped(header=message.header, pose=pose)) for pose in message.poses]


def _preshapes(message: JointTrajectory) -> list[float]:
    return [_preshape(JointState(position=point.positions)) for point in message.points]


def _values(message: PointCloud2) -> Floats:
    names = ["x", "y", "z", "intensity"]
    table = point_table(message, names)
    rows = np.column_stack([table[name].ravel() for name in names]).astype(float)
    return rows[np.isfinite(rows).all(axis=1)]


_PARTS: dict[str, tuple[type, Callable[[Any], Any]]] = {
    "values": (PointCloud2, _values),
    "preshape": (JointState, _preshape),
    "pregrasp": (PoseStamped, _pose),
    "hand_pose": (PoseStamped, _pose),
    "preshapes": (JointTrajectory, _preshapes),
    "hand_poses": (PoseArray, _poses),
    "grasps": (PoseArray, _poses),
    "grasp": (PoseStamped, _pose),
}


class HandOrders:
    """Only `policy/grasp` is needed; an empty `policy/grasps` declines.

    A part counts if it is stamped as one of the clouds in `stamps`, or is not stamped at all.
    """

    def __init__(self, node: BaseNode) -> None:
        self._node = node
        self.stamps: set[int] = set()
        self._heard: dict[int, dict[str, Any]] = {}
        self._decided: tuple[int, float] | None = None  # the answer's stamp, and when it came
        self._scores: list[float] = []
        self._reason = ""
        self._topics = {
            name: MatchedSubscription(
                node, kind, f"policy/{name}", partial(self._hear, name), depth=10, awaited=False
            )
            for name, (kind, _) in _PARTS.items()
        }
        node.create_subscription(Float64MultiArray, "policy/scores", self._hear_scores, 10)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._hear_status, 50)

    def take(self, fitted: Callable[[Pose], Grasp]) -> GraspPlan | None:
        """The answer, once it is whole. `fitted` completes a grasp that came alone."""
        if self._decided is None:
            return None
        stamp, decided_at = self._decided
        parts = self._heard[stamp]
        due = _PARTS if "grasp" in parts else ["values"]
        missing = any(name not in parts and self._topics[name].publishers() for name in due)
        missing |= "grasp" not in parts and "values" in parts and not self._reason
        if missing and time.monotonic() < decided_at + _GRACE:
            return None
        self.stamps, self._heard, self._decided = set(), {}, None
        rows = parts.get("values", np.empty((0, 4)))
        reason, self._reason = self._reason or "the planner has not said why", ""
        if "grasp" not in parts:
            return GraspPlan((), reason, rows[:, :3], rows[:, 3])
        grasps = self._grasp(parts, fitted), *self._ranked(parts)[1:]
        return GraspPlan(grasps, None, rows[:, :3], rows[:, 3])

    def _ranked(self, parts: dict[str, Any]) -> list[Grasp]:
        """Every grasp of the answer, for the replay."""
        grasps = [Grasp.for_hand(pose, 1.0, Hand()) for pose in parts.get("grasps", ())]
        bases = zip(grasps, parts.get("hand_poses", ()), strict=False)
        standoffs = [math.dist(grasp.position, base.position) for grasp, base in bases]
        columns: dict[str, Any] = {
            "score": self._scores,
            "preshape": parts.get("preshapes"),
            "standoff": standoffs,
        }
        known = {name: each for name, each in columns.items() if len(each or ()) == len(grasps)}
        return [
            dataclasses.replace(grasp, **{name: each[rank] for name, each in known.items()})
            for rank, grasp in enumerate(grasps)
        ]

    def _grasp(self, parts: dict[str, Any], fitted: Callable[[Pose], Grasp]) -> Grasp:
        pose = parts["grasp"]
        grasp = Grasp.for_hand(pose, 1.0, Hand()) if "hand_pose" in parts else fitted(pose)
        score = self._scores[0] if self._scores else 1.0
        given = {"score": score, "preshape": parts.get("preshape", grasp.preshape)}
        behind = {
            name: float((pose.position - parts[name].position) @ pose.axes[:, 2])
            for name in parts.keys() & {"hand_pose", "pregrasp"}
        }
        given["standoff"] = behind.get("hand_pose", grasp.standoff)
        if "pregrasp" in behind:
            given["approach_distance"] = behind["pregrasp"] - given["standoff"]
        return dataclasses.replace(grasp, **given)

    def _hear_scores(self, message: Float64MultiArray) -> None:
        if self.stamps and message.data:
            self._scores = list(message.data)

    def _hear_status(self, message: DiagnosticArray) -> None:
        """A planner's reason for declining is on /diagnostics alone."""
        for status in message.status if self._decided else ():
            is_ours = status.name.rpartition("/")[0] == self._node.get_namespace().rstrip("/")
            if is_ours and status.message.startswith("no grasp: "):
                self._reason = status.message.removeprefix("no grasp: ")

    def _hear(self, name: str, message: Any) -> None:
        if not self.stamps:  # the hand is busy
            return
        stamp, topic = to_nanoseconds(message.header.stamp), self._topics[name].topic
        if stamp and stamp not in self.stamps:
            if name == "grasp":
                self._node.warn(f"ignored a message on {topic}: it is not stamped as the cloud was")
            return
        try:
            part = self._heard.setdefault(stamp, {})[name] = _PARTS[name][1](message)
        except InputError as error:
            self._node.warn(f"ignored a message on {topic}: {error}")
            return
        if self._decided is None and (name == "grasp" or (name == "grasps" and not part)):
            self._decided = stamp, time.monotonic()
