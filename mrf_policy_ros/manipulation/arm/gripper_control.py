"""Opens and closes a gripper, and tells whether it holds anything."""

from collections.abc import Iterator

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.driver import Driver, Fault, Goal, wait
from mrf_policy_ros.manipulation.arm.gripper import Gripper
from mrf_policy_ros.manipulation.arm.settings import MonitorSettings

_STILL, _TIMEOUT = 0.3, 15.0  # s at rest, and in all
_START, _RESEND = 2.0, 0.5  # s in which fingers start to move; between two messages until they do
_RESULT = 1.5  # s at rest without an action's result. ros2_control reports a stall after 1 s
# Shares of the travel.
_MOVING, _SHORT, _LET_GO = 0.01, 0.15, 0.05
_LEAST_EMPTY = 0.85  # fingers that are found at rest short of this have something between them
_OPENINGS = 3


class GripperControl:
    def __init__(self, gripper: Gripper, driver: Driver, settings: MonitorSettings) -> None:
        self._gripper, self._driver, self._settings = gripper, driver, settings
        self._empty: Floats | None = None  # the closure at which the fingers meet
        self._holding: Floats | None = None  # the positions at which they met an object
        self._goal: Goal | None = None
        self._is_moving = False

    @property
    def is_empty(self) -> bool:
        """Whether it has shut as far as it did on nothing."""
        assert self._empty is not None
        short = self._empty - self._gripper.closure(self._driver.fingers)
        return bool(short.max() < self._settings.empty_tolerance)

    @property
    def still_holds(self) -> bool:
        """Whether it is as it was when it closed on an object."""
        if self._holding is None or self.is_empty:
            return False
        return self._gripper.gap(self._driver.fingers, self._holding) < _LET_GO

    def measure_empty(self) -> Iterator[None]:
        """Closes on nothing, once: real fingers meet well short of their URDF's limit."""
        if self._empty is not None:
            return
        gripper, driver = self._gripper, self._driver
        before = driver.fingers
        yield from self.close()
        if gripper.gap(driver.fingers, before) < _LET_GO:  # it was shut, perhaps on something thin
            yield from self.open_to(gripper.opened)
            yield from self.close()
        self._empty, self._holding = gripper.closure(driver.fingers), None

    def open_to(self, fingers: Floats) -> Iterator[None]:
        """Fingers that have jammed in a handle give way, and try again."""
        gripper, self._holding = self._gripper, None
        for attempt in range(_OPENINGS if gripper.curls else 1):
            if attempt:
                yield from self._grip(gripper.shut)
            yield from self._grip(fingers)
            if (gripper.closure(self._driver.fingers) - gripper.closure(fingers)).max() < _SHORT:
                return
        raise self._fault("open")

    def close(self) -> Iterator[None]:
        gripper, before = self._gripper, self._driver.fingers
        yield from self._grip(gripper.shut)
        has_moved = gripper.gap(self._driver.fingers, before) > _MOVING / 2
        if not has_moved and gripper.closure(before).min() < _LEAST_EMPTY:
            raise self._fault("close", ". If it holds something, open it")
        self._holding = self._driver.fingers

    def halt(self) -> None:
        """A gripper at rest keeps its command, and so whatever it holds."""
        if self._is_moving and self._goal:
            self._goal.cancel()
        elif self._is_moving:
            self._driver.grip(self._driver.fingers)
        self._is_moving = False

    def _grip(self, fingers: Floats) -> Iterator[None]:
        """Until the fingers are there, or have stopped."""
        driver, gripper = self._driver, self._gripper
        yield from wait(driver)
        first = last = driver.fingers
        self._is_moving, self._goal = True, (goal := driver.grip(fingers))
        started = sent = moved = driver.time
        while gripper.gap(driver.fingers, fingers) > _MOVING / 2:
            if gripper.gap(driver.fingers, last) > _MOVING:
                last, moved = driver.fingers, driver.time
            patience = _START + self._settings.max_lag if last is first else _STILL
            if goal and not goal.is_over:
                patience = max(patience, _RESULT)
            elif goal and goal.failure:
                patience = _STILL
            elif not goal and last is first and driver.time > sent + _RESEND:
                sent = driver.time
                driver.grip(fingers)
            if driver.time > min(moved + patience, started + _TIMEOUT):
                break
            yield
        self._is_moving = False
        if goal and goal.failure and not goal.has_stalled:
            raise Fault(goal.failure)

    def _fault(self, verb: str, advice: str = "") -> Fault:
        failure = self._goal and self._goal.failure
        return Fault(f"the gripper did not {verb}" + (f": {failure}" if failure else advice))
