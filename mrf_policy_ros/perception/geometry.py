"""Poses and planes, in metres."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats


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
