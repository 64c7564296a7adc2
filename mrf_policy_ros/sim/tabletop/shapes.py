"""Solids for procedural objects: a surface for the camera, and convex parts for physics."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import splev, splprep
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats, Ints

_AROUND = 48  # vertices round a vessel
_SECTORS = 12  # convex parts round a hollow vessel's wall
_SECTION = 16  # vertices round a swept bar
_BAR_PARTS = 8  # convex parts along a swept bar, at most


@dataclass(frozen=True, eq=False)
class Solid:
    """Triangles, and the point sets whose convex hulls fill them. Metres. `+` is the union."""

    vertices: Floats
    faces: Ints
    parts: tuple[Floats, ...] = ()

    def __add__(self, other: "Solid") -> "Solid":
        return Solid(
            np.vstack([self.vertices, other.vertices]),
            np.vstack([self.faces, other.faces + len(self.vertices)]),
            self.parts + other.parts,
        )

    def transformed(self, matrix: Floats) -> "Solid":
        """This solid under a (4, 4) affine map."""
        parts = tuple(transform(matrix, part) for part in self.parts)
        return Solid(transform(matrix, self.vertices), self.faces, parts)

    @property
    def bounds(self) -> Floats:
        """The lowest and the highest corner, (2, 3)."""
        return np.array([self.vertices.min(axis=0), self.vertices.max(axis=0)])

    @property
    def centre_of_mass(self) -> Floats:
        """That of a thin shell, which suits vessels and is defined for scans with holes."""
        a, b, c = self.vertices[self.faces].transpose(1, 0, 2)
        areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
        return np.average((a + b + c) / 3, axis=0, weights=areas)


@dataclass(frozen=True, eq=False)
class Piece:
    """Something rigid to draw: its shape, its red, green and blue, and its (4, 4) pose."""

    solid: Solid
    colour: tuple[float, ...]
    pose: Floats


def rigid(position: ArrayLike, orientation: ArrayLike = (0, 0, 0, 1)) -> Floats:
    """The (4, 4) matrix of a position and a quaternion x, y, z, w."""
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([Rotation.from_quat(orientation).as_matrix(), np.array(position)])
    return matrix


def transform(matrix: Floats, points: Floats) -> Floats:
    """Points (..., 3) under a (4, 4) affine map."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def coarsened(solid: Solid, most_faces: int) -> Solid:
    """The surface with nearby vertices merged, until it has at most `most_faces` triangles."""
    cell, coarse = 0.001, solid
    while len(coarse.faces) > most_faces:
        cells = np.rint(solid.vertices / cell).astype(np.int64) @ [1, 1 << 20, 1 << 40]
        _, kept, merged = np.unique(cells, return_index=True, return_inverse=True)
        faces = merged[solid.faces]
        faces = np.unique(faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)], axis=0)
        cell, coarse = 1.4 * cell, Solid(solid.vertices[kept], faces)
    return coarse


def spline(controls: ArrayLike, count: int = 25) -> Floats:
    """`count` points along a smooth curve through `controls`, (k, d) with k > 2."""
    points = np.asarray(controls, dtype=float)
    curve, _ = splprep(points.T, s=0, k=min(3, len(points) - 1))
    return np.column_stack(splev(np.linspace(0, 1, count), curve))


def turned(profile: ArrayLike) -> Solid:
    """A closed body of revolution about z, from (radius, height) rows. It collides as one hull."""
    rings = _rings(np.asarray(profile, dtype=float))
    return _skin(rings, (rings[:, ::2].reshape(-1, 3),))


def hollow(profile: Floats, wall: float) -> Solid:
    """An open vessel whose outside follows (radius, height) rows from the foot to the rim."""
    outer = profile
    inner = np.column_stack([outer[:, 0] - wall, np.maximum(outer[:, 1], outer[0, 1] + wall)])
    lip = [[outer[-1, 0] - wall / 2, outer[-1, 1] + wall / 2]]
    levels = np.linspace(0, len(outer) - 1, 4).astype(int)
    shell = np.stack([_rings(outer[levels]), _rings(inner[levels])])
    step = _AROUND // _SECTORS
    staves = [
        shell[:, band : band + 2, [start, (start + step) % _AROUND]].reshape(-1, 3)
        for band in range(len(levels) - 1)
        for start in range(0, _AROUND, step)
    ]
    floor = shell[:, 0, ::step].reshape(-1, 3)
    return _skin(_rings(np.vstack([outer, lip, inner[::-1]])), (floor, *staves))


def bar(path: ArrayLike, thickness: ArrayLike, width: ArrayLike, squareness: float = 2) -> Solid:
    """A bar along `path`, rows of (x, z) in the plane y = 0.

    `thickness` lies in that plane and `width` along y; each is one number or one for each row.
    The section is a superellipse: `squareness` 2 is round, 4 a strap, 20 nearly a rectangle.
    """
    centres = in_plane(path)
    along = np.gradient(centres, axis=0)
    across = np.cross(along / np.linalg.norm(along, axis=1, keepdims=True), [0, 1, 0])
    angles = np.linspace(0, 2 * np.pi, _SECTION, endpoint=False)
    circle = np.array([np.cos(angles), np.sin(angles)])
    u, v = (np.sign(circle) * np.abs(circle) ** (2 / squareness) / 2)[:, :, None]
    rings = (
        centres[:, None]
        + np.reshape(thickness, (-1, 1, 1)) * u * across[:, None]
        + np.reshape(width, (-1, 1, 1)) * v * np.array([0, 1, 0])
    )
    cuts = np.unique(np.linspace(0, len(rings) - 1, _BAR_PARTS + 1).astype(int))
    return _skin(rings, tuple(rings[[a, b]].reshape(-1, 3) for a, b in pairwise(cuts)))


def block(low: ArrayLike, high: ArrayLike) -> Solid:
    """The box between two opposite corners."""
    (x0, y0, z0), (x1, y1, z1) = np.asarray(low), np.asarray(high)
    outline = [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
    rings = np.array([[(x, y, z) for x, y in outline] for z in (z0, z1)], dtype=float)
    return _skin(rings, (rings.reshape(-1, 3),))


def in_plane(path: ArrayLike) -> Floats:
    """Rows of (x, z) as points with y = 0."""
    return np.insert(np.asarray(path, dtype=float), 1, 0.0, axis=1)


def _rings(profile: Floats) -> Floats:
    angles = np.linspace(0, 2 * np.pi, _AROUND, endpoint=False)
    radius, height = profile.T[:, :, None]
    columns = np.broadcast_arrays(radius * np.cos(angles), radius * np.sin(angles), height)
    return np.stack(columns, axis=-1)


def _skin(rings: Floats, parts: tuple[Floats, ...]) -> Solid:
    """Joins consecutive rings, (n, m, 3), with triangles, and caps both ends."""
    n, m, _ = rings.shape
    here = np.arange(n * m).reshape(n, m)
    beside = np.roll(here, -1, axis=1)
    triples = [
        (here[:-1], beside[:-1], beside[1:]),
        (here[:-1], beside[1:], here[1:]),
        (beside[0], here[0], np.full(m, n * m)),
        (here[-1], beside[-1], np.full(m, n * m + 1)),
    ]
    faces = np.vstack([np.stack(triple, axis=-1).reshape(-1, 3) for triple in triples])
    return Solid(np.vstack([rings.reshape(-1, 3), rings[[0, -1]].mean(axis=1)]), faces, parts)
