"""A scene's whole things, in the table's frame. Segmentation may have cut one into objects."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.manipulation.placing.completion import Shape, completed
from mrf_policy_ros.manipulation.placing.correspondence import Candidates
from mrf_policy_ros.manipulation.placing.distances import DistanceField
from mrf_policy_ros.manipulation.placing.frames import moved, table_frame
from mrf_policy_ros.manipulation.placing.seats import Seat, find_seats
from mrf_policy_ros.perception.scene import Scene
from mrf_policy_ros.perception.surface import SPACING
from mrf_policy_ros.perception.table import TALLEST
from mrf_policy_ros.perception.voxels import cell_means, connected_groups

_AIRBORNE = 0.025  # m under a piece that does not stand on the table by itself
_ATTACHED, _JOINED = 0.08, 0.009  # m from such a piece to its thing; and between any two pieces
_BULKY = 150  # points of a piece that may well be a thing with a hidden foot, as a ball is
_BREAK = 0.03  # m of a rim that the camera misses, where it sees the wall edge-on
_EXPLAINED = 0.3  # of a piece's points lie on another's completed shape, if they are one thing
_SHEET, _SAME_TOP, _LONGEST_BOX = 0.006, 0.012, 0.35  # m: a wall's spread; two walls' tops; apart
_AROUND = 0.4  # m from a place, within which things may be in the way
_LARGE, _WIDEST = 3000, 0.8  # voxels of a thing with a large face, and m across it at most
_MOST_THINGS = 12


@dataclass(frozen=True, eq=False)
class Thing:
    """`objects` are the scene's that make it up, the largest first, and `seen` its points.

    A thing that is too large to lift may have none.
    """

    objects: tuple[int, ...]
    seen: Floats
    shape: Shape

    @cached_property
    def field(self) -> DistanceField:
        return DistanceField(self.shape.points)

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates.on(self.shape.points, self.field)

    @cached_property
    def seats(self) -> list[Seat]:
        return find_seats(self.shape.points)

    @property
    def name(self) -> str:
        return f"object {self.objects[0]}" if self.objects else "the large thing"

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
        everything, voxels, sensor = (
            moved(frame, each) for each in (scene.obstacles, scene.voxels, scene.sensor)
        )
        pieces = [*objects, *_large_things(_apart_from(everything, np.vstack(objects)))]

        def whole(group: tuple[int, ...]) -> Thing:
            seen = np.vstack([pieces[index] for index in group])
            largest_first = sorted(group, key=lambda index: -len(pieces[index]))
            own = tuple(index for index in largest_first if index < len(objects))
            return Thing(own, seen, completed(seen, voxels, sensor))

        groups = _groups(_links(pieces))[:_MOST_THINGS]
        parts = list(map(whole, groups))
        things = [
            whole(sum((groups[k] for k in each), ())) if each[1:] else parts[each[0]]
            for each in _groups(np.array([[a.explains(b) for b in parts] for a in parts]))
        ]
        rest = _apart_from(everything, np.vstack([thing.seen for thing in things]))
        return cls(frame, tuple(things), rest)

    def nearest(self, point: Floats) -> Thing:
        return min(self.things, key=lambda each: np.linalg.norm(each.seen - point, axis=1).min())

    def around(self, place: Floats, *without: Thing) -> DistanceField:
        """Whatever may be in the way near `place`, (3,)."""
        shapes = [thing.shape.points for thing in self.things if thing not in without]
        points = np.vstack([self.rest, *shapes])
        return DistanceField(points[np.abs(points - place).max(axis=1) < _AROUND])


def _apart_from(points: Floats, known: Floats) -> Floats:
    return points[np.isinf(cKDTree(known).query(points, distance_upper_bound=SPACING)[0])]


def _large_things(points: Floats) -> Iterator[Floats]:
    """Such as a hob, whose top the scene has cut as furniture, since no hand could lift it."""
    for piece in (points[each] for each in connected_groups(points, _BREAK)):
        width = np.ptp(piece[:, :2], axis=0).max()
        if len(piece) > _LARGE and width < _WIDEST and piece[:, 2].max() < TALLEST:
            yield cell_means(piece, SPACING)[0]


def _links(objects: list[Floats]) -> Bools:
    """(n, n) pieces that are joined, and each airborne one with the nearest that reaches lower."""
    trees, feet = [cKDTree(each) for each in objects], [each[:, 2].min() for each in objects]
    links = np.zeros((len(objects), len(objects)), bool)
    for index, points in enumerate(objects):
        distances = [tree.query(points, distance_upper_bound=_ATTACHED)[0] for tree in trees]
        gaps = np.min(distances, axis=1)
        links[index] = (gaps < _JOINED) | [_meets_twice(points, each) for each in distances]
        links[index] |= [_faces(points, other) for other in objects]
        gaps[np.array(feet) >= feet[index]] = np.inf
        if feet[index] > _AIRBORNE and gaps.min() < (_ATTACHED if len(points) < _BULKY else _BREAK):
            links[index, gaps.argmin()] = True
    return links


def _meets_twice(points: Floats, distances: Floats) -> bool:
    """Whether a piece comes near another at both of its ends, as the halves of a rim do."""
    near = points[distances < _BREAK] * [1, 1, 0]
    return len(near) > 1 and len(connected_groups(near, 2 * _BREAK)) > 1


def _faces(wall: Floats, other: Floats) -> bool:
    """Whether a piece is a lone wall, with another as high and as long across from it.

    They are the ends of a box whose sides the camera sees edge-on.
    """
    middle = wall[:, :2].mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(wall[:, :2].T))
    if variances[0] > _SHEET**2 or variances[1] < (4 * _SHEET) ** 2:
        return False
    one, two = (
        np.quantile(np.column_stack([(p[:, :2] - middle) @ axes, p[:, 2]]), [0.02, 0.98], axis=0)
        for p in (wall, other)
    )
    is_as_long = np.abs(one[:, 1] - two[:, 1]).max() < _BREAK
    is_as_high = abs(one[1, 2] - two[1, 2]) < _SAME_TOP
    return bool(is_as_long and is_as_high and np.abs(two[:, 0]).max() < _LONGEST_BOX)


def _groups(links: Bools) -> list[tuple[int, ...]]:
    count, labels = connected_components(links, directed=False)
    return [tuple(np.flatnonzero(labels == label).tolist()) for label in range(count)]
