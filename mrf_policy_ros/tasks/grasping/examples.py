"""Turns the grasps demonstrated on an object into the action taken at each of its points."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.tasks.grasping.surface import Surface, ball_moments
from mrf_policy_ros.tasks.grasping.voxels import connected_groups

_RADII = (0.02, 0.035)  # m, of the balls whose scatter stands for the local shape
_LINK = 0.012  # m between neighbours on one part


@dataclass(frozen=True, eq=False)
class Example:
    """An object that the teacher saw, and where it was grasped: nowhere, if it only stood by.

    Attributes:
        positions: (g, 3) of the grasps.
        axes: (g, 3) their x axes.
        undecided: (n,) the points that the teacher might as well have grasped; None is none.
    """

    surface: Surface
    positions: Floats
    axes: Floats
    undecided: Bools | None = None

    def with_grasps(self, positions: Floats, axes: Floats) -> "Example":
        return replace(
            self,
            positions=np.vstack([self.positions, positions]),
            axes=np.vstack([self.axes, axes]),
        )

    def split(self, near: float, far: float) -> tuple[Ints, Ints]:
        """The points within `near` of a grasp, and those beyond `far` from all, which restart."""
        distances = cdist(self.surface.points, self.positions).min(axis=1, initial=np.inf)
        restarts = (
            distances > far if self.undecided is None else (distances > far) & ~self.undecided
        )
        return np.flatnonzero(distances <= near), np.flatnonzero(restarts)

    def with_parts_undecided(self, tolerance: float) -> "Example":
        """Leaves undecided whatever continues a grasped spot with its local shape, to `tolerance`.

        A teacher who takes a long handle, or a vessel's wall, at one place does not thereby
        reject the rest of it.
        """
        points, shapes = self.surface.points, _local_shapes(self.surface)
        seeds = cdist(self.positions, points).argmin(axis=1)
        unlike = cdist(shapes, shapes[seeds]).min(axis=1, initial=np.inf)
        alike = np.flatnonzero(unlike < tolerance)
        undecided = np.zeros(len(points), bool)
        for group in connected_groups(points[alike], _LINK):
            undecided[alike[group]] = np.isin(seeds, alike[group]).any()
        return replace(self, undecided=undecided)

    def angles(self, sites: Floats, frames: Floats) -> Floats:
        """(k,) the turn of each of `frames` that best aligns it with the nearest grasp."""
        axes = self.axes[cdist(sites, self.positions).argmin(axis=1)]
        x, y, _ = np.einsum("ni,nij->jn", axes, frames)
        return np.arctan2(y, x)


def _local_shapes(surface: Surface) -> Floats:
    """(n, 6) the surface's extents along its own axes in each ball, as shares of the radius."""
    scatters = [ball_moments(surface.points, surface.points, r).scatters / r**2 for r in _RADII]
    return np.sqrt(np.abs(np.hstack([np.linalg.eigvalsh(each) for each in scatters])))
