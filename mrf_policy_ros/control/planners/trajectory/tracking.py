"""The controller of a learned mechanism: it follows the plan, and if that is lost, recovers."""

import math
from dataclasses import replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.controller import Feedback
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.model.integration import compensate
from mrf_policy_ros.control.model.observer import Observer
from mrf_policy_ros.control.model.scales import Scales
from mrf_policy_ros.control.objectives.objective import Objective
from mrf_policy_ros.control.planners.trajectory.cost import COMPENSATION
from mrf_policy_ros.control.planners.trajectory.goal_shift import GoalShift
from mrf_policy_ros.control.planners.trajectory.mpc import MPC, MPCProblem
from mrf_policy_ros.control.planners.trajectory.rollout_check import RolloutCheck
from mrf_policy_ros.control.planners.trajectory.trajectory import Trajectory
from mrf_policy_ros.control.planners.trajectory.trim import Trim
from mrf_policy_ros.control.rig.limiter import Limiter
from mrf_policy_ros.control.task import Task

# Of the tracker's cost to go, tuned on knocks to the built-ins: below which it joins the
# trajectory outright, below which it does if a rollout check succeeds, and above which it gives up.
_NEAR, _PROMISING, _LOST = 0.1, 6.0, 30.0
_PATIENCE = 2.0  # s of settling in which the first of those doubles, lest friction hold it off
_CAUTION = 0.25  # on the second, after each attempt that the check got wrong
_LOOK_EVERY = 0.035  # s, for a knot at which to join
_RESUME_WITHIN = 1.0  # s of a path before the place where it was lost
_RESUME_FOR = 6.0  # s in which to rejoin a shown motion there, before it starts over
_CHECKED_EFFORT = 0.85  # of the limit


class Tracker(Feedback):
    """Settles until the trajectory is within reach, anywhere along it."""

    def __init__(
        self,
        task: Task,
        scales: Scales,
        noise: Floats,
        settling: MPCProblem,
        trajectory: Trajectory,
    ) -> None:
        super().__init__(task)
        self._model, self._settling, self._trajectory = scales.model, settling, trajectory
        self._observer = Observer(scales.model, noise)
        self._limiter = Limiter(task, scales.model, max(0.03, 2 * task.control_period), trust=0.6)
        self._mpc: MPC | None = None
        self._began = self._lost_at = math.nan  # s: the trajectory's time 0; when it was given up
        self._looked_at, self._promising = -math.inf, _PROMISING
        self._settling_trim, self._period = Trim(scales, settling.target), scales.period
        self._holding_trim = Trim(scales, scales.goal)
        self._check = RolloutCheck(scales, trajectory, scales.period / 2, _CHECKED_EFFORT)
        self._bodies = scales.model.bodies_for(trajectory.dt)
        self._scales, self._knots, self._resumes = scales, slice(0, None), False
        self._shift: GoalShift | None = None
        self._offset: Floats = np.zeros(
            len(task.joints)
        )  # of the goal that is held, from the plan's

    def move_goal(self, objective: Objective) -> None:
        self._shift = GoalShift.to(self._scales, objective, self._offset)
        self._holding_trim = Trim(self._scales, self._shift.target)

    @property
    def is_tracking(self) -> bool:
        return self._mpc is None

    def efforts(self, estimator: StateEstimator) -> Floats:
        self._observer.update(estimator)
        self.state = self._observer.state.copy()
        self.state[::2] = estimator.positions
        state = self._observer.ahead()
        efforts = self._efforts(estimator.time, state)
        self._observer.sent(efforts)
        return efforts

    def _efforts(self, time: float, state: Floats) -> Floats:
        if math.isnan(self._began):
            self._began = time
        if self._mpc and self._resumes and time > self._lost_at + _RESUME_FOR:
            self._settle(time, self._settling, slice(0, self._knots.stop))
        if self._mpc and self._may_join(time, state):
            self._mpc = None
            self._holding_trim.reset()
            self._promising *= _CAUTION  # until this attempt has succeeded
        if not self._mpc:
            efforts = self._tracking(time, state)
            if efforts is not None:
                return efforts
            self._recover(time)
        assert self._mpc
        efforts = self._mpc.efforts(time, state) + self._settling_trim.efforts(state)
        return self._limiter(state, efforts)

    def _recover(self, time: float) -> None:
        """A shown motion is taken up where it was lost, if the motors can simply go there."""
        scales, trajectory = self._scales, self._trajectory
        knot = trajectory.reference(time - self._began)[2]
        self._offset = 0 * self._offset
        self._shift = self._shift and replace(self._shift, origin=self._offset, began=np.inf)
        # A path may come back on itself, and must not be cut short there.
        end = knot + 1 if trajectory.entry >= 0 and not trajectory.repeats else None
        if not (0 <= trajectory.entry < knot and scales.needs_no_swing):
            self._settle(time, self._settling, slice(0, end))
            return
        target = scales.equilibrium(trajectory.states[knot, ::2], self.task.tolerance)
        begin = max(knot - round(_RESUME_WITHIN / trajectory.dt), 0) if end else 0
        self._settle(time, self._settling.retargeted(target), slice(begin, end))

    def _settle(self, time: float, problem: MPCProblem, knots: slice) -> None:
        """Until one of `knots` can be joined."""
        self._mpc, self._lost_at, self._knots = MPC(problem), time, knots
        self._settling_trim, self._resumes = (
            Trim(self._scales, problem.target),
            problem is not self._settling,
        )

    def _tracking(self, time: float, state: Floats) -> Floats | None:
        """None if the trajectory is out of reach."""
        elapsed = time - self._began
        planned, feedforward, knot = self._trajectory.reference(elapsed)
        has_arrived = elapsed > self._trajectory.arrival
        if self._shift and has_arrived:
            if self._shift.began == np.inf:
                self._shift = replace(self._shift, began=time)
            moved, loads = self._shift.at(time)
            planned, feedforward, self._offset = planned + moved, feedforward + loads, moved[::2]
            has_arrived = time > self._shift.began + self._shift.duration
        deviation = self._trajectory.deviation(state, planned)
        if not deviation @ self._trajectory.values[knot] @ deviation < _LOST:
            return None
        efforts = feedforward + self._trajectory.gains[knot] @ deviation
        if has_arrived and not self._trajectory.repeats:
            efforts += self._holding_trim.efforts(state)
        if elapsed > self._trajectory.duration + self._period:
            self._promising = _PROMISING
        compensate(self._model.bodies, state, planned, COMPENSATION, efforts)
        return self._limiter(state, efforts, (planned, feedforward))

    def _may_join(self, time: float, state: Floats) -> bool:
        if time < self._looked_at + _LOOK_EVERY:
            return False
        knot, cost = self._trajectory.nearest(state, self._knots)
        self._began, self._looked_at = time - knot * self._trajectory.dt, time
        if cost < _NEAR * 2 ** min((time - self._lost_at) / _PATIENCE, 6):
            return True
        return cost < self._promising and self._check.succeeds(self._bodies, state, knot)
