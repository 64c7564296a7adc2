"""What a grasping run keeps of each attempt, so that it can be replayed."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.grasping.grasp import Grasp, GraspPlan
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.robots.robot import Robot
from mrf_policy_ros.storage.archive import Archive, Saved

_NEAR_POINTS, _FAR_POINTS = 25_000, 10_000
HAND_COLUMNS = 8


@dataclass(frozen=True)
class GraspResult:
    """`note` says why nothing was lifted. Without `attempted`, there was no grasp to try.

    A pick that `places` as it was shown counts as lifted only if the object is then there.
    """

    attempted: bool
    note: str = ""
    places: bool = False

    @property
    def lifted(self) -> bool:
        return self.attempted and not self.note

    @property
    def verdict(self) -> str:
        return ("" if self.lifted else "not ") + ("placed" if self.places else "lifted")

    def __str__(self) -> str:
        return self.verdict + (f": {self.note}" if self.note else "")


@dataclass(frozen=True, eq=False)
class Attempt(Saved):
    """The cloud and the plan are in the camera's frame, in metres.

    Attributes:
        plan: The grasp that was tried, then the others in their ranks; or why none was.
        to_world: (4, 4) from that frame to the arm's root, or to a frame with z up.
        motion: A row for each of `times`: the positions of `robot.movable`. With no robot, the
            hand's base in the world as x, y, z, qx, qy, qz, qw, and then its fingers' joint.
        path: (k, 3) where the hand's base went, in the world.
    """

    kind: ClassVar[str] = "grasp_attempt"

    verdict: str
    points: Floats
    plan: GraspPlan
    hand: Hand
    to_world: Floats
    times: Floats
    motion: Floats
    path: Floats
    robot: Robot | None = None

    def describe(self) -> str:
        return f"Grasp attempt: {self.verdict}"

    def to_archive(self) -> Archive:
        grasps = [
            {name: value for name, value in vars(grasp).items() if name != "deliveries"}
            for grasp in self.plan.grasps
        ]
        meta = {
            "verdict": self.verdict,
            "reason": self.plan.reason,
            "grasps": [{k: np.asarray(v).tolist() for k, v in each.items()} for each in grasps],
            "hand": self.hand.as_dict(),
            "robot": self.robot and self.robot.as_dict(),
        }
        arrays: dict[str, Any] = {name: getattr(self, name) for name in _ARRAYS}
        clouds = {"points": self._thinned(), "sites": self.plan.points, "values": self.plan.values}
        arrays["viewpoint"] = self.plan.viewpoint
        return Archive(self.kind, meta, arrays | {k: v.astype("f4") for k, v in clouds.items()})

    def _thinned(self) -> Floats:
        """The points nearest to the objects, and a sample of the others."""
        points = (self.points[::2, ::2] if self.points.ndim == 3 else self.points).reshape(-1, 3)
        points = points[np.isfinite(points).all(axis=1)]
        if len(self.plan.points):
            points = points[np.argsort(cKDTree(self.plan.points[::10]).query(points)[0])]
        far = np.random.default_rng(0).permutation(points[_NEAR_POINTS:])[:_FAR_POINTS]
        return np.vstack([points[:_NEAR_POINTS], far])

    @classmethod
    def from_archive(cls, archive: Archive) -> "Attempt":
        meta, times = archive.meta, archive.array("times", None)
        robot = Robot.from_dict(meta["robot"]) if meta["robot"] else None
        grasps = [_grasp(**each) for each in meta["grasps"]]
        sites = archive.array("sites", None, 3)
        values, viewpoint = archive.array("values", len(sites)), archive.array("viewpoint", 3)
        return cls(
            str(meta["verdict"]),
            archive.array("points", None, 3),
            GraspPlan(tuple(grasps), meta["reason"], sites, values, viewpoint=viewpoint),
            Hand.pick(meta["hand"]),
            archive.array("to_world", 4, 4),
            times,
            archive.array("motion", len(times), len(robot.movable) if robot else HAND_COLUMNS),
            archive.array("path", None, 3),
            robot,
        )


_ARRAYS = "to_world", "times", "motion", "path"


def _grasp(position: Any, orientation: Any, **others: Any) -> Grasp:
    return Grasp(np.reshape(position, 3), np.reshape(orientation, 4), **others)
