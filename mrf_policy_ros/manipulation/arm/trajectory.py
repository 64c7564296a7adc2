"""Times a path within the joints' limits, by TOPP-RA."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.settings import MotionSettings

ROW_PERIOD = 0.04  # s, at most

_HEADROOM = 0.95  # of a speed limit, which leaves the controller room to catch up
_GENTLE_SPEED = 0.2  # m/s on average along a straight line, at a speed_scale of 1
_SAME, _APART = 1e-5, 0.005  # rad between two waypoints that are one, and that bend no spline


@dataclass(frozen=True, eq=False)
class Trajectory:
    """`times`, (k,), count from its start; `positions` and `velocities` are (k, joints)."""

    times: Floats
    positions: Floats
    velocities: Floats

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    def row_at(self, time: float) -> int:
        return min(int(np.searchsorted(self.times, time)), len(self.times) - 1)

    def at(self, time: float) -> Floats:
        return np.array([np.interp(time, self.times, column) for column in self.positions.T])

    def time_nearest(self, positions: Floats) -> float:
        """When it comes nearest to `positions`."""
        row, _ = nearest(self.positions, positions)
        return float(np.interp(row, np.arange(len(self.times)), self.times))

    def delayed(self, seconds: float) -> "Trajectory":
        return replace(self, times=self.times + seconds)

    def shifted(self, offsets: Floats) -> "Trajectory":
        return replace(self, positions=self.positions + offsets)

    def as_dict(self) -> dict[str, Any]:
        return {"times": self.times.tolist(), "positions": self.positions.tolist()}


def timed(path: Floats, arm: Arm, settings: MotionSettings, is_gentle: bool = False) -> Trajectory:
    """The fastest motion along the spline through `path`, (k, joints), unless it `is_gentle`."""
    from toppra import SplineInterpolator, algorithm, constraint  # imports matplotlib

    knots, path = _by_length(path)
    if len(path) < 2:
        return Trajectory(np.array([0, ROW_PERIOD]), path[[0, 0]], np.zeros((2, path.shape[1])))
    speeds = _HEADROOM * settings.speed_scale * arm.speed_limits
    accelerations = np.full(len(speeds), settings.speed_scale * settings.acceleration)
    motion = algorithm.TOPPRA(
        [
            constraint.JointVelocityConstraint(speeds),
            constraint.JointAccelerationConstraint(accelerations),
        ],
        SplineInterpolator(knots, path),
        gridpoints=np.linspace(0, knots[-1], 40 + 2 * len(knots)),
        parametrizer="ParametrizeConstAccel",
    ).compute_trajectory()
    # The limits hold at the grid's points. Whatever exceeds them in between slows the whole.
    fastest = np.abs(motion(np.linspace(0, motion.duration, 400), 1)).max(axis=0)
    duration = motion.duration * max(1, (fastest / speeds).max())
    if is_gentle:
        length = np.linalg.norm(np.diff(arm.hand_pose(path)[:, :3, 3], axis=0), axis=1).sum()
        duration = max(duration, length / (_GENTLE_SPEED * settings.speed_scale))
    shares = np.linspace(0, 1, 2 + int(duration / ROW_PERIOD))
    positions, velocities = (motion(shares * motion.duration, order) for order in (0, 1))
    velocities[[0, -1]] = 0
    return Trajectory(shares * duration, positions, velocities * motion.duration / duration)


def rounded(corners: Floats, spacing: float) -> Floats:
    """Waypoints along a spline that meets the lines between `corners` every `spacing`."""
    pieces = [
        np.linspace(start, end, 1 + int(np.linalg.norm(end - start) / spacing), endpoint=False)
        for start, end in pairwise(corners)
    ]
    knots, path = _by_length(np.vstack([*pieces, corners[-1]]))
    count = 2 + int(knots[-1] / min(spacing, 0.1))
    return CubicSpline(knots, path, bc_type="natural")(np.linspace(0, knots[-1], count))


def nearest(path: Floats, positions: Floats) -> tuple[float, Floats]:
    """The point of `path`, (k, joints), that is nearest to `positions`, and its fractional row."""
    steps = np.diff(path, axis=0)
    shares = ((positions - path[:-1]) * steps).sum(axis=1) / ((steps**2).sum(axis=1) + 1e-12)
    shares = np.clip(shares, 0, 1)
    points = path[:-1] + shares[:, None] * steps
    row = int(np.linalg.norm(points - positions, axis=1).argmin())
    return row + float(shares[row]), points[row]


def remainder(path: Floats, positions: Floats) -> Floats:
    """What is left of `path` for an arm that has stopped on it, at `positions`."""
    row, point = nearest(path, positions)
    ahead = path[int(row) + 1 : -1]
    is_apart = np.abs(ahead - positions).max(axis=1) > 2 * np.abs(point - positions).max() + _APART
    return np.vstack([positions, ahead[is_apart], path[-1]])


def _by_length(path: Floats) -> tuple[Floats, Floats]:
    """How far along `path` each waypoint is, and the waypoints. Repeated ones are dropped."""
    steps = np.linalg.norm(np.diff(path, axis=0), axis=1)
    kept = np.append(True, steps > _SAME)
    return np.append(0, np.cumsum(steps))[kept], path[kept]
