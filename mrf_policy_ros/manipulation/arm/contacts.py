"""Collision checks. Each one asks whether any point of one part lies in the hull of another."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numba
import numpy as np
from scipy.spatial import ConvexHull

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.voxels import cell_means

_CLUSTER = 0.05  # m: points are dismissed in cubes of this side
_SAMPLE_AREA, _MOST_SAMPLES = 1e-4, 4000  # m^2 of a hull for each of its points
_NORMAL_STEP = 0.12  # of facets whose normals round alike, the largest stands for all
_BOX = np.vstack([np.eye(3), -np.eye(3)])


@dataclass(frozen=True, eq=False)
class Part:
    """Something rigid, in its own frame: a convex hull, loose points, or both.

    Attributes:
        planes: (p, 4) the hull is where `planes @ [x, y, z, 1] <= 0`.
        points: (n, 3), cluster after cluster.
        clusters: (c, 4) the centre and radius of each.
        sizes: (c,) how many points each has.
        bound: (4,) the centre and radius of the whole.
    """

    name: str
    planes: Floats
    points: Floats = field(default_factory=lambda: np.empty((0, 3)))
    clusters: Floats = field(default_factory=lambda: np.empty((0, 4)))
    sizes: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    bound: Floats = field(default_factory=lambda: np.array([0, 0, 0, np.inf]))

    @classmethod
    def below(cls, name: str, plane: Plane) -> "Part":
        return cls(name, np.append(plane.normal, plane.offset)[None])

    @classmethod
    def of_points(cls, name: str, points: Floats, planes: Floats | None = None) -> "Part":
        planes = np.empty((0, 4)) if planes is None else planes
        if len(points) == 0:
            return cls(name, planes)
        centres, cells = cell_means(points, _CLUSTER)
        order, sizes = np.argsort(cells, kind="stable"), np.bincount(cells)
        distances = np.linalg.norm(points - centres[cells], axis=1)[order]
        radii = np.maximum.reduceat(distances, np.cumsum(sizes) - sizes)
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        bound = np.append(middle, np.linalg.norm(points - middle, axis=1).max())
        return cls(name, planes, points[order], np.column_stack([centres, radii]), sizes, bound)

    @classmethod
    def hull_of(cls, name: str, vertices: Floats) -> "Part":
        """The hull, no smaller than the true one, with points all over its surface."""
        hull = ConvexHull(vertices, qhull_options="QJ")
        corners, facets = vertices[hull.vertices], vertices[hull.simplices]
        areas = _areas(facets)
        normals = hull.equations[np.argsort(-areas), :3]
        _, firsts = np.unique(np.rint(normals / _NORMAL_STEP) + 0.0, axis=0, return_index=True)
        normals = np.vstack([_BOX, normals[np.sort(firsts)]])
        planes = np.column_stack([normals, -(corners @ normals.T).max(axis=0)])
        samples = surface_points(facets, min(int(areas.sum() / _SAMPLE_AREA), _MOST_SAMPLES))
        return cls.of_points(name, np.vstack([corners, samples]), planes)


def surface_points(facets: Floats, count: int) -> Floats:
    """(count, 3) at random on triangles, (m, 3, 3). One shape always gives the same."""
    rng, areas = np.random.default_rng(0), _areas(facets)
    chosen = facets[rng.choice(len(areas), count, p=areas / areas.sum())]
    return np.einsum("ij,ijk->ik", rng.dirichlet(np.ones(3), count), chosen)


def _areas(facets: Floats) -> Floats:
    sides = facets[:, 1:] - facets[:, :1]
    return np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2


class Packed(NamedTuple):
    """Parts, as the kernels take them. Row i of each `*_starts` is where item i's rows start."""

    bounds: Floats
    planes: Floats
    plane_starts: Ints
    clusters: Floats
    cluster_starts: Ints
    points: Floats
    point_starts: Ints


def pack(parts: Sequence[Part]) -> Packed:
    return Packed(
        np.array([part.bound for part in parts]),
        np.vstack([part.planes for part in parts]),
        np.cumsum([0, *(len(part.planes) for part in parts)]),
        np.vstack([part.clusters for part in parts]),
        np.cumsum([0, *(len(part.clusters) for part in parts)]),
        np.vstack([part.points for part in parts]),
        np.cumsum(np.concatenate([[0], *(part.sizes for part in parts)])),
    )


