"""The level tops of a thing on which another can be centred: a rim, a plate, a ring or a lid."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.perception.voxels import connected_groups

_NARROWEST = 0.045  # m across; what is narrower is a knob or a handle
_APART = 0.014  # m between two seats
_LEVEL, _PATCH = 0.003, 0.012  # m that a seat is uneven; across which its noise is averaged
_RIM, _MIDDLE, _VESSEL = 0.012, 0.015, 0.7  # m under a top; m round a centre; of hollowness
_SECTORS, _CIRCLES = 36, 40  # of an outline; tried through three of its points
_OFF_CIRCLE, _ROUND = 0.004, 0.75  # m, and the share of a round outline that is nearer
_ANGLES = np.arange(8) * np.pi / 8
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True, eq=False)
class Seat:
    """`middle`, (3,), is at its height. `radii` lead from there to its outline, all round."""

    middle: Floats
    radii: Floats

    @classmethod
    def of(cls, points: Floats) -> "Seat":
        """A circle, where most of the outline is one: a knob or a handle may adjoin it."""
        flat = points[:, :2]
        middle = middle_of(flat)
        rim = flat[outline(flat, middle)]
        triples = rim[np.random.default_rng(0).integers(len(rim), size=(_CIRCLES, 3))]
        centres = np.array([_circle_centre(each) for each in triples])
        radii = np.linalg.norm(rim - centres[:, None], axis=2)
        is_on = np.abs(radii - np.median(radii, axis=1, keepdims=True)) < _OFF_CIRCLE
        if (best := is_on[is_on.sum(axis=1).argmax()]).sum() > _ROUND * _SECTORS:
            middle = _circle_centre(rim[best])
        radii = np.hypot(*(flat[outline(flat, middle)] - middle).T)
        return cls(np.append(middle, np.median(points[:, 2])), radii)


def middle_of(points: Floats) -> Floats:
    """(2,) the middle of the outline of `points`, (n, 2), however unevenly they are spread."""
    return _DIRECTIONS @ _extents(points).mean(axis=0) / 4


def outline(points: Floats, centre: Floats) -> Ints:
    """Of `points`, (n, 2), the farthest from `centre` in each sector that has any."""
    x, y = (points - centre).T
    sectors = (np.arctan2(y, x) * _SECTORS / (2 * np.pi)) // 1
    order = np.argsort(-np.hypot(x, y))
    return order[np.unique(sectors[order], return_index=True)[1]]


def hollowness(points: Floats, middle: Floats, radius: float = _MIDDLE) -> float:
    """How far the surface near `middle`, (3,), lies below it, as a share of its height."""
    is_there = np.linalg.norm(points[:, :2] - middle[:2], axis=1) < radius
    return float(1 - points[is_there, 2].max(initial=0.0) / max(middle[2], _LEVEL))


def find_seats(points: Floats) -> list[Seat]:
    """A vessel's rim; or the highest pieces of a shape, (n, 3), that are wide enough."""
    top = points[:, 2].max()
    rim = Seat.of(points[points[:, 2] > top - _RIM])
    # The gap between two plates may be hidden, and look bottomless.
    opening = max(float(np.quantile(rim.radii, 0.3)) / 2, _MIDDLE)
    if hollowness(points, rim.middle, opening) > _VESSEL:
        return [rim]
    heights = _smoothed_heights(points)
    for level in np.arange(top - _LEVEL, top / 3, -_LEVEL / 2):
        if first := _wide_pieces(points[heights > level]):
            return list(map(Seat.of, _wide_pieces(points[heights > level - _LEVEL]) or first))
    return [rim]


def _circle_centre(points: Floats) -> Floats:
    """(2,) by Kasa's least squares."""
    design = np.column_stack([2 * points, np.ones(len(points))])
    return np.linalg.lstsq(design, (points**2).sum(axis=1), rcond=None)[0][:2]


def _smoothed_heights(points: Floats) -> Floats:
    """(n,) each the mean of its neighbours at about the same height."""
    squeezed = points * [1, 1, _PATCH / (1.5 * _LEVEL)]
    one, other = cKDTree(squeezed).query_pairs(_PATCH, output_type="ndarray").T
    ends, heights = np.concatenate([one, other]), points[np.concatenate([other, one]), 2]
    counts, sums = (np.bincount(ends, each, len(points)) for each in (None, heights))
    return (sums + points[:, 2]) / (counts + 1)


def _wide_pieces(points: Floats) -> list[Floats]:
    pieces = (points[each] for each in connected_groups(points * [1, 1, 0], _APART))
    return [p for p in pieces if np.ptp(_extents(p[:, :2]), axis=0).min() > _NARROWEST]


def _extents(points: Floats) -> Floats:
    """(2, 8) the ends of `points`, (n, 2), along each direction."""
    return np.quantile(points @ _DIRECTIONS, [0.01, 0.99], axis=0)
