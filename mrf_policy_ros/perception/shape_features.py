"""The default method's features: what lies where the hand would go, and the object's bulk around.

Saved networks depend on every number here.
"""

import itertools

import numpy as np
from numba import njit
from numpy.typing import NDArray

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.perception.surface import SPACING, ball_moments
from mrf_policy_ros.perception.voxels import cell_means

Bytes = NDArray[np.uint8]

ORIENTATIONS = np.arange(8) * np.pi / 8
"""Half a turn: a shape is as good a handle with the wrist flipped."""

_CELL, _REACH = 0.004, 5  # the distance field's cell in m, and how many cells it sees
_FINE = itertools.product(
    (-56, -32, -14, 0, 14, 32, 56), (-46, -30, -18, -9, 0, 9, 18, 30, 46), (0, 18)
)
_COARSE = itertools.product((-66, -28, 0, 28, 66), (-60, -26, 0, 26, 60), (-18, 44))
_PROBES = np.array([*_FINE, *_COARSE]) / 1000  # m, in the grasp frame
_RADII = (0.012, 0.022, 0.04, 0.07, 0.12)  # m
_PER_BALL = 9

FEATURE_COUNT = len(_PROBES) + _PER_BALL * len(_RADII)


def mirror_orders() -> Ints:
    """(4, FEATURE_COUNT) the order of the features when x, y, both or neither is reversed."""
    place = {tuple(probe): index for index, probe in enumerate(_PROBES)}
    balls = range(len(_PROBES), FEATURE_COUNT)
    flips = itertools.product((1, -1), (1, -1), (1,))
    return np.array([[*(place[tuple(p)] for p in _PROBES * flip), *balls] for flip in flips])


def shape_features(points: Floats, sites: Floats, frames: Floats) -> Bytes:
    """(k, 8, FEATURE_COUNT), from 0 to 255, for `sites` (k, 3) with `frames` (k, 3, 3).

    The first features are the nearness of the object's `points` to probes fixed in the grasp
    frame. The others are the size, offset and spread of the surface in balls round the site.
    """
    features = np.empty((len(sites), len(ORIENTATIONS), FEATURE_COUNT), np.uint8)
    corner = points.min(axis=0) - (_REACH + 2) * _CELL
    cells = ((points - corner) / _CELL).astype(np.float32)
    grid = _nearness(cells, tuple(cells.max(axis=0).astype(int) + _REACH + 3))
    _probe(grid, (sites - corner) / _CELL, np.ascontiguousarray(frames), _TURNED_PROBES, features)
    for index, radius in enumerate(_RADII):
        first = len(_PROBES) + index * _PER_BALL
        covers, offsets, scatters = _in_frames(points, sites, frames, radius)
        _describe_balls(covers, offsets, scatters, features[:, :, first:])
    return features


def _in_frames(
    points: Floats, sites: Floats, frames: Floats, radius: float
) -> tuple[Floats, Floats, Floats]:
    """The cover (k,), offset (k, 3) and scatter (k, 3, 3) of each ball, in units of its radius."""
    spacing = max(radius / 5, 1.3 * SPACING)
    sparse = points if spacing < 2 * SPACING else cell_means(points, spacing)[0]
    balls = ball_moments(sites, sparse, radius)
    offsets = np.einsum("ni,nij->nj", balls.offsets, frames) / radius
    scatters = frames.transpose(0, 2, 1) @ balls.scatters @ frames / radius**2
    return balls.counts * spacing**2 / (np.pi * radius**2), offsets, scatters


def _turned_probes() -> Floats:
    """(8, 3, probes) in cells."""
    x, y, z = _PROBES.T / _CELL
    cos, sin = np.cos(ORIENTATIONS)[:, None], np.sin(ORIENTATIONS)[:, None]
    turned = np.broadcast_arrays(cos * x - sin * y, sin * x + cos * y, z)
    return np.stack(turned, axis=1).astype(np.float32)


_TURNED_PROBES = _turned_probes()
_SQUARES = np.arange(256) / 255  # squared distances, as shares of the reach
_NEARNESS = np.round(255 * np.minimum(1.2 * (1 - np.sqrt(_SQUARES)), 1)).astype(np.uint8)


@njit(cache=True, fastmath=True)
def _nearness(cells: Floats, shape: tuple[int, int, int]) -> Bytes:
    """Each cell's squared distance from the nearest point: 255 at the reach and beyond."""
    grid = np.full(shape, 255, np.uint8)
    along = np.empty(2 * _REACH + 1, np.int32)
    step = 255 / _REACH**2
    for x, y, z in cells:
        k0 = int(z) - _REACH
        for k in range(len(along)):
            along[k] = step * (k0 + k + 0.5 - z) ** 2
        for i in range(int(x) - _REACH, int(x) + _REACH + 1):
            for j in range(int(y) - _REACH, int(y) + _REACH + 1):
                across = int(step * ((i + 0.5 - x) ** 2 + (j + 0.5 - y) ** 2))
                if across < 255:
                    for k in range(2 * _REACH + 1):
                        at = np.uint64(k0 + k)
                        grid[i, j, at] = min(grid[i, j, at], across + along[k])
    return grid


@njit(cache=True, fastmath=True)
def _probe(grid: Bytes, sites: Floats, frames: Floats, probes: Floats, out: Bytes) -> None:
    """Reads the grid at every probe. One outside it reads the border, which is empty."""
    flat, index = grid.ravel(), np.empty(probes.shape[2], np.uint32)
    for n in range(len(sites)):
        for turn in range(len(probes)):
            xs, ys, zs = probes[turn, 0], probes[turn, 1], probes[turn, 2]
            index[:] = 0
            for axis in range(3):
                a, b, c = frames[n, axis].astype(np.float32)
                origin, size = np.float32(sites[n, axis]), np.int32(grid.shape[axis])
                for p in range(len(index)):
                    cell = np.int32(origin + a * xs[p] + b * ys[p] + c * zs[p])
                    index[p] = index[p] * size + min(max(cell, 0), size - 1)
            for p in range(len(index)):
                out[n, turn, p] = _NEARNESS[flat[index[p]]]


@njit(cache=True)
def _describe_balls(covers: Floats, offsets: Floats, scatters: Floats, out: Bytes) -> None:
    """Nine numbers for each ball and orientation, none of which a mirror in x or y changes."""
    for turn in range(len(ORIENTATIONS)):
        c, s = np.cos(ORIENTATIONS[turn]), np.sin(ORIENTATIONS[turn])
        for n in range(len(covers)):
            m, xx, xy, yy = offsets[n], scatters[n, 0, 0], scatters[n, 0, 1], scatters[n, 1, 1]
            values = (
                0.6 * np.sqrt(covers[n]),
                1.5 * abs(c * m[0] + s * m[1]),
                1.5 * abs(c * m[1] - s * m[0]),
                0.4 + m[2],
                1.5 * np.sqrt(abs(c * c * xx + 2 * c * s * xy + s * s * yy)),
                1.5 * np.sqrt(abs(s * s * xx - 2 * c * s * xy + c * c * yy)),
                2.0 * np.sqrt(abs(scatters[n, 2, 2])),
                6.0 * abs(c * s * (yy - xx) + (c * c - s * s) * xy),
                6.0 * abs(c * scatters[n, 0, 2] + s * scatters[n, 1, 2]),
            )
            for k in range(_PER_BALL):
                out[n, turn, k] = 255 * min(max(values[k], 0.0), 1.0)
