"""The rig check: look at the plant at rest, nudge each actuator, and compare with the model."""

from collections.abc import Generator, Iterator

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.model.local import DriveEstimate, LocalModel
from mrf_policy_ros.control.rig.braking import damping
from mrf_policy_ros.control.rig.diagnosis import FOLLOWS, diagnose
from mrf_policy_ros.control.rig.drive_kind import is_in_doubt, kind_fault, not_following
from mrf_policy_ros.control.rig.fault import Fault
from mrf_policy_ros.control.rig.nudge import (
    COARSEST,
    OLD,
    Response,
    doublet,
    excursions,
    pause,
    pulse_length,
)
from mrf_policy_ros.control.rig.trace import Trace
from mrf_policy_ros.control.rollout import Motion
from mrf_policy_ros.control.task import states_at

PERIOD = 0.01  # s between commands, at most

_REST, _NUDGING, _BRAKING = 1.5, 12.5, 2.0  # s; the first two for the whole check
_FIRST_SHARE, _LARGEST_RISE = 1 / 250, 1 / 3  # of an actuator's limit
_PULSES_A_DOUBLET = 6  # with the pause after it
_SAG, _FAR = 0.04, 0.2  # of a servo's travel: under its load; and beyond any nudge
_ENOUGH, _FAST_ENOUGH = 0.03, 0.25  # of a joint's travel; of its speed limit


