"""The default method's features: what lies where the hand would go, and the object's bulk around.

Saved networks depend on every number here.
"""

import itertools
from typing import NamedTuple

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
PROBES = np.array([*_FINE, *_COARSE]) / 1000  # m, in the grasp frame
_RADII = (0.012, 0.022, 0.04, 0.07, 0.12)  # m
_PER_BALL = 9

BALL_COUNT = _PER_BALL * len(_RADII)
FEATURE_COUNT = len(PROBES) + BALL_COUNT


def mirror_orders() -> Ints:
    """(4, FEATURE_COUNT) the order of the features when x, y, both or neither is reversed."""
    place = {tuple(probe): index for index, probe in enumerate(PROBES)}
    balls = range(len(PROBES), FEATURE_COUNT)
    flips = itertools.product((1, -1), (1, -1), (1,))
    return np.array([[*(place[tuple(p)] for p in PROBES * flip), *balls] for flip in flips])


class Ball(NamedTuple):
    """The surface's cover (k,), offset (k, 3) and scatter (k, 3, 3), in units of the radius."""

    covers: Floats
    offsets: Floats
    scatters: Floats


class Surroundings:
    """An object's points, (n, 3), made ready to be described from many sites."""

    def __init__(self, points: Floats) -> None:
        self._corner = points.min(axis=0) - (_REACH + 2) * _CELL
        cells = ((points - self._corner) / _CELL).astype(np.float32)
        self._grid = _nearness(cells, tuple(cells.max(axis=0).astype(int) + _REACH + 3))
        self._spacings = [max(radius / 5, 1.3 * SPACING) for radius in _RADII]
        self._thinned = [
            points if spacing < 2 * SPACING else cell_means(points, spacing)[0]
            for spacing in self._spacings
        ]

    def features(self, sites: Floats, frames: Floats) -> Bytes:
        """(k, 8, FEATURE_COUNT), from 0 to 255, for `sites` (k, 3) with `frames` (k, 3, 3).

        The first features are the nearness of the object to probes fixed in the grasp frame. The
        others are the size, offset and spread of the surface in balls round the site.
        """
        balls = described(self.balls(sites), frames, len(ORIENTATIONS))
        return np.concatenate([self.nearness(sites, frames, _TURNED_PROBES), balls], axis=2)

    def nearness(self, sites: Floats, frames: Floats, probes: Floats) -> Bytes:
        """(k, t, p) at `probes`, (t, p, 3), which are fixed in the frames."""
        out = np.empty((len(sites), *probes.shape[:2]), np.uint8)
        in_cells = np.ascontiguousarray(probes.transpose(0, 2, 1) / _CELL, np.float32)
        _probe(
            self._grid, (sites - self._corner) / _CELL, np.ascontiguousarray(frames), in_cells, out
        )
        return out

    def balls(self, sites: Floats) -> list[Ball]:
        balls = []
        for radius, spacing, points in zip(_RADII, self._spacings, self._thinned, strict=True):
            each = ball_moments(sites, points, radius)
            covers = each.counts * spacing**2 / (np.pi * radius**2)
            balls.append(Ball(covers, each.offsets / radius, each.scatters / radius**2))
        return balls


def described(balls: list[Ball], frames: Floats, turns: int) -> Bytes:
    """(k, turns, BALL_COUNT) as seen from `frames`, at the first so many `ORIENTATIONS`."""
    out = np.empty((len(balls), len(frames), turns, _PER_BALL), np.uint8)
    for ball, part in zip(balls, out, strict=True):
        offsets = np.einsum("ni,nij->nj", ball.offsets, frames)
        _describe_balls(
            ball.covers, offsets, frames.transpose(0, 2, 1) @ ball.scatters @ frames, part
        )
    return np.concatenate(out, axis=2)


def _turned_probes() -> Floats:
    x, y, z = PROBES.T
    cos, sin = np.cos(ORIENTATIONS)[:, None], np.sin(ORIENTATIONS)[:, None]
    return np.stack(np.broadcast_arrays(cos * x - sin * y, sin * x + cos * y, z), axis=2)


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
    for turn in range(out.shape[1]):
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
