"""Turns the grasps demonstrated on an object into the action taken at each of its points."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.perception.appearance import ImageFeatures
from mrf_policy_ros.perception.shape_features import ORIENTATIONS
from mrf_policy_ros.perception.surface import Surface, ball_moments
from mrf_policy_ros.perception.voxels import connected_groups

ShareDone = Callable[[float], None]
"""Is told what share of the work is done, from 0 to 1."""

_RADII = (0.02, 0.035)  # m, of the balls whose scatter stands for the local shape: a handle's girth
_LINK = 0.012  # m between neighbours on one part: twice their spacing
_SPREAD = np.radians(12)  # of a demonstrated orientation: half the step between two


@dataclass(frozen=True, eq=False)
class Example:
    """An object that the teacher saw, and where it was grasped: nowhere, if it only stood by.

    Attributes:
        positions: (g, 3) of the grasps.
        axes: (g, 3) their x axes.
        unlabelled: (n,) the points that the teacher might as well have grasped; None is none.
        looks: The points' image features, as seen and then mirrored; empty without colour.
    """

    surface: Surface
    positions: Floats
    axes: Floats
    unlabelled: Bools | None = None
    looks: tuple[ImageFeatures, ...] = ()

    def with_grasps(self, positions: Floats, axes: Floats) -> "Example":
        return replace(
            self,
            positions=np.vstack([self.positions, positions]),
            axes=np.vstack([self.axes, axes]),
        )

    def split(self, near: float, far: float) -> tuple[Ints, Ints]:
        """The points within `near` of a grasp, and those beyond `far` from all, which restart."""
        tree = cKDTree(self.positions)
        distances = tree.query(self.surface.points, distance_upper_bound=far)[0]
        restarts = distances > far
        if self.unlabelled is not None:
            restarts &= ~self.unlabelled
        return np.flatnonzero(distances <= near), np.flatnonzero(restarts)

    def with_parts_unlabelled(self, tolerance: float) -> "Example":
        """Unlabels whatever continues a grasped spot with its local shape, to `tolerance`.

        A teacher who takes a long handle, or a vessel's wall, at one place does not thereby
        reject the rest of it.
        """
        if not (tolerance and len(self.positions)):
            return self
        points, shapes = self.surface.points, _local_shapes(self.surface)
        seeds = cdist(self.positions, points).argmin(axis=1)
        alike = np.flatnonzero(cdist(shapes, shapes[seeds]).min(axis=1) < tolerance)
        unlabelled = np.zeros(len(points), bool)
        for group in connected_groups(points[alike], _LINK):
            unlabelled[alike[group]] = np.isin(seeds, alike[group]).any()
        return replace(self, unlabelled=unlabelled)

    def angles(self, sites: Floats, frames: Floats) -> Floats:
        """(k,) the turn of each of `frames` that best aligns it with the nearest grasp."""
        if not len(sites):
            return np.empty(0)
        axes = self.axes[cdist(sites, self.positions).argmin(axis=1)]
        x, y, _ = np.einsum("ni,nij->jn", axes, frames)
        return np.arctan2(y, x)

    def orientation_shares(self, sites: Floats, frames: Floats) -> Floats:
        """(k, o) the nearest grasp, spread over the default method's orientations."""
        errors = self.angles(sites, frames)[:, None] - ORIENTATIONS
        closeness = np.exp(-0.5 * (np.sin(errors) / _SPREAD) ** 2)
        return closeness / closeness.sum(axis=1, keepdims=True)


def _local_shapes(surface: Surface) -> Floats:
    """(n, 6) the surface's extents along its own axes in each ball, as shares of the radius."""
    scatters = [ball_moments(surface.points, surface.points, r).scatters / r**2 for r in _RADII]
    return np.sqrt(np.abs(np.hstack([np.linalg.eigvalsh(each) for each in scatters])))
