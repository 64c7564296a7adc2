"""An object's visible surface: evenly spaced points, each with a frame for approaching it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.fields.graphs import knn_edges
from mrf_policy_ros.perception.geometry import Plane

SPACING = 0.005  # m: the least distance between two points of a surface
_NORMAL_RADIUS = 0.015  # m
_SMOOTHING_RADIUS = 0.005  # m
_SPECK_RADIUS, _SPECK_POINTS = 0.012, 3  # a speck has fewer points than this within this distance
_SIGHT_PULL = 0.003**2  # m^2: on a thin bar, which has no normal, the approach follows the view
_NEAREST_SENSOR = 0.05  # m


@dataclass(frozen=True, eq=False)
class Moments:
    """Of the points in balls: counts (n,), mean offsets (n, 3) and scatter matrices (n, 3, 3)."""

    counts: Floats
    offsets: Floats
    scatters: Floats


def ball_moments(centres: Floats, points: Floats, radius: float) -> Moments:
    """The moments of `points`, (m, 3), within `radius` of each of `centres`, (n, 3)."""
    shifted = np.array(points.T, order="C") - points[0, :, None]
    axis = np.argmax(np.ptp(shifted, axis=1))
    columns = shifted.astype(np.float32).take(np.argsort(points[:, axis]), axis=1)
    local = np.ascontiguousarray(centres - points[0], np.float32)
    ends = local[:, axis] + np.array([[-radius], [radius]], np.float32)
    spans = np.asarray(np.searchsorted(columns[axis], ends))
    return Moments(*_central(_sums_in_balls(local, columns, spans, np.float32(radius))))


def even_points(voxels: Floats) -> Floats:
    """Smooths `voxels`, thins them to `SPACING` and drops specks.

    The result's density depends little on the sensor's noise, resolution or distance.
    """
    if len(voxels) == 0:
        return voxels
    smooth = voxels + ball_moments(voxels, voxels, _SMOOTHING_RADIUS).offsets
    pairs = cKDTree(smooth, balanced_tree=False).query_pairs(SPACING, output_type="ndarray")
    thin = smooth[_independent(pairs.take(np.argsort(pairs[:, 0]), axis=0), len(smooth))]
    return thin[ball_moments(thin, thin, _SPECK_RADIUS).counts >= _SPECK_POINTS]


@dataclass(frozen=True, eq=False)
class Surface:
    """The points, (n, 3), of one object or heap, where they were seen from, and their table."""

    points: Floats
    sensor: Floats
    table: Plane | None = None

    @property
    def up(self) -> Floats:
        """(3,) away from the table; with none, towards the sensor."""
        return -self._view_axes[0] if self.table is None else self.table.normal

    @cached_property
    def own_frames(self) -> Floats:
        """(n, 3, 3) `frames` at the surface's own points."""
        return self.frames(self.points)

    @cached_property
    def edges(self) -> Ints:
        """(m, 2) the kernel over points: each is joined to its six nearest, as in the paper."""
        return knn_edges(self.points, 6)

    def frames(self, sites: Floats) -> Floats:
        """(k, 3, 3) grasp frames at orientation zero, with the axes as columns, at `sites` (k, 3).

        z is the normal, away from the sensor. x is one fixed direction, carried along the smallest
        rotation from the view to z, so that neighbouring points number their orientations alike.
        """
        sight = self._sight_lines(sites)
        scatters = ball_moments(sites, self.points, _NORMAL_RADIUS).scatters
        z = np.linalg.eigh(scatters - _SIGHT_PULL * sight[:, :, None] * sight[:, None])[1][:, :, 0]
        z *= np.where((z * sight).sum(axis=1) < 0, -1, 1)[:, None]
        view, across, _ = self._view_axes
        x = across - (z @ across / np.maximum(1 + z @ view, 1e-9))[:, None] * (z + view)
        x = unit(x - (x * z).sum(axis=1)[:, None] * z)
        return np.stack([x, np.cross(z, x), z], axis=-1)

    @cached_property
    def _view_axes(self) -> Floats:
        view = self.points.mean(axis=0) - self.sensor
        axes = np.linalg.svd(view[None])[2]
        return axes if axes[0] @ view >= 0 else -axes

    def _sight_lines(self, sites: Floats) -> Floats:
        """A model or a fused cloud has its origin inside; its points are seen from outside."""
        centre = self.points.mean(axis=0)
        radius = np.linalg.norm(self.points - centre, axis=1).mean()
        if np.linalg.norm(self.sensor - centre) < radius + _NEAREST_SENSOR:
            return unit(centre - sites)
        return unit(sites - self.sensor)


def rotated_about_z(frames: Floats, angles: Floats) -> Floats:
    """`frames`, (..., 3, 3), turned about their z axes by `angles`, (...,)."""
    cos, sin = np.cos(angles)[..., None], np.sin(angles)[..., None]
    x, y, z = np.moveaxis(frames, -1, 0)
    return np.stack(np.broadcast_arrays(cos * x + sin * y, cos * y - sin * x, z), axis=-1)


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@njit(cache=True, fastmath=True)
def _sums_in_balls(centres: Floats, columns: Floats, spans: Ints, radius: np.float32) -> Floats:
    """(n, 10) sums of 1, x, y, z, xx, xy, xz, yy, yz, zz. No branch, so that it vectorises."""
    sums = np.empty((len(centres), 10))
    for i in range(len(centres)):
        first, last = spans[0, i], spans[1, i]
        xs, ys, zs = columns[0, first:last], columns[1, first:last], columns[2, first:last]
        cx, cy, cz = centres[i, 0], centres[i, 1], centres[i, 2]
        n = sx = sy = sz = xx = xy = xz = yy = yz = zz = np.float32(0)
        for j in range(len(xs)):
            x, y, z = xs[j] - cx, ys[j] - cy, zs[j] - cz
            inside = np.float32(x * x + y * y + z * z < radius * radius)
            x, y, z = inside * x, inside * y, inside * z
            n, sx, sy, sz = n + inside, sx + x, sy + y, sz + z
            xx, xy, xz = xx + x * x, xy + x * y, xz + x * z
            yy, yz, zz = yy + y * y, yz + y * z, zz + z * z
        sums[i] = n, sx, sy, sz, xx, xy, xz, yy, yz, zz
    return sums


@njit(cache=True)
def _central(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """The fields of `Moments`, from `_sums_in_balls`."""
    offsets, scatters = np.empty((len(sums), 3)), np.empty((len(sums), 3, 3))
    for i in range(len(sums)):
        count, product = max(sums[i, 0], 1), 4
        for a in range(3):
            offsets[i, a] = sums[i, 1 + a] / count
        for a in range(3):
            for b in range(a, 3):
                scatter = sums[i, product] / count - offsets[i, a] * offsets[i, b]
                scatters[i, a, b] = scatters[i, b, a] = scatter
                product += 1
    return sums[:, 0], offsets, scatters


@njit(cache=True)
def _independent(pairs: Ints, count: int) -> Bools:
    """Keeps each point unless it is paired with an earlier kept one. `pairs` is sorted."""
    kept = np.ones(count, np.bool_)
    for k in range(len(pairs)):
        if kept[pairs[k, 0]]:
            kept[pairs[k, 1]] = False
    return kept
