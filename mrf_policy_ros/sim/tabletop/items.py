"""An object on the table, and the label that says where its handle is."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.sim.tabletop.shapes import Solid, transform

_WORST_ALIGNMENT = np.cos(np.radians(30))


@dataclass(frozen=True, eq=False)
class Handle:
    """Whatever lies both within `radius` of the polyline `centreline`, (k, 3), and in the box.

    The box is in the frame that `to_box`, (4, 4), leads to.
    """

    centreline: Floats
    radius: float
    box_min: ArrayLike = (-np.inf,) * 3
    box_max: ArrayLike = (np.inf,) * 3
    to_box: Floats = field(default_factory=lambda: np.eye(4))

    def transformed(self, matrix: Floats) -> "Handle":
        """Under an affine map, (4, 4). The radius grows by its largest stretch."""
        return replace(
            self,
            centreline=transform(matrix, self.centreline),
            radius=self.radius * float(np.linalg.norm(matrix[:3, :3], 2)),
            to_box=self.to_box @ np.linalg.inv(matrix),
        )

    def contains(self, points: Floats) -> Bools:
        """Which of `points`, (..., 3), are on the handle."""
        low, high = np.asarray(self.box_min), np.asarray(self.box_max)
        local = transform(self.to_box, points)
        boxed = np.all((local >= low) & (local <= high), axis=-1)
        return boxed & (self._distances(points).min(axis=-1) <= self.radius)

    def axis_at(self, points: Floats) -> Floats:
        """The unit direction of the segment nearest to each of `points`, (..., 3)."""
        segments = np.diff(self.centreline, axis=0)[self._distances(points).argmin(axis=-1)]
        return segments / np.linalg.norm(segments, axis=-1, keepdims=True)

    def is_grasped_by(self, pose: Floats) -> bool:
        """Whether a grasp frame, (4, 4), is correct: on the handle, x within 30 degrees of it."""
        point, x_axis = pose[:3, 3], pose[:3, 0]
        return bool(self.contains(point) and abs(self.axis_at(point) @ x_axis) >= _WORST_ALIGNMENT)

    def samples(self, count: int) -> Floats:
        """`count` evenly spaced points of the centreline."""
        lengths = np.linalg.norm(np.diff(self.centreline, axis=0), axis=1)
        along = np.concatenate([[0], np.cumsum(lengths)])
        wanted = np.linspace(0, along[-1], count)
        return np.column_stack([np.interp(wanted, along, axis) for axis in self.centreline.T])

    def _distances(self, points: Floats) -> Floats:
        segments = np.diff(self.centreline, axis=0)
        offsets = points[..., None, :] - self.centreline[:-1]
        shares = np.clip((offsets * segments).sum(axis=-1) / (segments**2).sum(axis=-1), 0, 1)
        return np.linalg.norm(offsets - shares[..., None] * segments, axis=-1)


@dataclass(frozen=True, eq=False)
class Item:
    """An object in the world's frame: metres, z up, resting on the table at z = 0.

    `handle` serves the scripted teacher and the scoring alone. No learner sees it.
    """

    name: str
    solid: Solid
    handle: Handle | None = None

    def transformed(self, matrix: Floats) -> "Item":
        handle = self.handle and self.handle.transformed(matrix)
        return Item(self.name, self.solid.transformed(matrix), handle)
