"""How far an arm has come along a trajectory, judged by where it is and not by the clock."""

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.trajectory import Trajectory

_LEAST_STEP = 5e-4  # rad along the path that count as progress
_RECENT = 0.1  # s: an arm with no progress for longer is not known to be moving


class PathProgress:
    """Times are in s.

    Attributes:
        elapsed: Since the trajectory was sent.
        idle: Since the arm last got any farther.
    """

    def __init__(self, trajectory: Trajectory, now: float) -> None:
        self._trajectory, self._started = trajectory, now
        self.elapsed = self.idle = 0.0
        self._reached = self._reached_at = self._pace = 0.0  # the trajectory's time, and the arm's

    def update(self, now: float, positions: Floats) -> Floats:
        """Returns how far each joint is from the nearest point of the path."""
        trajectory, self.elapsed = self._trajectory, now - self._started
        time = trajectory.time_nearest(positions)
        step = np.abs(trajectory.at(time) - trajectory.at(self._reached)).max()
        if time > self._reached and step > _LEAST_STEP and self.elapsed > self._reached_at:
            self._pace = min((time - self._reached) / (self.elapsed - self._reached_at), 1)
            self._reached, self._reached_at = time, self.elapsed
        self.idle = self.elapsed - self._reached_at
        return positions - trajectory.at(time)

    def behind(self, positions: Floats, lag: float, desired: Floats | None) -> Floats:
        """How far each joint is from where it should have been `lag` ago, or since.

        The controller's clock is that of `desired`, where it tells.
        """
        trajectory = self._trajectory
        clock = self.elapsed if desired is None else trajectory.time_nearest(desired)
        return positions - trajectory.at(max(clock - lag, trajectory.time_nearest(positions)))

    def velocities(self, silence: float) -> Floats:
        """Those of an arm that is known to be moving; otherwise zero."""
        planned = self._trajectory.velocities[self._trajectory.row_at(self._reached)]
        return planned * self._pace * (self.idle + silence < _RECENT)

    def unseen(self, silence: float) -> Floats:
        """Where the arm may be, if it has gone on while its reports have stopped or frozen."""
        unknown = self.idle + silence
        return self._trajectory.at(self._reached + unknown * (unknown >= _RECENT))
