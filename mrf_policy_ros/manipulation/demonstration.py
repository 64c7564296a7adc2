"""What goes into teaching."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.perception.colors import Colors
from mrf_policy_ros.perception.geometry import Pose


@dataclass(frozen=True, eq=False)
class Demonstration:
    """One demonstrated grasp, and the cloud that the teacher saw.

    Attributes:
        name: What messages call it.
        points: (n, 3) or (rows, columns, 3), as recorded: unscaled, NaN and inf allowed. Grasps on
            one cloud should follow one another and share the array, which is then reduced once.
        grasp: In the cloud's frame, in metres.
        viewpoint: (3,) the sensor in the cloud's frame and units; None is the origin.
        to_fixed: (4, 4) from the cloud's frame to a frame in which the scene stands still.
            None takes the cloud's own frame to be that.
        source: The bag or object; after a slash, that fixed frame's name, if it has one. Only
            views of one source are pooled, and only where their surfaces coincide.
        colors: Red, green and blue as uint8, in the shape of `points`; None if there are none.
        negative: True marks `grasp.position` as a place that must not be grasped.
        carry: The grasp frame's poses from the closing to the release, in the cloud's frame.
            They teach where the object goes.
    """

    name: str
    points: Floats
    grasp: Pose
    viewpoint: Floats | None = None
    to_fixed: Floats | None = None
    source: str = ""
    colors: Colors | None = None
    negative: bool = False
    carry: Sequence[Pose] = ()

    def begins_with(self, other: "Demonstration") -> bool:
        """Whether this is a carry, and `other`, on the same cloud, is only its grasp again."""
        gap = np.linalg.norm(self.grasp.position - other.grasp.position)
        return bool(len(self.carry) and not (len(other.carry) or other.negative) and gap < 1e-3)


@dataclass(frozen=True)
class Rejection:
    """A demonstration that teaching left out, and why."""

    name: str
    cause: str

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"
