"""Lays the planner's grid over the data, and chooses its time step, within a fixed cost."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.policies.grid import StateGrid
from mrf_policy_ros.tasks.gym.actions import Actions
from mrf_policy_ros.tasks.gym.coordinates import Coordinates
from mrf_policy_ros.tasks.gym.experience import Experience

# These keep an update under 2 s, and were tuned on the tasks of benchmarks/gym_tasks.py.
# By the number of coordinates: the most pairs of a state and an action, and the actions tried.
_PAIRS = {1: 6_000, 2: 100_000, 3: 300_000, 4: 400_000}
_ACTIONS = {1: 15, 2: 9, 3: 7, 4: 5}
_MOST_BACKUPS = 36_000_000  # pairs times sweeps; labelling a state costs as much as 3 pairs
_MOST_SWEEPS = 400
_MOST_PREDICTIONS = 2_500_000  # pairs times stride
_LONGEST_STRIDE = 24
_BINS = 512


@dataclass(frozen=True, eq=False)
class Layout:
    grid: StateGrid
    actions: Floats  # (A, 1)
    stride: int  # the task's steps in one of the planner's
    sweeps: int
    discount: float  # for each of the task's steps

    @classmethod
    def over(
        cls,
        seen: Experience,
        coordinates: Coordinates,
        actions: Actions,
        bounds: Floats,
        horizon: int,
    ) -> "Layout":
        """`bounds` (2, d) are the user's, and infinite where the data should say."""
        before, after = coordinates.states(seen.states), coordinates.states(seen.next_states)
        tried = actions.spread(_ACTIONS[before.shape[1]])
        grid = _grid(np.concatenate([before, after]), coordinates, bounds, len(tried))
        pairs = grid.size * len(tried)
        stride = _steps_across_a_cell(grid, before, after)
        horizon = horizon or max(min(seen.time_limit // 2, max(200, 50 * stride)), 2)
        most_sweeps = min(_MOST_BACKUPS // (pairs + 3 * grid.size), _MOST_SWEEPS)
        # A stride is worth its loss of finesse only while the plan has many of them.
        stride = max(min(stride, horizon // 20), math.ceil(horizon / most_sweeps))
        stride = min(stride, _MOST_PREDICTIONS // pairs, _LONGEST_STRIDE)
        sweeps = min(math.ceil(2 * horizon / stride), most_sweeps)
        return cls(grid, tried, stride, sweeps, math.exp(-1 / horizon))


def _grid(states: Floats, coordinates: Coordinates, bounds: Floats, actions: int) -> StateGrid:
    size = states.shape[1]
    count = int((_PAIRS[size] / max(actions, _ACTIONS[size])) ** (1 / size))
    ranges = zip(
        states.T, coordinates.limits(coordinates.box).T, coordinates.limits(bounds).T, strict=True
    )
    axes = [
        _knots(values, *_extent(values, stops, wanted), count) for values, stops, wanted in ranges
    ]
    return StateGrid(axes, np.flatnonzero(coordinates.wraps).tolist())


def _extent(values: Floats, stops: Floats, wanted: Floats) -> tuple[float, float]:
    """The user's bounds; else the task's own, if they are near; else the data's, with a margin."""
    ends = np.array([values.min(), values.max()])
    span = np.ptp(ends)
    if span <= 1e-9 * np.abs(ends).max():
        span = np.abs(ends).max() or 1.0
    near = (np.abs(stops - ends) < 3 * span) & (stops[0] < stops[1])
    low, high = np.where(
        np.isfinite(wanted), wanted, np.where(near, stops, ends + np.array([-span, span]))
    )
    if low < high:
        return low, high
    return (low, low + span) if np.isfinite(wanted[0]) else (high - span, high)


def _knots(values: Floats, low: float, high: float, count: int) -> Floats:
    """Knots whose density is the square root of the data's, seen both sharply and from afar."""
    visits, edges = np.histogram(np.clip(values, low, high), _BINS, (low, high))
    blurred = sum(gaussian_filter1d(visits / len(values), _BINS / parts) for parts in (200, 50, 12))
    shares = np.concatenate([[0], np.cumsum(np.sqrt(blurred + 0.03 / _BINS))])
    return np.interp(np.linspace(0, shares[-1], count), shares, edges)


def _steps_across_a_cell(grid: StateGrid, before: Floats, after: Floats) -> int:
    """Interpolation blurs at every step, so steps much shorter than a cell blur the most."""
    moves = [
        np.abs(np.diff(np.interp([start, end], knots, np.arange(len(knots))), axis=0)[0])
        for knots, start, end in zip(grid.axes, before.T, after.T, strict=True)
    ]
    return max(round(1.5 / max(np.quantile(np.linalg.norm(moves, axis=0), 0.75), 0.01)), 1)
