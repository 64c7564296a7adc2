"""Finds where two opposed fingers would meet an object squarely, from given directions."""

from typing import NamedTuple

import numpy as np
from numba import njit

from mrf_policy_ros.arrays import Floats

_STRIDE, _BIN = 0.008, 0.003  # m between slices along x; of the profile across one
_SKIN = 0.005  # m: points this near a finger's plane of contact touch it. About the depth's noise
_OVERHANG = 0.008  # m beyond a finger's sides, where a slope shows


class Gripper(NamedTuple):
    """In m: the gap when open, half the fingers' extent along x, the room for one, their depths."""

    opening: float
    half_width: float
    room: float
    depths: Floats


@njit(cache=True)
def pinches(points: Floats, frames: Floats, gripper: Gripper) -> Floats:
    """(k, 8) for each part of `points` that fits between the fingers, in one of `frames` (m, 3, 3).

    A row holds the frame's index; the part's front x, y and z in that frame; its width; how far
    its two contacts lie from the fingers' middles; how far they lie apart along the approach;
    and what share of the depth the fingers reach past them, which is small on a wedge.
    """
    found = [(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)]  # gives the list its type
    reach = gripper.half_width + _OVERHANG
    for index in range(len(frames)):
        local = points @ frames[index]
        local = local[np.argsort(local[:, 0])]
        xs = local[:, 0].copy()
        for x in np.arange(xs[0] + _STRIDE, xs[-1] - _STRIDE / 2, _STRIDE):
            slab = local[np.searchsorted(xs, x - reach) : np.searchsorted(xs, x + reach)]
            if len(slab) < 6:
                continue
            start, fronts = _profile(slab, x, gripper.half_width)
            for depth in gripper.depths:
                tip = fronts.min() + depth
                for first, last in _runs(fronts, tip, gripper.room):
                    low, high = _ends(slab, start + first * _BIN, start + (last + 1) * _BIN, tip)
                    if high - low < gripper.opening:
                        aside, apart, z = _contacts(slab, x, low, high, tip, gripper.room)
                        front, y = fronts[first : last + 1].min(), (low + high) / 2
                        past = (tip - z) / depth
                        found.append((float(index), x, y, front, high - low, aside, apart, past))
    return np.array(found)[1:]


@njit(cache=True)
def _profile(slab: Floats, x: float, half_width: float) -> tuple[float, Floats]:
    """The y where the bins start, and the least z in each, of what lies between the fingers."""
    start = slab[:, 1].min()
    fronts = np.full(int((slab[:, 1].max() - start) / _BIN) + 1, np.inf)
    for i in range(len(slab)):
        if abs(slab[i, 0] - x) < half_width:
            at = int((slab[i, 1] - start) / _BIN)
            fronts[at] = min(fronts[at], slab[i, 2])
    return start, fronts


@njit(cache=True)
def _runs(fronts: Floats, tip: float, room: float) -> list[tuple[int, int]]:
    """The first and last bin of each part in front of `tip`, with room for a finger either side."""
    runs, first, last = [], -1, -1
    for at in range(len(fronts)):
        if not fronts[at] < tip:
            continue
        if first >= 0 and (at - last - 1) * _BIN > room:
            runs.append((first, last))
            first = -1
        first, last = at if first < 0 else first, at
    if first >= 0:
        runs.append((first, last))
    return runs


@njit(cache=True)
def _ends(slab: Floats, start: float, end: float, tip: float) -> tuple[float, float]:
    """The least and the greatest y of a part, more exactly than its bins tell."""
    low, high = end, start
    for i in range(len(slab)):
        if slab[i, 2] < tip and start - 1e-9 <= slab[i, 1] <= end + 1e-9:
            low, high = min(low, slab[i, 1]), max(high, slab[i, 1])
    return low, high


@njit(cache=True)
def _contacts(
    slab: Floats, x: float, low: float, high: float, tip: float, room: float
) -> tuple[float, float, float]:
    """On a side that slopes, the points that touch the finger gather at one of its edges."""
    sums = np.zeros((2, 3))
    for i in range(len(slab)):
        for side, beyond in enumerate((low - slab[i, 1], slab[i, 1] - high)):
            if slab[i, 2] < tip and -_SKIN < beyond < room / 2:
                weight = 1 + beyond / _SKIN
                sums[side, 0] += weight
                sums[side, 1] += weight * (slab[i, 0] - x)
                sums[side, 2] += weight * slab[i, 2]
    aside = np.hypot(sums[0, 1] / sums[0, 0], sums[1, 1] / sums[1, 0])
    one, other = sums[0, 2] / sums[0, 0], sums[1, 2] / sums[1, 0]
    return aside, abs(one - other), (one + other) / 2
