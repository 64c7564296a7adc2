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
from mrf_policy_ros.control.rig.limiter import Limiter
from mrf_policy_ros.control.rig.rest import distance_from_home
from mrf_policy_ros.control.task import Task, states_at

_READING_ERROR, _MODEL_ERROR = 4e-4, 0.05  # of the travel; of a brisk swing's momentum
_CAUTION = 0.3  # of the friction that an episode cancels, which is left to the joint
_MOVED = 0.003  # of a joint's travel
_STUCK_AFTER = 0.15  # s without that, beyond the delay
_DOUBLING = 0.5  # s
_SEED = 0.03  # of a motor's usual effort, from which the compensation doubles
_WEAR = 0.3  # of the travel, over which it falls by e: what it overcame may be left behind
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
        self._breakaway = Breakaway(task, scales)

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
        return np.clip(
            efforts + self._breakaway.efforts(time, estimator.positions, feedback), -limits, limits
        )


class Breakaway:
    """An effort in the feedback's direction, which grows for as long as a joint is stuck."""

    def __init__(self, task: Task, scales: Scales) -> None:
        self._task, self._seed = task, _SEED * scales.efforts * ~task.exact
        self._patience, self._memory = _STUCK_AFTER + scales.model.delay, scales.period / 2
        self._anchors, self._moved_at = np.full((2, len(task.driven)), np.nan)
        self._sizes, self._usual = np.zeros((2, len(task.driven)))
        self._away_at = -math.inf

    def efforts(self, time: float, positions: Floats, feedback: Floats) -> Floats:
        """Call it once a control period."""
        task, own = self._task, (positions / self._task.travel)[self._task.driven]
        dt, steps = task.control_period, np.nan_to_num(np.abs(own - self._anchors), nan=_MOVED)
        moved = steps >= _MOVED
        self._anchors[moved], self._moved_at[moved] = own[moved], time
        if distance_from_home(task, positions).max() > _NEARLY:
            self._away_at = time
        growth = math.log(2) * dt / _DOUBLING
        if time < self._away_at + self._memory:
            stuck = time > self._moved_at + self._patience
            self._sizes += stuck * growth * (self._sizes + self._seed)
            self._sizes *= np.exp(-(moved * steps) / _WEAR)
        else:
            self._sizes *= math.exp(-2 * growth)
        self._sizes = np.minimum(self._sizes, task.effort_limits)
        self._usual = np.maximum(np.abs(feedback), self._usual * math.exp(-dt / self._memory))
        return self._sizes * np.clip(5 * feedback / (self._usual + 1e-300), -1, 1)
