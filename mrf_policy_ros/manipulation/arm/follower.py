"""Sends an arm one motion at a time, and watches that it follows.

Whatever takes time is a generator, which its caller resumes whenever the arm has reported.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.settings import MonitorSettings
from mrf_policy_ros.manipulation.arm.trajectory import Trajectory

ARRIVED = 0.01  # rad between a joint and the end of its trajectory

_FRESH = 0.05  # s of reports before a motion, since planning may have held them up
_SETTLING = 2.0  # s in which a joint must arrive, after its trajectory has ended
_BRAKING, _SHORTEST_STOP = 10.0, 0.1  # rad/s^2 and s
_GRIP_DELAY, _GRIP_STILL, _GRIP_TIMEOUT = 1.0, 0.3, 10.0  # s: to start, at rest, and in all
_GRIP_MOVING, _GRIP_SHORT = 0.01, 0.15  # shares of the gripper's travel
_OPENINGS = 3


class Fault(Exception):
    """The arm does not do as it is told. The text says how."""


class Driver(Protocol):
    """A real or a simulated arm, as it last reported. `time` is in s, on the arm's own clock."""

    @property
    def time(self) -> float: ...

    @property
    def positions(self) -> Floats: ...

    @property
    def fingers(self) -> Floats: ...

    def follow(self, trajectory: Trajectory) -> None: ...

    def grip(self, fingers: Floats) -> None: ...


class Follower:
    def __init__(self, arm: Arm, driver: Driver, settings: MonitorSettings) -> None:
        self._arm, self._driver, self._settings = arm, driver, settings
        self._running: Trajectory | None = None
        self._started = 0.0
        self._is_gripping = False

    @property
    def is_empty(self) -> bool:
        """Whether the gripper has shut all the way."""
        gripper = self._arm.gripper
        return gripper.gap(self._driver.fingers, gripper.shut) < self._settings.empty_tolerance

    def wait(self, seconds: float = _FRESH) -> Iterator[None]:
        yield
        end = self._driver.time + seconds
        while self._driver.time < end:
            yield

    def move(self, trajectory: Trajectory, until_contact: bool = False) -> Iterator[None]:
        """Raises Fault if the arm is not at the start, strays, falls behind or never arrives.

        With `until_contact`, an arm that is pushed a little off its way stops there instead.
        """
        driver, settings = self._driver, self._settings
        yield from self.wait()
        self._check(trajectory.positions[:1], 3 * ARRIVED, "from where its motion starts")
        self._running, self._started = trajectory, driver.time
        driver.follow(trajectory)
        end = trajectory.positions[-1:]
        while (elapsed := driver.time - self._started) < trajectory.duration or not self._is_at(
            end
        ):
            first = max(trajectory.row_at(elapsed - settings.max_lag) - 1, 0)
            ahead = _with_midpoints(trajectory.positions[first:])
            self._check(ahead, settings.tracking_tolerance, "off its trajectory")
            if until_contact and not self._is_at(ahead):
                self.halt()
                yield from self.wait(2 * _SHORTEST_STOP)
                return
            if elapsed > trajectory.duration + settings.max_lag + _SETTLING:
                self._check(end, ARRIVED, "short of its goal")
            yield
        self._running = None

    def open_to(self, fingers: Floats) -> Iterator[None]:
        """Fingers that have jammed in a handle give way, and try again."""
        gripper = self._arm.gripper
        for attempt in range(_OPENINGS if gripper.curls else 1):
            if attempt:
                yield from self._grip(gripper.shut)
            yield from self._grip(fingers)
            excess = gripper.closure(self._driver.fingers) - gripper.closure(fingers)
            if excess.max() < _GRIP_SHORT:
                return
        raise Fault("the gripper did not open")

    def close(self) -> Iterator[None]:
        gripper = self._arm.gripper
        yield from self._grip(gripper.shut)
        if gripper.gap(self._driver.fingers, gripper.opened) < _GRIP_MOVING:
            raise Fault("the gripper did not close")

    def halt(self, silence: float = 0.0) -> None:
        """Brakes, by a trajectory of one point: ros2_control refuses an empty one.

        After `silence` seconds without a report, the arm is taken to have kept to its trajectory.
        A gripper at rest keeps its command, and so whatever it holds.
        """
        driver, running, self._running = self._driver, self._running, None
        if self._is_gripping:
            driver.grip(driver.fingers)
            self._is_gripping = False
        if running is None:
            return
        now = running.row_at(driver.time + silence - self._started)
        positions = running.positions[now] if silence else driver.positions
        is_following = np.abs(running.positions[now] - positions).max() < 3 * ARRIVED
        velocities = running.velocities[now] * is_following
        seconds = max(np.abs(running.velocities[now]).max() / _BRAKING, _SHORTEST_STOP)
        rest = np.clip(positions + velocities * seconds / 2, *self._arm.limits)
        driver.follow(Trajectory(np.array([seconds]), rest[None], 0 * rest[None]))

    def _grip(self, fingers: Floats) -> Iterator[None]:
        """Until the fingers are there, or have stopped."""
        driver, gripper = self._driver, self._arm.gripper
        yield from self.wait()
        self._is_gripping = True
        driver.grip(fingers)
        last = driver.fingers
        still_at = driver.time + _GRIP_DELAY + self._settings.max_lag
        end = driver.time + _GRIP_TIMEOUT
        while gripper.gap(driver.fingers, fingers) > _GRIP_MOVING / 2:
            if gripper.gap(driver.fingers, last) > _GRIP_MOVING:
                last, still_at = driver.fingers, driver.time + _GRIP_STILL
            if driver.time > min(still_at, end):
                break
            yield
        self._is_gripping = False

    def _is_at(self, allowed: Floats) -> bool:
        return bool(np.abs(allowed - self._driver.positions).max(axis=1).min() < ARRIVED)

    def _check(self, allowed: Floats, tolerance: float, where: str) -> None:
        errors = np.abs(allowed - self._driver.positions)
        least = errors[errors.max(axis=1).argmin()]
        if least.max() > tolerance:
            joint = self._arm.joints[least.argmax()]
            raise Fault(f"tracking error: {joint} is {least.max():.2f} rad {where}")


def _with_midpoints(rows: Floats) -> Floats:
    return np.vstack([rows, (rows[1:] + rows[:-1]) / 2])
