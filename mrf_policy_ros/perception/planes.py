"""Finds the flat patches of a scene: table, walls, floor and the faces of boxes.

A point supports a plane only if the surface round it is parallel to that plane. So a slice through
the sides or the tops of clutter is no patch, however many points it meets.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy import ndimage

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.surface import ball_moments

COARSE = 0.015
"""The spacing, in m, of the points that planes are fitted to."""

_MOST_PLANES = 6  # a table, a floor, two walls and two more
_SAMPLE, _TRIALS = 1500, 60  # 60 trials miss a plane with a tenth of the points once in 500
_BALL = 2.2 * COARSE  # holds about 15 points of a plane
_TILT = 0.1  # the share of a ball's variance that may lie along the normal: 27 degrees, or noise
_THINNEST, _THICKEST = 0.006, 0.02  # m either side; 3 sigma of depth cameras at 0.5 and 1.5 m
_CELL = 0.02  # m: area is counted in squares of this side
_LEAST_AREA = 0.008  # m^2: the free part of a small, crowded table
_FRINGE = 3  # cells round the flat ones, whose balls reach an edge or an object
_OUTLINE = np.linspace(0, 2 * np.pi, 24, endpoint=False)


@dataclass(frozen=True, eq=False)
class Patch:
    """A bounded part of a plane.

    Attributes:
        thickness: How far its noisy points stray to either side, in m.
        area: Of its largest connected part, in m^2.
        basis: (3, 2) two axes in the plane.
        sides, limits: Its convex outline is `points @ sides <= limits`; (3, k) and (k,).
        cells, corner: The squares of the plane where it was seen, and where the first one starts.
    """

    plane: Plane
    thickness: float
    area: float
    basis: Floats
    sides: Floats
    limits: Floats
    cells: Bools
    corner: Floats

    def spans(self, points: Floats, margin: float = 0.0) -> Bools:
        """Which of `points`, (n, 3), lie straight above or below the patch's outline."""
        return _within(np.ascontiguousarray(points), self.sides, self.limits + margin)

    def holds(self, points: Floats) -> Bools:
        """Which of `points`, (n, 3), belong to the patch."""
        held = np.abs(self.plane.height(points)) <= self.thickness
        places = (points.compress(held, axis=0) @ self.basis - self.corner).T / _CELL
        held[held] = self.cells.take(
            np.ravel_multi_index(tuple(places.astype(int)), self.cells.shape, "clip")
        )
        return held


