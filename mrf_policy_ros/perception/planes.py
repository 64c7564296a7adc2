"""Finds the flat patches of a scene: table, walls, floor and the faces of boxes."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.voxels import cell_means, connected_groups

_MOST_PLANES = 6
_SAMPLE, _TRIALS, _NEIGHBOURS = 2500, 60, 25
_COARSE = 30_000  # points that planes are fitted to, at most
_THINNEST, _THICKEST = 0.006, 0.02  # m, either side of a plane
_CELL = 0.02  # m: area is counted in squares of this side
_LEAST_AREA = 0.012  # m^2
_OUTLINE = np.linspace(0, 2 * np.pi, 24, endpoint=False)


@dataclass(frozen=True, eq=False)
class Patch:
    """A bounded part of a plane.

    Attributes:
        thickness: How far its noisy points stray to either side, in m.
        area: Of its largest connected part, in m^2.
        sides, limits: Its convex outline is `points @ sides <= limits`; (3, k) and (k,).
    """

    plane: Plane
    thickness: float
    area: float
    sides: Floats
    limits: Floats

    def spans(self, points: Floats, margin: float = 0.0) -> Bools:
        """Which of `points`, (n, 3), lie straight above or below the patch."""
        return _within(np.ascontiguousarray(points), self.sides, self.limits + margin)

    def holds(self, points: Floats) -> Bools:
        """Which of `points`, (n, 3), belong to the patch."""
        held = np.abs(self.plane.height(points)) <= self.thickness
        held[held] = self.spans(points.compress(held, axis=0), 2 * _CELL)
        return held


def flat_patches(voxels: Floats, sensor: Floats) -> list[Patch]:
    """The planes with the most `voxels`, by RANSAC, the fullest first. Each faces the sensor."""
    rng = np.random.default_rng(0)  # one cloud always gives one answer
    left = _coarse(voxels)
    patches = []
    for _ in range(_MOST_PLANES):
        if len(left) < 4 * _NEIGHBOURS:
            break
        plane, thickness = _refined(_likeliest_plane(left, rng), left)
        near = np.abs(plane.height(left)) <= thickness
        members, left = left.compress(near, axis=0), left.compress(~near, axis=0)
        patch = _bounded(_facing(plane, sensor, left), thickness, members)
        if patch is None:
            break
        patches.append(patch)
    return patches


def _coarse(voxels: Floats) -> Floats:
    """Fewer points: by averaging where that is cheap, and otherwise by skipping."""
    if len(voxels) < _COARSE:
        return cell_means(voxels, _CELL / 2)[0]
    return voxels[:: 1 + len(voxels) // _COARSE].copy()


def _likeliest_plane(points: Floats, rng: np.random.Generator) -> Plane:
    """Of planes fitted round random points, the one that most other points lie in."""
    sample = points[rng.permutation(len(points))[:_SAMPLE]]
    _, around = cKDTree(sample).query(sample[:_TRIALS], _NEIGHBOURS)
    centres = sample[around].mean(axis=1)
    offsets = sample[around] - centres[:, None]
    normals = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)[1][:, :, 0]
    heights = sample @ normals.T - (centres * normals).sum(axis=1)
    best = np.argmax((np.abs(heights) < _THINNEST).sum(axis=0))
    return Plane(normals[best], float(-centres[best] @ normals[best]))


def _refined(plane: Plane, points: Floats) -> tuple[Plane, float]:
    """The least-squares plane of the points near `plane`, and a thickness that suits its noise."""
    thickness = _THINNEST
    for _ in range(5):
        near = points.compress(np.abs(plane.height(points)) <= thickness, axis=0)
        if len(near) < 3:
            break
        columns = np.array(near.T, order="C")  # numpy is slow across a short last axis
        centre = columns.mean(axis=1)
        columns -= centre[:, None]
        normal = np.linalg.eigh(columns @ columns.T)[1][:, 0]
        plane = Plane(normal, float(-centre @ normal))
        deviation = 1.48 * np.median(np.abs(plane.height(near)))
        thickness = float(np.clip(3.2 * deviation, _THINNEST, _THICKEST))
    return plane, thickness


def _facing(plane: Plane, sensor: Floats, others: Floats) -> Plane:
    """A sensor that lies in the plane cannot have seen it; then the other points tell the side."""
    side = float(plane.height(sensor))
    if abs(side) < _THICKEST and len(others):
        side = float(np.median(plane.height(others)))
    return plane if side >= 0 else Plane(-plane.normal, -plane.offset)


def _bounded(plane: Plane, thickness: float, members: Floats) -> Patch | None:
    """The patch round the sizeable groups of `members`; the rest are slices through objects."""
    if len(members) == 0:
        return None
    basis = np.linalg.svd(plane.normal[None])[2][1:]
    flat, _ = cell_means(np.pad(members @ basis.T, ((0, 0), (0, 1))), _CELL)
    groups = connected_groups(flat, 2 * _CELL)
    largest = max(map(len, groups))
    if largest * _CELL**2 < _LEAST_AREA:
        return None
    kept = np.concatenate([group for group in groups if len(group) > largest / 8])
    directions = np.array([np.cos(_OUTLINE), np.sin(_OUTLINE)])
    limits = (flat[kept, :2] @ directions).max(axis=0)
    return Patch(plane, thickness, largest * _CELL**2, basis.T @ directions, limits)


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
