"""Sends an arm one motion at a time, and watches that it follows.

A UR's speed slider and its pause scale the controller's time, so an arm that is late is no fault
while it keeps closely to its path. One that is blocked does not: its other joints go on.
"""

from collections.abc import Callable, Generator, Iterator

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.driver import Driver, Fault, Goal, NeverStarted, wait
from mrf_policy_ros.manipulation.arm.path_progress import PathProgress
from mrf_policy_ros.manipulation.arm.settings import MonitorSettings, MotionSettings
from mrf_policy_ros.manipulation.arm.trajectory import Trajectory, remainder, timed

ARRIVED = 0.01  # rad between a joint and the end of its trajectory

_CLOSELY = 0.025  # rad: a hobby servo's backlash
_MOST_SAG, _CORRECTIONS = 0.07, 3  # rad short of a goal that a command may make up, in so many goes
_STILL, _RESULT, _START = 0.3, 2.0, 5.0  # s: at rest; for an action's result; to start at all
_NUDGE, _NUDGE_PERIOD = 0.03, 1.0  # rad along its path that a standing arm is sent, and how often
_BRAKING, _SHORTEST_STOP = 10.0, 0.1  # rad/s^2 and s


class Follower:
    """`positions` are the driver's, less the whole turns of endless joints."""

    def __init__(
        self,
        arm: Arm,
        driver: Driver,
        motion: MotionSettings,
        settings: MonitorSettings,
        on_step: Callable[[str], None],
    ) -> None:
        self._arm, self._driver, self._on_step = arm, driver, on_step
        self._motion, self._settings = motion, settings
        self._speeds = motion.speed_scale * arm.speed_limits
        self._turns: Floats = np.zeros(len(arm.joints))
        self._sag: Floats = np.zeros(len(arm.joints))  # each command less where its joint rests
        self._running: PathProgress | None = None
        self._goal: Goal | None = None
        self._has_moved = False

    @property
    def positions(self) -> Floats:
        return self._driver.positions - self._turns

    def begin(self, near: Floats) -> None:
        """Before each pick. Each endless joint is taken to be within half a turn of `near`."""
        self._turns = self._arm.turns_between(near, self._driver.positions)
        self._has_moved = False

    def move(
        self, path: Floats, is_gentle: bool = False, until_contact: bool = False
    ) -> Iterator[None]:
        """Raises Fault if the arm is not at the start, strays, never starts or never arrives.

        With `until_contact`, an arm that is pushed a little off its way stops there instead.
        """
        left = np.inf
        while True:
            trajectory = timed(path, self._arm, self._motion, is_gentle)
            yield from wait(self._driver)
            self._check(path[0] - self.positions, _MOST_SAG, "from where its motion starts")
            if (yield from self._follow(trajectory, until_contact)):
                if until_contact or (yield from self._settle(path[-1])):
                    self._running = None
                    return
            elif until_contact:
                self.halt()
                yield from wait(self._driver, 2 * _SHORTEST_STOP)
                return
            if self._goal and not self._has_moved:
                raise NeverStarted
            ahead = remainder(path, self.positions)
            before, left = left, np.linalg.norm(np.diff(ahead, axis=0), axis=1).sum()
            if self._goal or left > before - ARRIVED / 2:  # it gives a little, but gets no farther
                self._check(path[-1] - self.positions, 0, "short of its goal")
            yield from self._await_motion(ahead)
            path = remainder(path, self.positions)

    def halt(self, silence: float = 0.0) -> None:
        """Cancels the goal, or brakes by a trajectory of one point: an empty one is refused.

        `silence` is the age of the latest report, in s.
        """
        running, self._running = self._running, None
        if running and self._goal:
            self._goal.cancel()
        elif running:
            velocities = running.velocities(silence)
            seconds = max(np.abs(velocities).max() / _BRAKING, _SHORTEST_STOP)
            rest = self.positions + velocities * seconds / 2
            self._send_point(rest, max(seconds, self._time_to(rest, running.unseen(silence))))

    def _follow(self, trajectory: Trajectory, until_contact: bool) -> Generator[None, None, bool]:
        """Returns whether the arm has come to the end. If not, it stands still on its path."""
        driver, settings, start = self._driver, self._settings, self.positions
        if np.abs(trajectory.positions[0] - start).max() > ARRIVED:
            trajectory = trajectory.delayed(self._time_to(trajectory.positions[0], start))
        self._running = progress = PathProgress(trajectory, driver.time)
        goal = self._send(trajectory)
        while True:
            yield
            if goal and goal.failure:
                raise Fault(goal.failure)
            positions, desired = self.positions, self._desired()
            off_path = progress.update(driver.time, positions)
            has_left = bool(np.abs(positions - start).max() > ARRIVED / 2)
            self._has_moved |= has_left
            self._check(off_path, settings.tracking_tolerance, "off its trajectory")
            if until_contact and np.abs(off_path).max() > ARRIVED:
                return False
            behind = progress.behind(positions, settings.max_lag, desired)
            is_behind = np.abs(behind).max() > settings.tracking_tolerance
            if desired is not None and is_behind and not self._has_moved:
                raise NeverStarted
            if desired is not None or np.abs(off_path).max() > _CLOSELY:
                self._check(behind, settings.tracking_tolerance, "off its trajectory")
            short = np.abs(trajectory.positions[-1] - positions).max()
            is_due = goal.is_over if goal else progress.elapsed >= trajectory.duration
            is_still = progress.idle > (_STILL if has_left else _STILL + settings.max_lag)
            if short < ARRIVED and (is_due or progress.idle > _RESULT):
                return True
            if is_still and is_due:
                return bool(short < _MOST_SAG)
            if is_still and not goal and is_behind:
                return False
            if goal and progress.idle > _START and not self._has_moved:
                raise NeverStarted
            if goal and progress.idle > _RESULT:
                self._on_step("waiting: the arm is paused")

    def _settle(self, end: Floats) -> Generator[None, None, bool]:
        """Commands a joint that rests short of `end` so much farther: it may sag."""
        before, sag = self.positions, self._sag
        for _ in range(_CORRECTIONS):
            if np.abs(error := end - self.positions).max() < ARRIVED:
                return True
            self._sag = np.clip(self._sag + error, -_MOST_SAG, _MOST_SAG)
            seconds = max(self._time_to(end, self.positions), _STILL)
            self._send_point(end, seconds)
            yield from wait(self._driver, seconds + _STILL)
        if np.abs(self.positions - before).max() < ARRIVED / 4:  # then it was no sag
            self._sag = sag
            self._send_point(end, _STILL + self._time_to(end, self.positions))
        return bool(np.abs(end - self.positions).max() < _CLOSELY)

    def _await_motion(self, ahead: Floats) -> Iterator[None]:
        """On a topic, a lost message, a pause and a driver that has hung all look alike.

        So the arm is sent a small step along its path, again and again, until it takes it.
        """
        driver, start, running = self._driver, self.positions, self._running
        assert running is not None
        step = ahead[np.argmax(np.abs(ahead - start).max(axis=1) > _NUDGE) or -1] - start
        target = start + step * _NUDGE / max(np.abs(step).max(), _NUDGE)
        seconds = max(self._time_to(target, np.array([start, running.unseen(0)])), _STILL)
        end = driver.time + (self._settings.max_pause if self._has_moved else _START)
        self._on_step("waiting: the arm stands still")
        while np.abs(self.positions - start).max() < ARRIVED / 2:
            if driver.time > end and not self._has_moved:
                raise NeverStarted
            if driver.time > end:
                raise Fault(
                    f"tracking error: the arm has stood still on its path for "
                    f"{self._settings.max_pause:g} s. It is blocked or paused, or its states froze"
                )
            self._send_point(target, seconds)
            yield from wait(driver, max(seconds, _NUDGE_PERIOD))
            self._check(self.positions - start, 2 * _MOST_SAG, "from where it stood")
        self._has_moved = True

    def _desired(self) -> Floats | None:
        if not self._goal or (desired := self._goal.desired) is None:
            return None
        return desired - self._sag - self._arm.turns_between(self.positions, desired)

    def _send(self, trajectory: Trajectory) -> Goal | None:
        self._goal = self._driver.follow(trajectory.shifted(self._turns + self._sag))
        return self._goal

    def _send_point(self, positions: Floats, seconds: float) -> None:
        rows = np.clip(positions, *self._arm.limits)[None]
        self._send(Trajectory(np.array([seconds]), rows, 0 * rows))

    def _time_to(self, end: Floats, starts: Floats) -> float:
        """s in which a spline from any of `starts` to `end` stays within the scaled speeds."""
        return float(2 * (np.abs(end - starts) / self._speeds).max())

    def _check(self, errors: Floats, tolerance: float, where: str) -> None:
        if (worst := np.abs(errors).max()) > tolerance:
            joint = self._arm.joints[np.abs(errors).argmax()]
            raise Fault(f"tracking error: {joint} is {worst:.2f} rad {where}")