class RigCheck(Motion):
    """When it has finished, `fault` is None for a sound rig, and `drives` is what it measured.

    `lag` is how far the rig's stamps are behind this computer's clock, in s.
    """

    def __init__(self, model: LocalModel, lag: float = 0.0) -> None:
        super().__init__(model.converter(), PERIOD)
        self.model, self._lag = model, lag if lag > OLD else 0.0
        self.drives: DriveEstimate | None = None
        self._trace = Trace(model.task)
        # Gentle steps overshoot least, but several actuators leave no time for them.
        self._growth, self._doublets = (2.0, 11) if len(self.task.actuators) == 1 else (3.0, 9)
        self._script = self._check()

    def step(self, estimator: StateEstimator) -> Floats | None:
        self._trace.add(estimator)
        if (commands := super().step(estimator)) is not None:
            self._trace.sent(self.efforts, commands)
        return commands

    def _efforts(self, estimator: StateEstimator) -> Floats:
        self.fault = self._runaway()
        efforts = None if self.fault else next(self._script, None)
        self.finished = efforts is None
        return self._trace.efforts[-1] if efforts is None else efforts

    def _runaway(self) -> Fault | None:
        """A servo that leaves its place. If it is no servo, its command is driving it away."""
        task, trace = self.task, self._trace
        away = (np.abs(trace.positions[-1] - trace.positions[0]) / task.travel)[task.driven]
        is_told_to_stay = ~trace.efforts.any(axis=0)
        runs_off = task.servos & (away > np.where(is_told_to_stay, _SAG, _FAR))
        if not runs_off.any():
            return None
        actuator = int(runs_off.argmax())
        return not_following(task, actuator, "runs off although told to stay where it is")

    def _check(self) -> Iterator[Floats]:
        trace, task = self._trace, self.task
        yield from pause(trace, _REST)
        rested_at, responses = trace.now, []
        for actuator in range(len(task.actuators)):
            response = yield from self._nudge(actuator, rested_at)
            responses.append(response)
            yield from self._settle(response)
            if not self._lag and (fault := (yield from self._test_kind(response))):
                self.fault = fault
                return
        self.fault = diagnose(self.model, trace, rested_at, responses, self._lag)
        measured = [abs(each.gains[task.driven[each.actuator]]) for each in responses]
        modelled = np.diag(self.model.mobility(states_at(task.start))[task.driven])
        delay = np.mean([each.delays[task.driven[each.actuator]] for each in responses])
        self.drives = DriveEstimate(measured / modelled, float(delay))

    def _nudge(self, actuator: int, rested_at: float) -> Generator[Floats, None, Response]:
        """Doublets that grow until some joint has clearly moved."""
        trace, pulse, start = self._trace, self._pulse(actuator), self._trace.now
        unrest, travel = excursions(trace, pulse, trace.times[0], rested_at), self.task.travel
        enough = np.minimum(_ENOUGH * travel, _FAST_ENOUGH * self.task.speed_limits * pulse)
        share = self._first_share(actuator, pulse)
        fastest = max(self._growth, (_LARGEST_RISE / share) ** (1 / (self._doublets - 3)))
        for _ in range(self._doublets):
            began = trace.now
            yield from doublet(trace, actuator, share * self.model.effort_limits[actuator], pulse)
            # In other units a reading soon looks large, so it must clear its steps and noise too.
            steps = np.where(trace.resolution > COARSEST * travel, 30, 12) * trace.resolution
            clear = np.max([enough, 3 * unrest, steps], axis=0)
            reached = (excursions(trace, pulse, began, trace.now) / clear).max()
            if reached >= 1 or share == 1:
                break
            growth = np.clip(1.3 / max(reached, 1e-9), 1.5, fastest)
            share = min(share * growth, share + _LARGEST_RISE, 1.0)
        if self._lag:  # old states would only now show the last and largest doublets
            yield from pause(trace, _PULSES_A_DOUBLET * pulse)
        return Response.of(trace, actuator, pulse, start, self._lag)

    def _test_kind(self, response: Response) -> Generator[Floats, None, Fault | None]:
        """At half the pace an effort takes a joint four times as far, a speed twice, and a
        position no further."""
        trace, actuator, slower = self._trace, response.actuator, None
        if is_in_doubt(self.task, response):
            pulse, greatest = 2 * response.pulse, np.abs(trace.efforts[:, actuator]).max()
            yield from pause(trace, pulse)
            joint, start = self.task.driven[actuator], trace.now
            is_slight = response.excursions[joint] < _ENOUGH / 2 * self.task.travel[joint]
            share = 1 / 4 if self.task.exact[actuator] else 1 if is_slight else 1 / 2
            yield from doublet(trace, actuator, share * greatest, pulse)
            slower = Response.of(trace, actuator, pulse, start, 0.0)
            yield from self._settle(slower)
        return kind_fault(self.task, response, slower)

    def _first_share(self, actuator: int, pulse: float) -> float:
        """So small that a motor 250 times stronger than its model would still keep the limits."""
        task, mobility = self.task, self.model.mobility(states_at(self.task.start))
        speeds = np.abs(mobility[:, actuator]) * self.model.effort_limits[actuator] * pulse
        harmless = np.minimum(0.7 * task.speed_limits, 0.1 * task.travel / pulse)
        return _FIRST_SHARE / max((speeds / harmless).max(), 1.0)

    def _pulse(self, actuator: int) -> float:
        """A whole number of commands, and short enough for the check to end in time."""
        doublets = self._doublets + bool(self._lag)
        affordable = (self._time_each - self._braking_time) / doublets / _PULSES_A_DOUBLET
        pulse = min(pulse_length(self.model, actuator), affordable)
        interval = float(np.median(np.diff(self._trace.times)))
        tick = max(self.period, interval)
        return tick * max(int(pulse / tick + 0.01), 2)

    def _settle(self, response: Response) -> Iterator[Floats]:
        """Brakes the joint that answered, by its measured gain, so that wrong wiring is no risk."""
        joint, drives = self.task.driven[response.actuator], np.full(len(self.task.driven), np.inf)
        answers = response.fit[joint] > FOLLOWS and response.delays[joint] < OLD
        if answers and not self.task.following[joint]:
            drives[response.actuator] = response.gains[joint]
            yield from damping(self._trace, drives, self._braking_time)

    @property
    def _time_each(self) -> float:
        return _NUDGING / len(self.task.actuators)

    @property
    def _braking_time(self) -> float:
        return min(_BRAKING, self._time_each / 6)
