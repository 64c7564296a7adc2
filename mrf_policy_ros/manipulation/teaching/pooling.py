"""Shares grasps between views of an object, where the clouds show that it has not moved."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.teaching.examples import Example

_COINCIDENT = 0.006  # m between two views' points on one surface
_AROUND = 0.02  # m round a grasp
_LOCAL_SHARE, _WHOLE_SHARE = 0.7, 0.4  # of the points that must coincide
_WINDOW = 20  # a view takes grasps from so many before it, and so many after


@dataclass(frozen=True, eq=False)
class RegisteredExample:
    """An example, with the transform, (4, 4), from its cloud's frame to `source`'s fixed frame."""

    example: Example
    to_fixed: Floats
    source: str

    def fixed(self, points: Floats) -> Floats:
        return points @ self.to_fixed[:3, :3].T + self.to_fixed[:3, 3]

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(self.fixed(self.example.surface.points))

    def share_seen(self, points: Floats) -> float:
        """The share of `points`, in the fixed frame, that lie on this view's surface."""
        distances = self.tree.query(points, distance_upper_bound=_COINCIDENT)[0]
        return float(np.isfinite(distances).mean())


def pooled(registered: Sequence[RegisteredExample]) -> list[Example]:
    """Each example, with the grasps of other views that also lie on it.

    A mug that was turned between two views coincides with itself except at the handle, and two
    different objects may cross at a handle; so both the whole and the grasped part must coincide.
    """
    examples = []
    for index, view in enumerate(registered):
        example, to_view = view.example, np.linalg.inv(view.to_fixed)
        for donor in registered[max(index - _WINDOW, 0) : index + _WINDOW + 1]:
            if donor is view or donor.source != view.source:
                continue
            if shared := _shared_grasps(donor, view):
                motion = to_view @ donor.to_fixed
                positions = donor.example.positions[shared] @ motion[:3, :3].T + motion[:3, 3]
                example = example.with_grasps(
                    positions, donor.example.axes[shared] @ motion[:3, :3].T
                )
        examples.append(example)
    return examples


def _shared_grasps(donor: RegisteredExample, view: RegisteredExample) -> list[int]:
    positions = donor.fixed(donor.example.positions)
    on_view = np.isfinite(view.tree.query(positions, distance_upper_bound=_COINCIDENT)[0])
    if not on_view.any() or view.share_seen(donor.tree.data[::4]) < _WHOLE_SHARE:
        return []
    return [
        int(grasp)
        for grasp in np.flatnonzero(on_view)
        if view.share_seen(donor.tree.data[donor.tree.query_ball_point(positions[grasp], _AROUND)])
        >= _LOCAL_SHARE
    ]
