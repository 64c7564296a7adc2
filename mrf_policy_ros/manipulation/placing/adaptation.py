"""Fits a demonstrated last stretch to other shapes. What must match is the free space."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.placing import stretch
from mrf_policy_ros.manipulation.placing.carry import ON, Carry
from mrf_policy_ros.manipulation.placing.distances import DistanceField
from mrf_policy_ros.manipulation.placing.frames import UP, resampled, rigid, shifted
from mrf_policy_ros.perception.surface import unit
from mrf_policy_ros.perception.voxels import cell_means

# Chosen on simulated shapes. Lengths are in m, between points of the two surfaces.
_LEAST_GAP, _AMPLE_GAP = 0.0045, 0.012
_DROP, _HIDDEN_FLOOR = 0.008, 0.014  # under an object that is set down; over a box's unseen floor
_HIGHEST_LANDING = 0.045  # over where the matched parts put it
_SHIFTS = np.vstack([np.zeros(3), *(r * stretch.AROUND for r in (0.008, 0.016, 0.028))])
_LESS_ENCLOSED, _WALLED = 0.2, 0.4  # of enclosure. A box's wall that is seen edge-on is missing
_STEEPER, _STEEPEST_PEG = np.radians([20, 58])  # beyond which a way leads onto a post instead
# The search's spread: the object's shift and turn, the way's turn, and the log of its length.
_SPREAD = np.array([0.01] * 3 + [0.2] * 3 + [0.2] * 3 + [0.15])
_SAMPLES, _ELITE, _ROUNDS, _POSES = 160, 16, 8, 10


@dataclass(frozen=True, eq=False)
class Fit:
    """A way, (k, 4, 4), and the least gap along it, in m."""

    way: Floats
    gap: float


def set_down(
    carry: Carry, points: Floats, way: Floats, target: DistanceField, obstacles: DistanceField
) -> Fit | None:
    """Lowers an upright object until it is just over what it will rest on.

    It is shifted a little where that lets it come down farther, or keeps it from a wall.
    """
    expected, shown = (each[-1, 2, 3] - carry.fall for each in (way, carry.way))
    floor = _HIDDEN_FLOOR if carry.relation == ON else _DROP
    is_in_box = carry.relation == ON and shown < 2 * _HIDDEN_FLOOR
    expected = shown if is_in_box else expected
    if carry.target is None:
        floor = max(floor, carry.way[-1, 2, 3])
    top = max(expected, 0) + 0.35
    starts = shifted(_SHIFTS + (top - way[-1, 2, 3]) * UP) @ way[-1]
    falls = obstacles.travel(points, starts, -UP[None], _DROP, top - floor)[:, 0]
    ends = shifted(-falls[:, None] * UP) @ starts
    heights, room = top - falls, obstacles.gaps(points, shifted(2 * _DROP * UP) @ ends)
    costs = np.maximum(heights, expected) + 0.7 * np.linalg.norm(_SHIFTS, axis=1)
    costs -= np.minimum(room, 2 * _DROP)
    end = ends[np.argmin(costs)]
    highest = max(expected, floor) + (_HIGHEST_LANDING if carry.relation == ON else _DROP)
    if end[2, 3] > highest or (carry.relation == ON and end[2, 3] < expected - _HIGHEST_LANDING):
        return None
    if is_in_box and stretch.enclosure(target, points, end[None, None], True)[0] < _WALLED:
        return None
    as_shown = shifted(end[:3, 3] - way[-1, :3, 3]) @ way
    from_above = np.array([shifted(0.04 * UP) @ end, end])
    fits = [_checked(obstacles, points, each) for each in (as_shown, from_above)]
    return next((fit for fit in fits if fit and fit.gap > 0.8 * _DROP), fits[1])


def fit_parts(
    carry: Carry, points: Floats, way: Floats, target: DistanceField, obstacles: DistanceField
) -> Fit | None:
    """Searches all six degrees of freedom, and the way's direction, by the cross-entropy method.

    The way is to pass far from everything, and to end with the parts round each other as shown.
    """
    rng = np.random.default_rng(0)  # one cloud always gives one answer
    is_near = np.linalg.norm(points, axis=1) < 0.035
    few = np.vstack([points[is_near], cell_means(points[~is_near], 0.012)[0]])
    length = np.linalg.norm(np.diff(way[:, :3, 3], axis=0), axis=1).sum()
    dense = resampled(way, length / _POSES)
    mean, spread, elite = np.zeros(len(_SPREAD)), np.ones(len(_SPREAD)), np.zeros((1, len(_SPREAD)))
    for _ in range(_ROUNDS):
        samples = np.vstack([elite, mean + spread * rng.normal(size=(_SAMPLES, len(mean)))])
        ways = _varied(dense, samples * _SPREAD)
        heights = (ways[:, -1, 2, :3] @ few.T).min(axis=1) + ways[:, -1, 2, 3]
        gaps = np.minimum(obstacles.gaps(few, ways), np.minimum(heights, _AMPLE_GAP)[:, None])
        gaps /= _AMPLE_GAP
        costs = 0.015 * (samples**2).sum(axis=1) - gaps.min(axis=1) - gaps.mean(axis=1)
        best = np.argsort(costs)[: 4 * _ELITE]
        missing = carry.enclosure - stretch.enclosure(target, few, ways[best], False)
        costs = costs[best] + 3 * np.maximum(missing, 0)
        elite = samples[best[np.argsort(costs)[:_ELITE]]]
        mean, spread = elite[: _ELITE // 2].mean(axis=0), 0.3 * spread + 0.7 * elite.std(axis=0)
    for each in _varied(way, elite[:4] * _SPREAD):
        enclosure = stretch.enclosure(target, points, each[None], False)[0]
        fall = target.travel(points, each[-1:], -UP[None], stretch.TOUCHING, 0.08)[0, 0]
        is_caught = carry.relation != ON or fall < 0.08
        is_as_shown = is_caught and enclosure >= carry.enclosure - _LESS_ENCLOSED
        is_as_shown &= _slope(each) < max(_slope(way) + _STEEPER, _STEEPEST_PEG)
        if is_as_shown and (fit := _checked(obstacles, points, each)):
            return fit
    return None


def _slope(way: Floats) -> float:
    """In rad, of the line from the release back to the start."""
    return float(np.arcsin(unit(way[0, :3, 3] - way[-1, :3, 3])[2]))


def _varied(way: Floats, changes: Floats) -> Floats:
    """(c, k, 4, 4) for `changes`, (c, 10). The object turns with its way, and by itself."""
    own, along = (Rotation.from_rotvec(changes[:, k : k + 3]).as_matrix() for k in (3, 6))
    offsets = (way[:, :3, 3] - way[-1, :3, 3]) @ along.transpose(0, 2, 1)
    positions = way[-1, :3, 3] + changes[:, None, :3] + np.exp(changes[:, 9, None, None]) * offsets
    return rigid((own @ along)[:, None] @ way[:, :3, :3], positions)


def _checked(obstacles: DistanceField, points: Floats, way: Floats) -> Fit | None:
    """`way` from the clear, if nothing is in it, the table included."""
    way = stretch.extended(obstacles, points, way)
    poses = resampled(way, stretch.STEP)
    gap = float(obstacles.gaps(points, poses).min())
    lowest = (poses[:, 2, :3] @ points.T + poses[:, 2, 3:]).min()
    return Fit(way, gap) if gap >= _LEAST_GAP and lowest >= 0 else None
