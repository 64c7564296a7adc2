"""A grid over a continuous state space, which turns a model of the plant into a sparse MDP."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import njit
from scipy.sparse import csr_matrix

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.storage.archive import Archive

# (states (n, d), actions (n, ...)) -> (next states (n, d), chance that the episode goes on (n,))
Successors = Callable[[Floats, Floats], tuple[Floats, Floats]]

_ROWS_AT_ONCE = 4096  # keeps the model's temporaries in the cache


def warped_axis(extent: float, count: int, warp: float) -> Floats:
    """`count` knots in +-`extent`, denser about zero the smaller `warp` is."""
    z = np.linspace(-1.0, 1.0, count)
    return extent * z * warp / (1.0 + warp - np.abs(z))


class StateGrid:
    """The product of one increasing array of knots per coordinate, flattened in C order.

    A state is spread over the d + 1 corners of the simplex that holds it. A periodic coordinate
    wraps between its first and last knot; any other is clipped to them.
    """

    def __init__(self, axes: Sequence[Floats], periodic: Sequence[int] = ()) -> None:
        self.axes = [np.asarray(axis, dtype=float) for axis in axes]
        self.periodic = tuple(periodic)
        if not all(len(axis) > 1 and (np.diff(axis) > 0).all() for axis in self.axes):
            raise ValueError("each axis of a grid needs two or more increasing knots")
        self.shape = tuple(len(axis) for axis in self.axes)
        self.size = math.prod(self.shape)
        self._knots = np.concatenate(self.axes)
        self._starts = np.cumsum([0, *self.shape])
        self._strides = self.size // np.cumprod(self.shape)
        self._wraps = np.isin(np.arange(len(self.axes)), self.periodic)

    def points(self) -> Floats:
        """Every state of the grid, (size, d)."""
        return np.stack(np.meshgrid(*self.axes, indexing="ij"), axis=-1).reshape(self.size, -1)

    def interpolate(self, values: Floats, states: Floats) -> Floats:
        """`values` (size,) at `states` (n, d)."""
        corners, weights = self._simplices(states, np.ones(len(states)))
        return np.einsum("nc,nc->n", values.take(corners), weights)

    def transitions(self, successors: Successors, actions: Floats) -> csr_matrix:
        """The (size * A, size) matrix whose row s * A + a spreads the successor of s under a."""
        points, count, width = self.points(), len(actions), len(self.axes) + 1
        corners = np.empty((self.size * count, width), np.int32)
        weights = np.empty(corners.shape, np.float32)
        batch = max(_ROWS_AT_ONCE // count, 1)
        tiled = np.concatenate([actions] * batch)
        for start in range(0, self.size, batch):
            states = np.repeat(points[start : start + batch], count, axis=0)
            rows = slice(start * count, start * count + len(states))
            corners[rows], weights[rows] = self._simplices(
                *successors(states, tiled[: len(states)])
            )
        row_starts = np.arange(0, corners.size + 1, width, dtype=np.int32)
        return csr_matrix((weights.ravel(), corners.ravel(), row_starts), (len(corners), self.size))

    def to_arrays(self) -> dict[str, Any]:
        axes = {f"grid_axis_{index}": axis for index, axis in enumerate(self.axes)}
        return {**axes, "grid_periodic": self._wraps}

    @classmethod
    def from_archive(cls, archive: Archive) -> "StateGrid":
        wraps = archive.array("grid_periodic", None, dtype=bool)
        axes = [archive.array(f"grid_axis_{index}", None) for index in range(len(wraps))]
        return cls(axes, np.flatnonzero(wraps).tolist())

    def _simplices(self, states: Floats, mass: Floats) -> tuple[Ints, Floats]:
        if states.shape != (len(mass), len(self.axes)):
            raise ValueError(f"states have shape {states.shape}, not (n, {len(self.axes)})")
        return _simplices(
            np.ascontiguousarray(states.T, dtype=float),
            np.ascontiguousarray(mass, dtype=float),
            self._knots,
            self._starts,
            self._strides,
            self._wraps,
        )


@njit(cache=True, error_model="numpy")
def _locate(coordinates: Any, knots: Any, wraps: bool, cells: Any, fractions: Any) -> None:
    """Each coordinate's cell along one axis, and how far across it lies. NaN lands on knot 0."""
    low, high = knots[0], knots[-1]
    cell = 0
    for i, value in enumerate(coordinates):
        if wraps:
            value -= (high - low) * np.floor((value - low) / (high - low))
        value = min(value, high) if value > low else low
        # Consecutive states lie close together, so walking from the last cell beats bisection.
        while value < knots[cell]:
            cell -= 1
        while value > knots[cell + 1]:
            cell += 1
        cells[i] = cell
        fractions[i] = (value - knots[cell]) / (knots[cell + 1] - knots[cell])


@njit(cache=True, error_model="numpy")
def _simplices(
    columns: Any, mass: Any, knots: Any, starts: Any, strides: Any, wraps: Any
) -> tuple[Any, Any]:
    """Kuhn's triangulation: from the cell's low corner, step along the axes by falling fraction."""
    d, n = columns.shape
    cells, fractions = np.empty((d, n), np.int32), np.empty((d, n), np.float32)
    steps, corner = np.empty((d, n), np.int32), np.zeros(n, np.int32)
    for a in range(d):
        _locate(columns[a], knots[starts[a] : starts[a + 1]], wraps[a], cells[a], fractions[a])
        for i in range(n):
            steps[a, i] = strides[a]
            corner[i] += cells[a, i] * strides[a]
    for a in range(d):  # a sorting network, with the states innermost so that it vectorises
        for b in range(a + 1, d):
            for i in range(n):
                f, g, s, t = fractions[a, i], fractions[b, i], steps[a, i], steps[b, i]
                fractions[a, i], fractions[b, i] = (g, f) if f < g else (f, g)
                steps[a, i], steps[b, i] = (t, s) if f < g else (s, t)
    corners, weights = np.empty((n, d + 1), np.int32), np.empty((n, d + 1), np.float32)
    for i in range(n):
        index, left = corner[i], np.float32(1.0)
        for a in range(d):
            corners[i, a], weights[i, a] = index, (left - fractions[a, i]) * mass[i]
            index, left = index + steps[a, i], fractions[a, i]
        corners[i, d], weights[i, d] = index, left * mass[i]
    return corners, weights
