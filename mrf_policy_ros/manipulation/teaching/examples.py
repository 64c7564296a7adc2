"""Turns the grasps demonstrated on an object into the action taken at each of its points."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.distance import cdist

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.perception.surface import Surface, ball_moments
from mrf_policy_ros.perception.voxels import connected_groups

Progress = Callable[[float], None]
"""Is told what share of the work is done, from 0 to 1."""

_MARK_RADIUS = 0.015  # m round a negative mark: about a fingertip
_RADII = (0.02, 0.035)  # m, of the balls whose scatter stands for the local shape
_LINK = 0.012  # m between neighbours on one part


@dataclass(frozen=True, eq=False)
class Example:
    """An object that the teacher saw, and where it was grasped: nowhere, if it only stood by.

    Attributes:
        positions: (g, 3) of the grasps.
        axes: (g, 3) their x axes.
        unlabelled: (n,) the points that the teacher might as well have grasped; None is none.
        marks: (k, 3) places that must not be grasped.
    """

    surface: Surface
    positions: Floats
    axes: Floats
    unlabelled: Bools | None = None
    marks: Floats = field(default_factory=lambda: np.empty((0, 3)))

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
            distances > far if self.unlabelled is None else (distances > far) & ~self.unlabelled
        )
        forbidden = self.forbidden()
        return np.flatnonzero((distances <= near) & ~forbidden), np.flatnonzero(
            restarts | forbidden
        )

    def forbidden(self) -> Bools:
        """(n,) the points at a negative mark, unless a grasp is nearer."""
        points = self.surface.points
        to_mark = cdist(points, self.marks).min(axis=1, initial=np.inf)
        return to_mark < cdist(points, self.positions).min(axis=1, initial=_MARK_RADIUS)

    @property
    def anchors(self) -> Floats:
        """(g + k, 3) every place that the teacher pointed at."""
        return np.vstack([self.positions, self.marks])

    def with_parts_unlabelled(self, tolerance: float) -> "Example":
        """Leaves unlabelled whatever continues a grasped spot with its local shape, to `tolerance`.

        A teacher who takes a long handle, or a vessel's wall, at one place does not thereby
        reject the rest of it.
        """
        points, shapes = self.surface.points, _local_shapes(self.surface)
        seeds = cdist(self.positions, points).argmin(axis=1)
        unlike = cdist(shapes, shapes[seeds]).min(axis=1, initial=np.inf)
        alike = np.flatnonzero(unlike < tolerance)
        unlabelled = np.zeros(len(points), bool)
        for group in connected_groups(points[alike], _LINK):
            unlabelled[alike[group]] = np.isin(seeds, alike[group]).any()
        return replace(self, unlabelled=unlabelled)

    def angles(self, sites: Floats, frames: Floats) -> Floats:
        """(k,) the turn of each of `frames` that best aligns it with the nearest grasp."""
        axes = self.axes[cdist(sites, self.positions).argmin(axis=1)]
        x, y, _ = np.einsum("ni,nij->jn", axes, frames)
        return np.arctan2(y, x)


def _local_shapes(surface: Surface) -> Floats:
    """(n, 6) the surface's extents along its own axes in each ball, as shares of the radius."""
    scatters = [ball_moments(surface.points, surface.points, r).scatters / r**2 for r in _RADII]
    return np.sqrt(np.abs(np.hstack([np.linalg.eigvalsh(each) for each in scatters])))