def flat_patches(coarse: Floats, voxels: Floats, sensor: Floats) -> list[Patch]:
    """The planes with most of the `coarse` points, by RANSAC, the fullest first.

    Each faces the sensor. The finer `voxels` tell its noise.
    """
    rng = np.random.default_rng(0)  # one cloud always gives one answer
    scatters = ball_moments(coarse, coarse, _BALL).scatters.reshape(-1, 9)
    scatters /= scatters[:, ::4].sum(axis=1, keepdims=True) + 1e-12
    fine = voxels[:: 1 + len(voxels) // (4 * _SAMPLE)].copy()
    left, patches = rng.permutation(len(coarse)), []
    for _ in range(_MOST_PLANES):
        if len(left) * COARSE**2 < _LEAST_AREA:
            break
        points, spread = coarse.take(left, axis=0), scatters.take(left, axis=0)
        plane, members = _refined(_likeliest_plane(points, spread), points, spread)
        if members.sum() * COARSE**2 < _LEAST_AREA:
            break
        plane = _facing(plane, sensor, points[~members])
        patch = _bounded(plane, _thickness(plane, fine), points[members])
        if patch is not None:
            patches.append(patch)
            members |= patch.holds(points)
        left = left[~members]
    return patches


def _is_parallel(scatters: Floats, normals: Floats) -> Bools:
    """(n, k) whether each ball, by its scatter (n, 9) of unit trace, lies across each normal."""
    return scatters @ (normals[:, :, None] * normals[:, None]).reshape(-1, 9).T < _TILT


def _likeliest_plane(points: Floats, scatters: Floats) -> Plane:
    """Of the planes that touch the first of the shuffled points, the best supported."""
    normals = np.linalg.eigh(scatters[:_TRIALS].reshape(-1, 3, 3))[1][:, :, 0]
    offsets = -(points[:_TRIALS] * normals).sum(axis=1)
    near = np.abs(points[:_SAMPLE] @ normals.T + offsets) < _THINNEST
    best = np.argmax((near & _is_parallel(scatters[:_SAMPLE], normals)).sum(axis=0))
    return Plane(normals[best], float(offsets[best]))


def _refined(plane: Plane, points: Floats, scatters: Floats) -> tuple[Plane, Bools]:
    """The least-squares plane of the points that support `plane`, and which those are."""
    thickness = _THINNEST
    for _ in range(5):
        members = np.abs(plane.height(points)) <= thickness
        members &= _is_parallel(scatters, plane.normal[None])[:, 0]
        if members.sum() < 3:
            break
        columns = np.array(points.compress(members, axis=0).T, order="C")  # faster to sum
        centre = columns.mean(axis=1)
        columns -= centre[:, None]
        normal = np.linalg.eigh(columns @ columns.T)[1][:, 0]
        plane, thickness = Plane(normal, float(-centre @ normal)), _three_sigma(normal @ columns)
    return plane, members


def _thickness(plane: Plane, points: Floats) -> float:
    heights, thickness = np.abs(plane.height(points)), _THINNEST
    for _ in range(4):
        thickness = _three_sigma(np.append(heights[heights <= thickness], 0))
    return thickness


def _three_sigma(heights: Floats) -> float:
    median = np.partition(np.abs(heights), len(heights) // 2)[len(heights) // 2]
    return float(min(max(3.2 * 1.48 * median, _THINNEST), _THICKEST))


def _facing(plane: Plane, sensor: Floats, others: Floats) -> Plane:
    """A sensor that lies in the plane cannot have seen it; then the other points tell the side."""
    side = float(plane.height(sensor))
    if abs(side) < _THICKEST and len(others):
        side = float(np.median(plane.height(others)))
    return plane if side >= 0 else Plane(-plane.normal, -plane.offset)


def _bounded(plane: Plane, thickness: float, members: Floats) -> Patch | None:
    """The patch round the sizeable groups of `members`; the rest are faces of other things."""
    basis = np.linalg.svd(plane.normal[None])[2][1:].T
    flat = members @ basis
    corner = flat.min(axis=0) - (_FRINGE + 1.5) * _CELL
    places = tuple(((flat - corner) / _CELL).astype(int).T)
    seen = np.zeros([axis.max() + _FRINGE + 2 for axis in places], bool)
    seen[places] = True
    groups: Ints = ndimage.label(seen, np.ones((3, 3)))[0]
    sizes = np.bincount(groups[seen])
    area = float(sizes.max() * _CELL**2)
    if area < _LEAST_AREA:
        return None
    kept = (sizes > sizes.max() / 8)[groups]
    directions = np.array([np.cos(_OUTLINE), np.sin(_OUTLINE)])
    limits = (flat[kept[places]] @ directions).max(axis=0)
    cells = ndimage.maximum_filter(kept, 2 * _FRINGE + 1)
    return Patch(plane, thickness, area, basis, basis @ directions, limits, cells, corner)


@njit(cache=True)
def _within(points: Floats, sides: Floats, limits: Floats) -> Bools:
    """`all(points @ sides <= limits)` for each point, without the large product in between."""
    inside = np.empty(len(points), np.bool_)
    for i in range(len(points)):
        x, y, z, beyond = points[i, 0], points[i, 1], points[i, 2], 0
        for k in range(len(limits)):
            beyond += x * sides[0, k] + y * sides[1, k] + z * sides[2, k] > limits[k]
        inside[i] = beyond == 0
    return inside
