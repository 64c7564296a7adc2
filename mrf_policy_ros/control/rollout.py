"""An episode, and the homing before it: the same logic over ROS and in experiments."""

import abc
import math
from collections import deque

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.controller import Controller
from mrf_policy_ros.control.episode import Episode, wiring_of
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.model.conversion import CommandConverter
from mrf_policy_ros.control.rig.fault import Cause, Fault, unit
from mrf_policy_ros.control.rig.rest import distance_from_home

HOME_FOR = 1.0  # s; over half a swing, so staying near the start rules out passing through it
# Homing gives up after this many s in which it has not come a tenth nearer, or after the second.
_STALLED_FOR, _LONGEST_HOMING = 15.0, 120.0


class RateLimiter:
    """Picks, from states at any rate, the one nearest to each multiple of the period."""

    def __init__(self, period: float) -> None:
        self._period = period
        self._start: float | None = None
        self._last = self._gap = self.elapsed = 0.0
        self.tick = -1

    def due(self, time: float) -> bool:
        if self._start is None:
            self._start = self._last = time
        gap, self._last, self.elapsed = time - self._last, time, time - self._start
        # The shorter of two gaps, so that one lost message does not bring a tick forward.
        early, self._gap = min(gap, self._gap or gap, self._period) / 2, gap
        tick = int((self.elapsed + early + 1e-6) / self._period)
        is_new, self.tick = tick > self.tick, max(tick, self.tick)
        return is_new


class Motion(abc.ABC):
    """Feed it every state. It answers with commands once a period, for no effort at the end."""

    def __init__(self, converter: CommandConverter, longest_period: float = math.inf) -> None:
        self.converter, self.task, self.finished = converter, converter.task, False
        self.fault: Fault | None = None
        self.period = min(longest_period, self.task.control_period)
        self.clock = RateLimiter(self.period)
        self.efforts: Floats = np.zeros(len(self.task.actuators))  # behind the last commands

    @property
    def started(self) -> bool:
        return self.clock.tick >= 0

    def step(self, estimator: StateEstimator) -> Floats | None:
        if not self._is_due(estimator):
            return None
        efforts, limits = self._efforts(estimator), self.converter.effort_task.effort_limits
        is_over = self.finished or not np.isfinite(efforts).all()
        self.efforts = 0 * limits if is_over else np.minimum(np.maximum(efforts, -limits), limits)
        return self.converter.commands(estimator, self.efforts, self.period)

    def _is_due(self, estimator: StateEstimator) -> bool:
        return self.clock.due(estimator.time)

    @abc.abstractmethod
    def _efforts(self, estimator: StateEstimator) -> Floats:
        """(actuators,). It sets `finished` when it is done."""


class Rollout(Motion):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller.converter)
        self.controller, self.crashed = controller, False
        self._rows: list[tuple[float, Floats, Floats]] = []

    def step(self, estimator: StateEstimator) -> Floats | None:
        commands = super().step(estimator)
        if commands is not None:
            self._rows.append((self.clock.elapsed, self.controller.feedback.state.copy(), commands))
        return commands

    @property
    def steps(self) -> int:
        return max(len(self._rows) - 1, 0)

    def episode(self) -> Episode:
        times, states, commands = map(np.array, zip(*self._rows, strict=True))
        task = self.controller.task  # whose goal may have been moved
        return Episode(times, states, commands[:-1], self.crashed, task, wiring=wiring_of(task))

    def _is_due(self, estimator: StateEstimator) -> bool:
        # A joint that starts against its stop gets one step, in which to be pushed off it.
        self.crashed = self.started and bool(self.task.at_limit(estimator.positions).any())
        return super()._is_due(estimator) or self.crashed

    def _efforts(self, estimator: StateEstimator) -> Floats:
        self.finished = self.crashed or self.clock.tick >= self.task.steps
        return self.controller.feedback.efforts(estimator)


class Homing(Motion):
    """Runs a controller until the plant has stayed at its start for a while, or gets no nearer."""

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller.converter)
        self._controller = controller
        self._recent: deque[tuple[float, Floats]] = deque()  # times and positions, over HOME_FOR
        self._nearest, self._neared_at, self._furthest = math.inf, HOME_FOR, 0

    @property
    def awaited(self) -> str:
        return f"waiting for '{self.task.joints[self._furthest]}' to rest at its start"

    @property
    def is_slow(self) -> bool:
        return self.clock.elapsed > self._neared_at + _STALLED_FOR / 2

    def _efforts(self, estimator: StateEstimator) -> Floats:
        now = self.clock.elapsed
        self._recent.append((now, estimator.positions))
        if now >= HOME_FOR:
            while self._recent[0][0] < now - HOME_FOR:
                self._recent.popleft()
            distances = distance_from_home(self.task, self._positions()).max(axis=0)
            self._furthest = self._furthest if self.is_slow else int(distances.argmax())
            if (total := np.maximum(distances, 1).sum()) < 0.9 * self._nearest:
                self._nearest, self._neared_at = total, now
            if distances.max() > 1 and now > min(self._neared_at + _STALLED_FOR, _LONGEST_HOMING):
                self.fault = self._failure(int(distances.argmax()))
            self.finished = bool(self.fault or distances.max() <= 1)
        return self._controller.feedback.efforts(estimator)

    def _positions(self) -> Floats:
        return np.array([positions for _, positions in self._recent])

    def _failure(self, joint: int) -> Fault:
        task, positions = self.task, self._positions()[:, joint]
        name, units = task.joints[joint], unit(task, joint)
        if np.ptp(positions) > 0.01 * task.travel[joint]:
            state = f"still moves through {np.ptp(positions):.2g} {units}"
            causes = [
                "something else moves the rig",
                "the motors cannot damp it: steady it by hand",
            ]
        else:
            state = f"stays at {positions[-1]:.3g} {units}"
            causes = ["it is held, or its bearing is stiff", "its zero, or its start, is wrong"]
            causes += [] if task.passive[joint] else ["its motor is off"]
        seen = f"'{name}' does not rest at its start, {task.start[joint]:.3g} {units}: it {state}"
        return Fault(seen, tuple(map(Cause, causes)))
