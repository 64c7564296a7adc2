"""What a mechanism's motions are chosen for: named terms, in the mechanism's own units."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.scales import PLANNED_EFFORT, Equilibrium, Scales
from mrf_policy_ros.control.planners.trajectory.ilqr_kernels import COST
from mrf_policy_ros.control.task import states_at

# What a weight of 1 in the task file stands for. These and the rest were tuned on the built-ins.
DEFAULT_WEIGHTS = {"time": 1.0, "effort": 3.0, "work": 1.0, "speed": 0.2, "smoothness": 0.3}
COMPENSATION = 0.8  # of a motor's friction; cancelling more than there is would make it chatter
_LIMIT_WEIGHT = 100.0  # at a limit
_FREE_TRAVEL, _FREE_SPEED = 0.6, 0.7  # the shares of the way to a limit that cost nothing
_LONGEST_STEP = 0.035  # s


@dataclass(frozen=True, eq=False)
class MotionCost:
    scales: Scales
    weights: Mapping[str, float]
    target: Floats | None = None  # the state to reach, if it is not the goal at rest

    @classmethod
    def of(cls, scales: Scales) -> "MotionCost":
        given = scales.task.weights
        return cls(scales, {term: w * given.get(term, 1.0) for term, w in DEFAULT_WEIGHTS.items()})

    def reaching(self, dt: float) -> Any:
        """The COST record of a motion to the goal."""
        scales, weights = self.scales, self.weights
        power = scales.efforts * scales.speeds[scales.task.driven]
        return cost_record(
            scales,
            scales.goal,
            dt,
            max_effort=np.maximum(
                PLANNED_EFFORT * scales.task.effort_limits,
                (np.abs(scales.goal.efforts) + scales.task.effort_limits) / 2,
            ),
            target=scales.goal.state if self.target is None else self.target,
            time=weights["time"],
            nearness=scales.state_weights * states_at(np.full(len(scales.speeds), 4.0), 0.25),
            state=weights["speed"] * states_at(0 * scales.speeds, scales.speeds**-2),
            effort=(weights["effort"] + 1e-3) / scales.efforts**2,
            work=weights["work"] / power,
            idle_power=0.02 * power,
            smoothness=weights["smoothness"] / (scales.efforts * scales.rate) ** 2,
        )


def cost_record(scales: Scales, equilibrium: Equilibrium, dt: float, **fields: Any) -> Any:
    """One COST record, in an array. Weights that are not given are 0, but for those on limits."""
    task = scales.task
    lower, upper, below, above = _soft_limits(scales)
    common = {
        "dt": dt,
        "substeps": math.ceil(
            dt / min(max(_LONGEST_STEP, 0.3 / scales.frequencies[1]), scales.longest_step)
        ),
        "driven": task.driven,
        "max_effort": task.effort_limits,
        "target": equilibrium.state,
        "target_effort": equilibrium.efforts,
        "wraps": states_at(task.wraps.astype(float)),
        "idle_power": np.ones(len(task.driven)),
    }
    limits = {"lower": lower, "upper": upper, "below": below, "above": above}
    record: Any = np.zeros(1, COST)
    for name, value in (common | limits | fields).items():
        record[name][(0, *map(slice, np.shape(value)))] = value
    return record


def _soft_limits(scales: Scales) -> tuple[Floats, Floats, Floats, Floats]:
    """Where the penalty on each entry of the state begins, below and above, and its weights."""
    task = scales.task
    rests = np.array([scales.start.positions, scales.goal.positions])
    rooms = np.abs(task.limits.T - [rests.min(axis=0), rests.max(axis=0)])
    margins = (1 - _FREE_TRAVEL) * np.clip(rooms, 0.01 * task.travel, task.travel / 2)
    lower = states_at(task.limits[:, 0] + margins[0], -_FREE_SPEED * task.speed_limits)
    upper = states_at(task.limits[:, 1] - margins[1], _FREE_SPEED * task.speed_limits)
    below, above = _LIMIT_WEIGHT / states_at(margins, (1 - _FREE_SPEED) * task.speed_limits) ** 2
    return lower, upper, below, above
