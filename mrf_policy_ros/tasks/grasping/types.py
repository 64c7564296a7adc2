"""What goes into teaching, and what comes out of planning.

A grasp frame has its origin on the object's surface, +z along the approach and y along the
fingers' closing. Poses are in the cloud's frame, in metres.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.tasks.grasping.hand import Hand


@dataclass(frozen=True, eq=False)
class Pose:
    """A position (3,) and a quaternion (4,) as x, y, z, w."""

    position: Floats
    orientation: Floats

    @classmethod
    def from_axes(cls, position: Floats, axes: Floats) -> "Pose":
        return cls(np.array(position, dtype=float), Rotation.from_matrix(axes).as_quat())

    @property
    def axes(self) -> Floats:
        """(3, 3), whose columns are the x, y and z axes."""
        return Rotation.from_quat(self.orientation).as_matrix()

    def set_back(self, distance: float) -> "Pose":
        """This pose, moved `distance` against its z axis."""
        return Pose(self.position - distance * self.axes[:, 2], self.orientation)


@dataclass(frozen=True, eq=False)
class Plane:
    """The points x with `normal @ x + offset == 0`. The unit normal points to the sensor's side."""

    normal: Floats
    offset: float

    def height(self, points: Floats) -> Floats:
        """(...,) signed distances of points (..., 3)."""
        return points @ self.normal + self.offset


@dataclass(frozen=True, eq=False)
class Demonstration:
    """One demonstrated grasp, and the cloud that the teacher saw.

    Attributes:
        name: What messages call it.
        points: (n, 3), as recorded: unscaled, NaN and inf allowed. Grasps on one cloud should
            follow one another and share the array, which is then reduced once.
        grasp: In the cloud's frame, in metres.
        viewpoint: (3,) the sensor in the cloud's frame and units; None is the origin.
        to_fixed: (4, 4) from the cloud's frame to a frame in which the scene stands still.
            None takes the cloud's own frame to be that.
        source: The bag or object. Only views of one source are pooled, and only where their
            surfaces coincide.
    """

    name: str
    points: Floats
    grasp: Pose
    viewpoint: Floats | None = None
    to_fixed: Floats | None = None
    source: str = ""


@dataclass(frozen=True)
class Rejection:
    """A demonstration that teaching left out, and why."""

    name: str
    cause: str

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


@dataclass(frozen=True, eq=False)
class Grasp(Pose):
    """A grasp frame, its score in [0, 1], and how the hand gets there.

    Attributes:
        standoff: From the hand's base to the grasp point, in m.
        preshape: The fingers' joint during the approach.
        approach_distance: From the pregrasp to the hand's pose, in m.
    """

    score: float
    standoff: float
    preshape: float
    approach_distance: float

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
    """

    grasps: tuple[Grasp, ...] = ()
    reason: str | None = None
    points: Floats = field(default_factory=lambda: np.empty((0, 3)))
    values: Floats = field(default_factory=lambda: np.empty(0))
    table: Plane | None = None
    viewpoint: Floats = field(default_factory=lambda: np.zeros(3))
