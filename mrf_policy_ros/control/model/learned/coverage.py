"""How far a point lies from all the data."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.storage.archive import Archive

_BLOCK = 512


@dataclass(frozen=True, eq=False)
class Coverage:
    """Landmarks such that every data point is within `radius` of one.

    Distances are in half-widths of the data's range, and in radians around a periodic coordinate.
    """

    landmarks: Floats  # (m, d)
    units: Floats  # (d,)
    periods: Floats  # (d,) 0 where a coordinate does not wrap
    radius: float

    @classmethod
    def of(cls, points: Floats, periods: Floats, most: int = 48) -> "Coverage":
        """Covers `points` (n, d) by repeatedly taking the one farthest from those taken."""
        half_widths = np.ptp(points, axis=0) / 2
        units = np.where(periods > 0, periods / (2 * np.pi), np.where(half_widths, half_widths, 1))
        columns = np.ascontiguousarray(points.T, np.float64)
        taken, nearest = [0], np.full(len(points), np.inf, np.float32)
        while True:
            _lower_to_nearest(points[taken[-1:]].astype(float), units, periods, columns, nearest)
            if len(taken) == most or nearest.max() == 0:
                return cls(points[taken].astype(float), units, periods, float(nearest.max() ** 0.5))
            taken.append(int(nearest.argmax()))

    def distance(self, columns: Floats) -> Floats:
        """(n,) how far beyond the data n points lie, given as `columns` (d, n). 0 among them."""
        nearest = np.full(columns.shape[1], np.inf, np.float32)
        columns = np.ascontiguousarray(columns, np.float64)
        _lower_to_nearest(self.landmarks, self.units, self.periods, columns, nearest)
        return np.maximum(np.sqrt(nearest) - np.float32(self.radius), 0)

    def to_arrays(self, name: str) -> dict[str, Floats]:
        return {
            f"{name}_landmarks": self.landmarks,
            f"{name}_axes": np.array([self.units, self.periods]),
            f"{name}_radius": np.array(self.radius),
        }

    @classmethod
    def from_archive(cls, archive: Archive, name: str, dimensions: int) -> "Coverage":
        landmarks = archive.array(f"{name}_landmarks", None, dimensions)
        units, periods = archive.array(f"{name}_axes", 2, dimensions)
        if min(len(landmarks), *units) <= 0:
            raise ValueError(f"{name} has no landmarks, or a unit that is not positive")
        return cls(landmarks, units, periods, archive.array(f"{name}_radius").item())


@njit(cache=True, fastmath={"reassoc", "contract", "nnan", "nsz", "arcp"}, error_model="numpy")
def _lower_to_nearest(
    landmarks: Floats, units: Floats, periods: Floats, columns: Floats, nearest: Floats
) -> None:
    """Lowers `nearest` (n,) to each point's squared distance from the nearest landmark."""
    scaled = np.empty((len(units), _BLOCK), np.float32)
    squares = np.empty(_BLOCK, np.float32)
    for start in range(0, len(nearest), _BLOCK):
        block = nearest[start : start + _BLOCK]
        for axis in range(len(units)):
            x = columns[axis, start : start + _BLOCK]
            for i in range(len(block)):
                scaled[axis, i] = (x[i] - landmarks[0, axis]) / units[axis]
        for m in range(len(landmarks)):
            squares[:] = 0
            for axis in range(len(units)):
                at = np.float32((landmarks[m, axis] - landmarks[0, axis]) / units[axis])
                turn = np.float32(periods[axis] / units[axis])
                per_turn = np.float32(1 / turn if turn else 0)
                for i in range(len(block)):
                    gap = scaled[axis, i] - at
                    gap -= turn * np.rint(gap * per_turn)
                    squares[i] += gap * gap
            for i in range(len(block)):
                block[i] = min(block[i], squares[i])
