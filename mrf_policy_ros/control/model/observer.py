"""Estimates the state from positions, and looks ahead through the commands still in flight."""

import math

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.model.integration import follow, working_space
from mrf_policy_ros.control.model.kalman import FILLED_STEP, LONGEST_STEP, run_filter
from mrf_policy_ros.control.model.rigid_body import STEP, RigidBodyModel
from mrf_policy_ros.control.task import states_at

_LONGEST_GAP = 0.25  # s without a reading, after which the estimate starts afresh


class Observer:
    """An extended Kalman filter, with a Smith predictor."""

    def __init__(self, model: RigidBodyModel, noise: Floats) -> None:
        self._model, joints = model, len(model.task.joints)
        self._noise = np.vstack([noise, noise[0] / model.task.control_period])
        self._longest_gap = max(_LONGEST_GAP, 2.5 * model.task.control_period)
        remembered = 2 * math.ceil(model.delay / model.task.control_period) + 4
        self._acting_from = np.full(remembered, -np.inf)
        self._efforts = np.zeros((remembered, len(model.task.actuators)))
        self._stamps, self._readings = np.full(2, -np.inf), np.full((2, 2 * joints), np.nan)
        self._states, self._covariance = np.zeros((2, 2 * joints)), np.eye(2 * joints)
        shapes = ((1, 2 * joints), (1, 2 * joints, 3 * joints), (1, 2 * joints, 2 * joints + 2))
        self._space = (*map(np.empty, shapes), working_space())

    @property
    def state(self) -> Floats:
        """At the last reading."""
        return self._states[1]

    def update(self, estimator: StateEstimator) -> None:
        """Takes in the estimator's readings since the last call, if that is several steps ago."""
        if LONGEST_STEP < estimator.time - self._stamps[1] <= self._longest_gap:
            for time, positions in estimator.readings_since(self._stamps[1], STEP):
                self.observe(time, positions, estimator.velocities)
        self.observe(estimator.time, estimator.positions, estimator.velocities)

    def observe(self, time: float, positions: Floats, velocities: Floats) -> None:
        """`velocities`, which may be NaN, count only if readings are slow, as they often lag."""
        if time <= self._stamps[1]:
            return
        gap, readings = time - self._stamps[1], np.full(2 * len(positions), np.nan)
        if LONGEST_STEP < gap <= self._longest_gap:
            for between in np.linspace(time - gap, time, math.ceil(gap / FILLED_STEP) + 1)[1:-1]:
                self._filter(between, readings)
            readings[len(positions) :] = velocities
        readings[: len(positions)] = positions
        if gap > self._longest_gap or not math.isfinite(self._filter(time, readings)):
            self._stamps[1] = time
            self._states[1] = states_at(positions, np.nan_to_num(velocities))
            spreads = states_at(self._noise[0], 0.02 * self._model.task.travel)
            self._covariance = np.diag(spreads**2)

    def ahead(self) -> Floats:
        """The state at which a command sent now takes hold."""
        state, now, model = self.state.copy(), self._stamps[1], self._model
        commands = (self._acting_from, self._efforts)
        follow(model.bodies, state, now, now + model.delay, *commands, STEP, self._space[-1])
        return state

    def sent(self, efforts: Floats) -> None:
        self._acting_from[:-1], self._efforts[:-1] = self._acting_from[1:], self._efforts[1:]
        self._acting_from[-1], self._efforts[-1] = self._stamps[1] + self._model.delay, efforts

    def _filter(self, time: float, readings: Floats) -> float:
        self._stamps[:] = self._stamps[1], time
        self._states[0], self._readings[1] = self._states[1], readings
        return run_filter(
            *(self._model.bodies, STEP, self._model.bodies),
            *(self._stamps, self._readings, self._acting_from, self._efforts),
            *(self._noise, self._covariance, self._states, *self._space),
        )