@numba.njit(cache=True)
def touching(parts: Packed, poses: Floats, pairs: Ints, margins: Floats, all_: bool) -> Bools:
    """(m, k) whether part `pairs[k, 1]` has a point within `margins[k]` of hull `pairs[k, 0]`.

    `poses`, (m, j, 4, 4), are those of the first j parts; the others stand still. Without `all_`,
    the search ends at the first contact.
    """
    found = np.zeros((len(poses), len(pairs)), np.bool_)
    still = np.eye(4)
    for m in range(len(poses)):
        for k in range(len(pairs)):
            hull, other = pairs[k, 0], pairs[k, 1]
            pose = poses[m, hull] if hull < poses.shape[1] else still
            others_pose = poses[m, other] if other < poses.shape[1] else still
            found[m, k] = _touches(parts, hull, pose, other, others_pose, margins[k])
            if found[m, k] and not all_:
                return found
    return found


@numba.njit(cache=True)
def covered(points: Floats, planes: Floats, bound: Floats, pose: Floats, margin: float) -> Bools:
    """Which of `points`, (n, 3), lie within `margin` of one hull, which is at `pose`."""
    inside = np.zeros(len(points), np.bool_)
    centre = _moved(pose, bound)
    for i in range(len(points)):
        point = points[i, 0], points[i, 1], points[i, 2]
        if _is_near(point, centre, bound[3] + margin):
            inside[i] = _is_inside(planes, 0, len(planes), _seen_from(pose, point), margin)
    return inside


Point = tuple[float, float, float]


@numba.njit(cache=True, inline="always")
def _touches(
    parts: Packed, hull: int, pose: Floats, other: int, others_pose: Floats, margin: float
) -> bool:
    """Narrows down from the whole part to its clusters to their points."""
    bounds, planes, clusters = parts.bounds, parts.planes, parts.clusters
    first, last = parts.plane_starts[hull], parts.plane_starts[hull + 1]
    centre, reach = _moved(pose, bounds[hull]), bounds[hull, 3] + margin
    if not _is_near(_moved(others_pose, bounds[other]), centre, reach + bounds[other, 3]):
        return False
    centre = _seen_from(others_pose, centre)
    for c in range(parts.cluster_starts[other], parts.cluster_starts[other + 1]):
        radius = clusters[c, 3]
        if not _is_near((clusters[c, 0], clusters[c, 1], clusters[c, 2]), centre, reach + radius):
            continue
        local = _seen_from(pose, _moved(others_pose, clusters[c]))
        if not _is_inside(planes, first, last, local, margin + radius):
            continue
        for i in range(parts.point_starts[c], parts.point_starts[c + 1]):
            local = _seen_from(pose, _moved(others_pose, parts.points[i]))
            if _is_inside(planes, first, last, local, margin):
                return True
    return False


@numba.njit(cache=True, inline="always")
def _is_inside(planes: Floats, first: int, last: int, point: Point, margin: float) -> bool:
    x, y, z = point
    for p in range(first, last):
        if planes[p, 0] * x + planes[p, 1] * y + planes[p, 2] * z + planes[p, 3] > margin:
            return False
    return True


@numba.njit(cache=True)
def _is_near(a: Point, b: Point, distance: float) -> bool:
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2 < distance**2


@numba.njit(cache=True)
def _moved(pose: Floats, point: Floats) -> Point:
    x, y, z = point[0], point[1], point[2]
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z + pose[0, 3],
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z + pose[1, 3],
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3],
    )


@numba.njit(cache=True)
def _seen_from(pose: Floats, point: Point) -> Point:
    x, y, z = point[0] - pose[0, 3], point[1] - pose[1, 3], point[2] - pose[2, 3]
    return (
        pose[0, 0] * x + pose[1, 0] * y + pose[2, 0] * z,
        pose[0, 1] * x + pose[1, 1] * y + pose[2, 1] * z,
        pose[0, 2] * x + pose[1, 2] * y + pose[2, 2] * z,
    )
