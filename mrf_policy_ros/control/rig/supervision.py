"""Runs a motion on hardware: under the monitor, and with a safe stop after it."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.model.local import LocalModel
from mrf_policy_ros.control.rig.braking import braking, dead_reckoning
from mrf_policy_ros.control.rig.monitor import Monitor, frozen_reading
from mrf_policy_ros.control.rig.nudge import doublet, pulse_length
from mrf_policy_ros.control.rig.trace import Trace
from mrf_policy_ros.control.rollout import Motion, Rollout

_PERIOD = 0.02  # s between commands while stopping
_SUSPECT = 0.15  # s; in longer, a joint balanced at an unstable goal could have fallen unseen
_STUCK = 1.0  # s
_PROOF = (1 / 9, 1 / 3, 2 / 3, 1)  # shares of the limit


class Supervised(Motion):
    """`motion` until it ends or a fault is found, and then braking. With none, only braking."""

    def __init__(
        self, motion: Motion | None, model: LocalModel, monitored: bool = True, brakes: bool = True
    ) -> None:
        super().__init__(motion.converter if motion else model.converter(), _PERIOD)
        self.motion, self._model, self._trace = motion, model, Trace(model.task)
        self._monitor = Monitor(self._trace, model) if monitored else None
        self._stop = self._stopping() if brakes else iter(())
        self.is_stopping, self.is_cut_short, self._crashed = motion is None, False, False

    @property
    def started(self) -> bool:
        return bool(len(self._trace.times))

    def step(self, estimator: StateEstimator) -> Floats | None:
        self._trace.add(estimator)
        if self._monitor and not self.fault:
            self.fault = self._monitor.fault()
        commands = None
        if self.motion and not self.is_stopping:
            commands = None if self.fault else self.motion.step(estimator)
            self.efforts, self.fault = self.motion.efforts, self.fault or self.motion.fault
            self.is_stopping = bool(self.fault or self.motion.finished)
        if self.is_stopping:
            self._crashed |= bool(self.task.at_limit(estimator.positions).any())
            commands = super().step(estimator)
        if commands is not None:
            self._trace.sent(self.efforts, commands)
        return commands

    def cut_short(self, seconds: float) -> None:
        """Brakes from now on, as hard as is stable, and for no longer than that."""
        if not (self.is_cut_short or self.fault):
            self._stop = braking(self._trace, self._model, seconds)
        self.is_stopping = self.is_cut_short = True

    def episode(self) -> Episode | None:
        """None if the motion was no episode, was cut short, or ended before its first step did."""
        if not (isinstance(self.motion, Rollout) and self.motion.steps):
            return None
        if not (self.motion.finished or self.fault):
            return None
        episode, fault = self.motion.episode(), self.fault
        crashed = episode.terminated or self._crashed or bool(fault and fault.crash)
        return replace(episode, terminated=crashed, fault=fault.seen if fault else "")

    def _efforts(self, estimator: StateEstimator) -> Floats:
        helpless = self._crashed or (self.fault and self.fault.blind)
        efforts = None if helpless else next(self._stop, None)
        self.finished = efforts is None
        return self._trace.efforts[-1] if efforts is None else efforts

    def _stopping(self) -> Iterator[Floats]:
        trace, model, ended = self._trace, self._model, self._trace.now
        if self.fault and self.fault.reckoned is not None:
            yield from dead_reckoning(trace, model, self.fault.reckoned)
            return
        frozen, stuck = self._suspects()
        yield from braking(trace, model)
        if self._monitor and (frozen | stuck).any():
            yield from self._proof(self._monitor, frozen, stuck, ended)
            yield from braking(trace, model)

    def _suspects(self) -> tuple[Bools, Bools]:
        """(joints,) the readings that may be frozen, and the joints whose motor may be off.

        The first would look like perfect balance, and the second like friction.
        """
        trace, task = self._trace, self.task
        frozen, stuck = np.zeros((2, len(task.joints)), bool)
        if self._monitor is None or self.fault or not isinstance(self.motion, Rollout):
            return frozen, stuck
        if not task.at_goal(trace.positions[-1]):
            stuck[task.driven] = self._monitor.still_since < trace.now - _STUCK
        elif np.linalg.eigvals(self._model.stiffness(trace.positions[-1])).real.min() < -1e-3:
            frozen = trace.changed_at < trace.now - _SUSPECT  # at a stable goal, nothing falls
        return frozen, stuck

    def _proof(
        self, monitor: Monitor, frozen: Bools, stuck: Bools, ended: float
    ) -> Iterator[Floats]:
        """Nudges until each suspect has shown life since the episode `ended`."""
        trace, task = self._trace, self.task

        def lifeless() -> Bools:
            stuck[task.driven] &= monitor.still_since <= ended
            return stuck | (frozen & (trace.changed_at <= ended))

        for share, actuator in itertools.product(_PROOF, range(len(task.driven))):
            for efforts in doublet(
                trace,
                actuator,
                share * self._model.effort_limits[actuator],
                pulse_length(self._model, actuator),
            ):
                if self.fault or not lifeless().any():
                    return
                yield efforts
        driven = lifeless()[task.driven]
        name = task.joints[lifeless().argmax()]
        self.fault = (
            monitor.motionless(int(driven.argmax())) if driven.any() else frozen_reading(name)
        )
