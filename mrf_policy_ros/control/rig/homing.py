"""Brings a mechanism to rest at its start, against friction and a dead band that no model knows."""

import math

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.controller import Feedback
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.model.integration import compensate
from mrf_policy_ros.control.model.observer import Observer
from mrf_policy_ros.control.model.scales import Scales
from mrf_policy_ros.control.planners.trajectory.cost import COMPENSATION
from mrf_policy_ros.control.planners.trajectory.mpc import MPC, MPCProblem
from mrf_policy_ros.control.planners.trajectory.trim import Trim
from mrf_policy_ros.control.rig.breakaway import Breakaway
from mrf_policy_ros.control.rig.limiter import Limiter
from mrf_policy_ros.control.rig.rest import distance_from_home
from mrf_policy_ros.control.task import Task, states_at

_READING_ERROR, _MODEL_ERROR = 4e-4, 0.05  # of the travel; of a brisk swing's momentum
_CAUTION = 0.3  # of the friction that an episode cancels, which is left to the joint
_DOUBLING, _WEAR = 0.5, 0.3  # of the breakaway effort: s, and travels
_NEARLY = 0.5  # of the tolerance of home


class HomingFeedback(Feedback):
    """Model predictive control, which also takes the swing out, and friction compensation."""

    def __init__(
        self, task: Task, scales: Scales, noise: Floats | None, problem: MPCProblem
    ) -> None:
        """Before a fit there is no `noise`, and readings are trusted far more than the model."""
        super().__init__(task)
        if noise is None:
            impulses = scales.model.least_inertia * scales.speeds * math.sqrt(scales.rate)
            noise = np.array([_READING_ERROR * task.travel, _MODEL_ERROR * impulses])
        self._model, self._observer, self._mpc = (
            scales.model,
            Observer(scales.model, noise),
            MPC(problem),
        )
        self._limiter = Limiter(task, scales.model, max(0.03, 2 * task.control_period), trust=0.6)
        self._trim, self._holding = Trim(scales, problem.target), problem.target.efforts
        self._breakaway = Breakaway(scales, _DOUBLING, _WEAR)
        self._half_swing, self._wanted_until = scales.period / 2, -math.inf

    def efforts(self, estimator: StateEstimator) -> Floats:
        time, limits = estimator.time, self.task.effort_limits
        self._observer.update(estimator)
        self.state, state = self._observer.state.copy(), self._observer.ahead()
        wanted = self._mpc.efforts(time, state) + self._trim.efforts(state)
        # Cancelling friction pushes along the motion, and to add to that would keep a swing going.
        cancelled = np.zeros(len(limits))
        compensate(self._model.bodies, state, states_at(state[::2]), COMPENSATION, cancelled)
        efforts = self._limiter(state, wanted - _CAUTION * cancelled)
        self._observer.sent(efforts)
        feedback = efforts - self._holding - (1 - _CAUTION) * cancelled
        if distance_from_home(self.task, estimator.positions).max() > _NEARLY:
            self._wanted_until = time + self._half_swing
        extra = self._breakaway.efforts(
            time, estimator.positions, feedback, time < self._wanted_until
        )
        return np.clip(efforts + extra, -limits, limits)
