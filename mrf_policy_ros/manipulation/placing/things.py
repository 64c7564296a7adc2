"""A scene's whole things, in the table's frame. Segmentation may have cut one into objects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.manipulation.placing.completion import Shape, completed, middle_of
from mrf_policy_ros.manipulation.placing.correspondence import Candidates
from mrf_policy_ros.manipulation.placing.distances import DistanceField
from mrf_policy_ros.manipulation.placing.frames import moved, table_frame
from mrf_policy_ros.perception.scene import Scene
from mrf_policy_ros.perception.voxels import connected_groups

_AIRBORNE = 0.025  # m under a piece that does not stand on the table by itself
_ATTACHED, _JOINED = 0.08, 0.009  # m from such a piece to its thing; and between any two pieces
_BREAK = 0.03  # m of a rim that the camera misses, where it sees the wall edge-on
_EXPLAINED = 0.3  # of a piece's points lie on another's completed shape, if they are one thing
_SEAT, _LEVEL = 0.06, 0.004  # m across to what an object stands on; m that this is uneven
_AROUND = 0.4  # m from a place, within which things may be in the way
_MOST_THINGS = 12


@dataclass(frozen=True, eq=False)
class Thing:
    """`objects` are the scene's that make it up, the largest first, and `seen` their points."""

    objects: tuple[int, ...]
    seen: Floats
    shape: Shape

    @cached_property
    def field(self) -> DistanceField:
        return DistanceField(self.shape.points)

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates.on(self.shape.points, self.field)

    def middle_at(self, place: Floats) -> Floats:
        """`place`, (3,), moved level to the middle of the highest rim or plate beneath it."""
        points = self.shape.points
        radii = np.linalg.norm(points[:, :2] - place[:2], axis=1)
        top = np.quantile(points[radii <= max(_SEAT, radii.min()), 2], 0.95)
        level = points[np.abs(points[:, 2] - top) <= _LEVEL]
        if len(level) == 0:
            return place
        pieces = (level[each] for each in connected_groups(level, 3 * _LEVEL))
        seat = max(pieces, key=lambda each: np.sum(np.hypot(*(each - place).T[:2]) < _SEAT))
        middle, axis = middle_of(seat[:, :2]), self.shape.axis
        is_round = axis is not None and np.linalg.norm(middle - axis) < _BREAK
        return np.append(axis if is_round and axis is not None else middle, place[2])

    def explains(self, other: "Thing") -> bool:
        """Whether `other` is a piece of this thing's unseen side."""
        return bool(np.mean(self.field.at(other.seen) < _JOINED) > _EXPLAINED)


@dataclass(frozen=True, eq=False)
class Tabletop:
    """`from_cloud`, (4, 4), leads to the table's frame. `rest` are the points of no thing."""

    from_cloud: Floats
    things: tuple[Thing, ...]
    rest: Floats

    @classmethod
    def of(cls, scene: Scene) -> "Tabletop":
        """`scene` must have a table and an object. Only the nearest things are looked at."""
        assert scene.table is not None
        frame = table_frame(scene.table)
        objects = [moved(frame, points) for points in scene.objects]
        everything, sensor = moved(frame, scene.obstacles), moved(frame, scene.sensor)

        def whole(group: tuple[int, ...]) -> Thing:
            seen = np.vstack([objects[index] for index in group])
            largest_first = sorted(group, key=lambda index: -len(objects[index]))
            return Thing(tuple(largest_first), seen, completed(seen, everything, sensor))

        pieces = [whole(group) for group in _groups(_links(objects))[:_MOST_THINGS]]
        things = [
            whole(sum((pieces[k].objects for k in group), ())) if group[1:] else pieces[group[0]]
            for group in _groups(np.array([[a.explains(b) for b in pieces] for a in pieces]))
        ]
        known = cKDTree(np.vstack([thing.seen for thing in things]))
        is_rest = np.isinf(known.query(everything, distance_upper_bound=1e-3)[0])
        return cls(frame, tuple(things), everything[is_rest])

    def nearest(self, point: Floats) -> Thing:
        return min(self.things, key=lambda each: np.linalg.norm(each.seen - point, axis=1).min())

    def around(self, place: Floats, *without: Thing) -> DistanceField:
        """Whatever may be in the way near `place`, (3,)."""
        shapes = [thing.shape.points for thing in self.things if thing not in without]
        points = np.vstack([self.rest, *shapes])
        return DistanceField(points[np.abs(points - place).max(axis=1) < _AROUND])


def _links(objects: list[Floats]) -> Bools:
    """(n, n) pieces that are joined, and each airborne one with the nearest that reaches lower."""
    trees, feet = [cKDTree(each) for each in objects], [each[:, 2].min() for each in objects]
    links = np.zeros((len(objects), len(objects)), bool)
    for index, points in enumerate(objects):
        distances = [tree.query(points, distance_upper_bound=_ATTACHED)[0] for tree in trees]
        gaps = np.min(distances, axis=1)
        links[index] = (gaps < _JOINED) | [_meets_twice(points, each) for each in distances]
        gaps[np.array(feet) >= feet[index]] = np.inf
        if feet[index] > _AIRBORNE and np.isfinite(gaps.min()):
            links[index, gaps.argmin()] = True
    return links


def _meets_twice(points: Floats, distances: Floats) -> bool:
    """Whether a piece comes near another at both of its ends, as the halves of a rim do."""
    near = points[distances < _BREAK] * [1, 1, 0]
    return len(near) > 1 and len(connected_groups(near, 2 * _BREAK)) > 1


def _groups(links: Bools) -> list[tuple[int, ...]]:
    count, labels = connected_components(links, directed=False)
    return [tuple(np.flatnonzero(labels == label).tolist()) for label in range(count)]
