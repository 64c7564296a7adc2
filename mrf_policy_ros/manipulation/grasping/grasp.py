"""What comes out of planning.

A grasp frame has its origin on the object's surface, +z along the approach and y along the
fingers' closing. Poses are in the cloud's frame, in metres.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.perception.geometry import Plane, Pose


@dataclass(frozen=True, eq=False)
class Whole:
    """Which of a plan's `objects` make up one thing, the largest first; and its completed shape."""

    objects: tuple[int, ...]
    points: Floats

    def transformed(self, matrix: Floats) -> "Whole":
        return Whole(self.objects, self.points @ matrix[:3, :3].T + matrix[:3, 3])


@dataclass(frozen=True, eq=False)
class Delivery:
    """A way to put `held` `onto` another thing, or on the table, however it is grasped.

    `motions`, (k, 4, 4), each take it from where it stands to a pose on the last stretch.
    """

    motions: Floats
    held: Whole
    onto: Whole | None

    @property
    def target(self) -> int | None:
        return self.onto.objects[0] if self.onto and self.onto.objects else None

    def transformed(self, matrix: Floats) -> "Delivery":
        motions, onto = matrix @ self.motions @ np.linalg.inv(matrix), self.onto
        return Delivery(motions, self.held.transformed(matrix), onto and onto.transformed(matrix))


@dataclass(frozen=True, eq=False)
class Grasp(Pose):
    """A grasp frame, its score in [0, 1], and how the hand gets there.

    Attributes:
        standoff: From the hand's base to the grasp point, in m.
        preshape: The fingers' joint during the approach.
        approach_distance: From the pregrasp to the hand's pose, in m.
        taught: False for a fallback: a stable grasp of an object that the model declines.
        object: Which of the plan's `objects` it takes.
        deliveries: If the model was shown a carry, the ways to place the object, the best first.
    """

    score: float
    standoff: float
    preshape: float
    approach_distance: float
    taught: bool = True
    object: int = 0
    deliveries: tuple[Delivery, ...] = ()

    @classmethod
    def for_hand(cls, pose: Pose, score: float, hand: Hand) -> "Grasp":
        """A grasp with the hand's usual stand-off, preshape and approach."""
        return cls(
            pose.position,
            pose.orientation,
            score,
            hand.standoff,
            hand.preshape,
            hand.approach_distance,
        )

    def transformed(self, matrix: Floats) -> "Grasp":
        """The same grasp in another frame, to which `matrix`, (4, 4), takes this one."""
        turn, shift = matrix[:3, :3], matrix[:3, 3]
        pose = Pose.from_axes(turn @ self.position + shift, turn @ self.axes)
        ways = tuple(way.transformed(matrix) for way in self.deliveries)
        return replace(self, position=pose.position, orientation=pose.orientation, deliveries=ways)

    @property
    def placing(self) -> tuple[Pose, ...]:
        """This frame's poses on the last stretch, from clear of the target to the release."""
        return tuple(
            Pose.from_axes(each[:3, :3] @ self.position + each[:3, 3], each[:3, :3] @ self.axes)
            for way in self.deliveries[:1]
            for each in way.motions
        )

    @property
    def target(self) -> int | None:
        """Which of the plan's `objects` the object is put on. None is the table."""
        return self.deliveries[0].target if self.deliveries else None

    @property
    def hand_pose(self) -> Pose:
        return self.set_back(self.standoff)

    @property
    def pregrasp(self) -> Pose:
        return self.set_back(self.standoff + self.approach_distance)


@dataclass(frozen=True, eq=False)
class GraspPlan:
    """The answer for one cloud.

    Attributes:
        grasps: Best first; empty where the policy declines.
        reason: Why `grasps` is empty; otherwise None.
        points: (n, 3) the surface points that were considered, in m.
        values: (n,) the Q-value of reaching for each; 0 where the policy would restart.
        table: The supporting plane, if there is one.
        viewpoint: (3,) the sensor, in m.
        scores: (n,) from 0 to 1: how much each point is like the demonstrated ones.
        objects: The points, (k, 3), of each object, the nearest first. Stacked, they are `points`.
        obstacles: (m, 3) the objects, the walls and whatever else is above the table.
        advice: What would do better, such as colour. It is the same for all clouds of one camera,
            so a program shows each text once.
    """

    grasps: tuple[Grasp, ...] = ()
    reason: str | None = None
    points: Floats = field(default_factory=lambda: np.empty((0, 3)))
    values: Floats = field(default_factory=lambda: np.empty(0))
    table: Plane | None = None
    viewpoint: Floats = field(default_factory=lambda: np.zeros(3))
    scores: Floats = field(default_factory=lambda: np.empty(0))
    objects: tuple[Floats, ...] = ()
    obstacles: Floats = field(default_factory=lambda: np.empty((0, 3)))
    advice: str | None = None

    @property
    def uncertainty(self) -> float:
        """From 0 to 1: high where an object's best point is about as good as restarting.

        A demonstration teaches most on the cloud where this is highest.
        """
        starts = np.cumsum([0, *map(len, self.objects)])[:-1]
        bests = np.maximum.reduceat(self.scores, starts) if len(starts) else np.zeros(1)
        return float(1 - np.abs(2 * bests - 1).min())
