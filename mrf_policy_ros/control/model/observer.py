"""Estimates the state from positions, and looks ahead through the commands still in flight."""

import math

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.integration import follow, working_space
from mrf_policy_ros.control.model.kalman import run_filter
from mrf_policy_ros.control.model.rigid_body import STEP, RigidBodyModel
from mrf_policy_ros.control.task import states_at

_LONGEST_GAP = 0.25  # s without a reading, after which the estimate starts afresh


class Observer:
    """An extended Kalman filter, with a Smith predictor."""

    def __init__(self, model: RigidBodyModel, noise: Floats) -> None:
        self._model, self._noise, joints = model, noise, len(model.task.joints)
        remembered = 2 * math.ceil(model.delay / model.task.control_period) + 4
        self._acting_from = np.full(remembered, -np.inf)
        self._efforts = np.zeros((remembered, len(model.task.actuators)))
        self._stamps, self._positions = np.full(2, -np.inf), np.zeros((2, joints))
        self._states, self._covariance = np.zeros((2, 2 * joints)), np.eye(2 * joints)
        shapes = ((1, 2 * joints), (1, 2 * joints, 3 * joints), (1, joints, 2 * joints + 2))
        self._space = (*map(np.empty, shapes), working_space())

    @property
    def state(self) -> Floats:
        """At the last reading."""
        return self._states[1]

    def observe(self, time: float, positions: Floats, velocities: Floats) -> None:
        """Measured `velocities`, which may be NaN, only start the estimate: drivers' often lag."""
        if time <= self._stamps[1]:
            return
        self._stamps[:] = self._stamps[1], time
        self._states[0], self._positions[1] = self._states[1], positions
        if time - self._stamps[0] > _LONGEST_GAP or not math.isfinite(self._filter()):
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

    def _filter(self) -> float:
        return run_filter(
            *(self._model.bodies, self._stamps, self._positions, self._acting_from, self._efforts),
            *(self._noise, self._covariance, self._states, *self._space),
        )
