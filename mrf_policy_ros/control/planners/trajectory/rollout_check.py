"""Tries out a trajectory's feedback in simulation, with the effort limits that LQR ignores."""

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.integration import working_space
from mrf_policy_ros.control.model.newton_euler import Bodies
from mrf_policy_ros.control.model.scales import Scales
from mrf_policy_ros.control.planners.trajectory.cost import COMPENSATION, cost_record
from mrf_policy_ros.control.planners.trajectory.ilqr import Iterate
from mrf_policy_ros.control.planners.trajectory.ilqr_kernels import forward
from mrf_policy_ros.control.planners.trajectory.trajectory import Trajectory
from mrf_policy_ros.control.task import states_at


class RolloutCheck:
    """It goes on for `hold` s after the last knot, with a `share` of each effort limit."""

    def __init__(self, scales: Scales, trajectory: Trajectory, hold: float, share: float) -> None:
        task, dt, size = scales.task, trajectory.dt, trajectory.states.shape[1]
        self._states, rows = trajectory.unrolled(hold)
        self._trajectory, self._work = trajectory, working_space()
        self._efforts = trajectory.efforts[np.roll(rows, 1)]
        self._path = Iterate.through(self._states, self._efforts)
        self._gains = np.zeros((len(rows) - 1, len(task.driven), self._path.slopes.shape[2] + 1))
        self._gains[..., :size] = trajectory.gains[rows[:-1]]
        self._costs = cost_record(
            scales,
            scales.goal,
            dt,
            compensation=COMPENSATION,
            max_effort=share * task.effort_limits,
        )
        slack = 0.002 * task.travel
        self._lowest = states_at(task.limits[:, 0] - slack, -task.speed_limits)
        self._highest = states_at(task.limits[:, 1] + slack, task.speed_limits)
        # Friction may rock it out of the tolerance, whichever motion brought it there.
        self._leeway = np.where(np.isnan(task.goal), np.inf, 2 * task.tolerance)

    def succeeds(self, bodies: Bodies, state: Floats, knot: int = 0) -> bool:
        """Whether, joining the trajectory at `knot`, it holds the goal and passes no limit."""
        path, planned = self._path, self._states[knot:]
        states = path.states[knot:]
        states[0] = planned[0] + self._trajectory.deviation(state, planned[0])
        forward(
            *(bodies, self._costs, planned, self._efforts[knot:], self._gains[knot:], 0.0),
            *(states, path.efforts[knot:], path.slopes, path.terms, self._work),
        )
        errors = (path.states - self._states)[len(self._trajectory.states) :, ::2]
        held = (np.abs(errors) < self._leeway).all()
        return bool(held and ((states > self._lowest) & (states < self._highest)).all())
