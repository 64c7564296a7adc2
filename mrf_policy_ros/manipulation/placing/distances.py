"""A truncated distance field of points, and how other points move through it."""

import numpy as np
from numba import njit

from mrf_policy_ros.arrays import Floats

REACH = 0.03
"""In m. Larger distances are reported as this."""

_CELL = 0.004  # m


class DistanceField:
    """Distances to the nearest of `points`, (n, 3), interpolated on a grid."""

    def __init__(self, points: Floats) -> None:
        bounds = points if len(points) else np.zeros((1, 3))
        margin = REACH + 2 * _CELL
        self._origin = bounds.min(axis=0) - margin
        shape = ((np.ptp(bounds, axis=0) + 2 * margin) / _CELL).astype(int) + 2
        squares = np.full(shape, (REACH / _CELL) ** 2, np.float32)
        _splat(squares, np.ascontiguousarray((points - self._origin) / _CELL))
        self._grid = np.sqrt(squares, out=squares)

    def at(self, points: Floats) -> Floats:
        """(...,) for points (..., 3)."""
        cells = np.ascontiguousarray((points.reshape(-1, 3) - self._origin) / _CELL)
        return _CELL * _values(self._grid, cells).reshape(points.shape[:-1])

    def gaps(self, points: Floats, poses: Floats) -> Floats:
        """(...,) the least distance of `points`, (n, 3), under each of `poses`, (..., 4, 4)."""
        gaps = _gaps(self._grid, np.ascontiguousarray(points), self._in_cells(poses))
        return _CELL * gaps.reshape(poses.shape[:-2])

    def travel(
        self, points: Floats, poses: Floats, directions: Floats, gap: float, limit: float
    ) -> Floats:
        """(k, d) how far `points` slide from `poses`, (k, 4, 4), until they are within `gap`.

        `directions`, (d, 3) or (k, d, 3), are unit vectors. Nothing slides farther than `limit`.
        """
        each = np.array(
            np.broadcast_to(directions, (len(poses), *directions.shape[-2:])), order="C"
        )
        cells, points = self._in_cells(poses), np.ascontiguousarray(points)
        travel = _travel(self._grid, points, cells, each, gap / _CELL, limit / _CELL)
        return np.where(travel < limit / _CELL, _CELL * travel, limit)

    def _in_cells(self, poses: Floats) -> Floats:
        cells = poses.reshape(-1, 4, 4)[:, :3] / _CELL
        cells[:, :, 3] -= self._origin / _CELL
        return np.ascontiguousarray(cells)


@njit(cache=True, fastmath=True)
def _splat(squares: Floats, cells: Floats) -> None:
    """Lowers each squared distance near a point. All lengths in the kernels are in cells."""
    reach = int(REACH / _CELL) + 1
    heights = np.empty(2 * reach, np.float32)
    for x, y, z in cells:
        low = int(z) - reach + 1
        for k in range(2 * reach):
            heights[k] = (low + k - z) ** 2
        for i in range(int(x) - reach + 1, int(x) + reach + 1):
            for j in range(int(y) - reach + 1, int(y) + reach + 1):
                across = np.float32((i - x) ** 2 + (j - y) ** 2)
                column = squares[i, j, low : low + 2 * reach]
                for k in range(2 * reach):
                    column[k] = min(column[k], across + heights[k])


@njit(cache=True, fastmath=True, inline="always")
def _value(grid: Floats, x: float, y: float, z: float) -> float:
    """Trilinear interpolation."""
    nx, ny, nz = grid.shape
    if not (0 <= x < nx - 1 and 0 <= y < ny - 1 and 0 <= z < nz - 1):
        return REACH / _CELL
    i, j, k = int(x), int(y), int(z)
    u, v, w = x - i, y - j, z - k
    a = grid[i, j, k] * (1 - w) + grid[i, j, k + 1] * w
    b = grid[i, j + 1, k] * (1 - w) + grid[i, j + 1, k + 1] * w
    c = grid[i + 1, j, k] * (1 - w) + grid[i + 1, j, k + 1] * w
    d = grid[i + 1, j + 1, k] * (1 - w) + grid[i + 1, j + 1, k + 1] * w
    return (a * (1 - v) + b * v) * (1 - u) + (c * (1 - v) + d * v) * u


@njit(cache=True, fastmath=True, inline="always")
def _placed(poses: Floats, k: int, points: Floats, n: int) -> tuple[float, float, float]:
    x, y, z = points[n, 0], points[n, 1], points[n, 2]
    return (
        poses[k, 0, 0] * x + poses[k, 0, 1] * y + poses[k, 0, 2] * z + poses[k, 0, 3],
        poses[k, 1, 0] * x + poses[k, 1, 1] * y + poses[k, 1, 2] * z + poses[k, 1, 3],
        poses[k, 2, 0] * x + poses[k, 2, 1] * y + poses[k, 2, 2] * z + poses[k, 2, 3],
    )


@njit(cache=True, fastmath=True)
def _values(grid: Floats, cells: Floats) -> Floats:
    values = np.empty(len(cells))
    for n in range(len(cells)):
        values[n] = _value(grid, cells[n, 0], cells[n, 1], cells[n, 2])
    return values


@njit(cache=True, fastmath=True)
def _gaps(grid: Floats, points: Floats, poses: Floats) -> Floats:
    gaps = np.empty(len(poses))
    for k in range(len(poses)):
        least = REACH / _CELL
        for n in range(len(points)):
            x, y, z = _placed(poses, k, points, n)
            least = min(least, _value(grid, x, y, z))
        gaps[k] = least
    return gaps


@njit(cache=True, fastmath=True)
def _travel(
    grid: Floats, points: Floats, poses: Floats, directions: Floats, gap: float, limit: float
) -> Floats:
    """Sphere tracing, point by point. None goes farther than the one that was stopped soonest."""
    travel = np.empty(directions.shape[:2])
    for k in range(len(poses)):
        for d in range(directions.shape[1]):
            dx, dy, dz = directions[k, d, 0], directions[k, d, 1], directions[k, d, 2]
            least = limit
            for n in range(len(points)):
                x, y, z = _placed(poses, k, points, n)
                gone = 0.0
                while gone < least:
                    room = _value(grid, x + gone * dx, y + gone * dy, z + gone * dz) - gap
                    if room <= 0:
                        least = gone
                    gone += max(room, 0.25)
            travel[k, d] = least
    return travel
