"""The controller of a learned mechanism: it follows the plan, and if that is lost, recovers."""

import math

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.dynamics.integration import compensate
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.mechanism.cost import COMPENSATION
from mrf_policy_ros.control.mechanism.identification import Identification
from mrf_policy_ros.control.mechanism.limiter import Limiter
from mrf_policy_ros.control.mechanism.observer import Observer
from mrf_policy_ros.control.mechanism.settling import Settler, SettlingProblem
from mrf_policy_ros.control.mechanism.trajectory import Trajectory
from mrf_policy_ros.control.policy import Controller
from mrf_policy_ros.control.task import Task

# Of the tracker's cost to go; tuned on knocks to the built-ins.
_JOIN, _LOST = 1.0, 30.0
_PATIENCE = 2.0  # s of settling in which the bar for joining doubles, lest friction hold it off


class Tracker(Controller):
    """Settles until the trajectory is within reach, anywhere along it. With none, only settles."""

    def __init__(
        self,
        task: Task,
        fitted: Identification,
        settling: SettlingProblem,
        trajectory: Trajectory | None,
    ) -> None:
        super().__init__(task)
        self._model, self._settling, self._trajectory = fitted.model, settling, trajectory
        self._observer = Observer(fitted.model, fitted.noise)
        self._limiter = Limiter(task, fitted.model, max(0.03, 2 * task.control_period), trust=0.6)
        self._settler: Settler | None = None
        self._began = self._lost_at = math.nan  # s: the trajectory's time 0; when it was given up

    @property
    def is_tracking(self) -> bool:
        return self._settler is None

    def command(self, estimator: StateEstimator) -> Floats:
        self._observer.observe(estimator.time, estimator.positions, estimator.velocities)
        self.state = self._observer.state.copy()
        self.state[::2] = estimator.positions
        state = self._observer.ahead()
        efforts = self._limiter(state, self._wanted(estimator.time, state))
        self._observer.sent(efforts)
        return efforts

    def _wanted(self, time: float, state: Floats) -> Floats:
        if math.isnan(self._began):
            self._began = time
        if self._settler and self._may_join(time, state):
            self._settler = None
        if not self._settler:
            efforts = self._tracking(time - self._began, state)
            if efforts is not None:
                return efforts
            self._settler, self._lost_at = Settler(self._settling), time
        return self._settler.efforts(time, state)

    def _tracking(self, elapsed: float, state: Floats) -> Floats | None:
        """None if the trajectory is out of reach."""
        if self._trajectory is None:
            return None
        planned, efforts, knot = self._trajectory.reference(elapsed)
        deviation = self._trajectory.deviation(state, planned)
        if not deviation @ self._trajectory.values[knot] @ deviation < _LOST:
            return None
        efforts = efforts + self._trajectory.gains[knot] @ deviation
        compensate(self._model.bodies, state, planned, COMPENSATION, efforts)
        return efforts

    def _may_join(self, time: float, state: Floats) -> bool:
        if self._trajectory is None:
            return False
        knot, cost = self._trajectory.nearest(state)
        self._began = time - knot * self._trajectory.dt
        return cost < _JOIN * 2 ** min((time - self._lost_at) / _PATIENCE, 3)
