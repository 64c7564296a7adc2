"""A reference governor: moves a goal that is being held, smoothly, to another equilibrium."""

from dataclasses import dataclass, replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.scales import Equilibrium, Scales
from mrf_policy_ros.control.objectives.objective import Objective
from mrf_policy_ros.control.task import states_at
from mrf_policy_ros.errors import InputError

_SWINGS = 1.3  # periods of the slowest swing, that a large excursion takes
_PEAK_SPEED = 1.875  # of a minimum-jerk move, over its mean
_SAME_BALANCE = 0.7  # rad by which a joint with no motor may turn; any further needs a swing


@dataclass(frozen=True, eq=False)
class GoalShift:
    """Its offsets are from the goal of `scales`, for which the plan was made."""

    scales: Scales
    target: Equilibrium
    origin: Floats  # (joints,) the offset from which it sets out
    began: float = np.inf  # s

    @classmethod
    def to(cls, scales: Scales, objective: Objective, origin: Floats) -> "GoalShift":
        task = replace(scales.task, objective=objective)
        wanted = np.where(np.isnan(task.goal), scales.goal.positions, task.goal)
        target = scales.equilibrium(
            wanted, np.where(np.isnan(task.goal), task.travel, task.tolerance / 10)
        )
        errors = (
            np.nan_to_num(np.abs(task.difference(target.positions, task.goal))) / task.tolerance
        )
        if errors.max() > 0.5:
            raise InputError(
                f"by the fitted model, {task.joints[errors.argmax()]} cannot be held there"
            )
        shift = cls(scales, target, origin)
        turns = np.abs(shift.offset) * task.passive * ~task.sliders
        if turns.max() > _SAME_BALANCE:
            raise InputError(
                f"{task.joints[turns.argmax()]} would have to swing there, which needs a new plan: "
                "change the task's goal"
            )
        return shift

    @property
    def offset(self) -> Floats:
        return self.scales.task.difference(self.target.positions, self.scales.goal.positions)

    @property
    def duration(self) -> float:
        scales, distances = self.scales, np.abs(self.offset - self.origin)
        by_speed = 2 * _PEAK_SPEED * (distances / scales.task.speed_limits).max()
        return float(
            max(
                _SWINGS * scales.period * np.sqrt((distances / scales.positions).max()),
                by_speed,
                1e-3,
            )
        )

    def at(self, time: float) -> tuple[Floats, Floats]:
        """What to add to the plan's state, and to its efforts."""
        scales, way = self.scales, self.offset - self.origin
        s = min(max((time - self.began) / self.duration, 0.0), 1.0)
        offset = self.origin + way * s**3 * (10 - 15 * s + 6 * s**2)
        loads = scales.model.loads(scales.goal.positions + offset)[scales.task.driven]
        return states_at(
            offset, way * 30 * (s * (1 - s)) ** 2 / self.duration
        ), loads - scales.goal.efforts
