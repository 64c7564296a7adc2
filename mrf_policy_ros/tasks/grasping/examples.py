"""Turns the grasps demonstrated on an object into the action taken at each of its points."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.tasks.grasping.surface import Surface


@dataclass(frozen=True, eq=False)
class Example:
    """An object that the teacher saw, and where it was grasped: nowhere, if it only stood by.

    Attributes:
        positions: (g, 3) of the grasps.
        axes: (g, 3) their x axes.
    """

    surface: Surface
    positions: Floats
    axes: Floats

    def with_grasps(self, positions: Floats, axes: Floats) -> "Example":
        return replace(
            self,
            positions=np.vstack([self.positions, positions]),
            axes=np.vstack([self.axes, axes]),
        )

    def split(self, near: float, far: float) -> tuple[Ints, Ints]:
        """The points within `near` of a grasp, and those beyond `far` from all, which restart."""
        distances = cdist(self.surface.points, self.positions).min(axis=1, initial=np.inf)
        return np.flatnonzero(distances <= near), np.flatnonzero(distances > far)

    def angles(self, sites: Floats, frames: Floats) -> Floats:
        """(k,) the turn of each of `frames` that best aligns it with the nearest grasp."""
        axes = self.axes[cdist(sites, self.positions).argmin(axis=1)]
        x, y, _ = np.einsum("ni,nij->jn", axes, frames)
        return np.arctan2(y, x)
