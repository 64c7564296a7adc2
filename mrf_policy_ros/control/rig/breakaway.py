"""Adaptive compensation of the friction and dead band that a model does not know."""

import math

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.control.model.scales import Scales

_MOVED = 0.003  # of a joint's travel
_STUCK_AFTER = 0.15  # s without that, beyond the delay
_SEED = 0.03  # of a motor's usual effort, from which the compensation doubles


class Breakaway:
    """An effort in the feedback's direction, which grows for as long as a joint is stuck.

    It doubles in `doubling` s. What it overcame may be left behind, so it falls by e over `wear`
    times the joint's travel.
    """

    def __init__(self, scales: Scales, doubling: float, wear: float) -> None:
        task = self._task = scales.task
        self._seed, self._wear = _SEED * scales.efforts * ~task.exact, wear
        self._growth = math.log(2) * task.control_period / doubling
        self._patience = _STUCK_AFTER + scales.model.delay
        self._forgetting = math.exp(-2 * task.control_period / scales.period)
        self._anchors, self._moved_at = np.full((2, len(task.driven)), np.nan)
        self._sizes, self._usual = np.zeros((2, len(task.driven)))

    def efforts(
        self, time: float, positions: Floats, feedback: Floats, is_wanted: Bools | bool
    ) -> Floats:
        """Call it once a control period. Where motion is not wanted, it dies away."""
        own = (positions / self._task.travel)[self._task.driven]
        steps = np.nan_to_num(np.abs(own - self._anchors), nan=_MOVED)
        moved = steps >= _MOVED
        self._anchors[moved], self._moved_at[moved] = own[moved], time
        stuck = time > self._moved_at + self._patience
        grown = (self._sizes + stuck * self._growth * (self._sizes + self._seed)) * np.exp(
            -(moved * steps) / self._wear
        )
        sizes = np.where(is_wanted, grown, self._sizes * math.exp(-2 * self._growth))
        self._sizes = np.minimum(sizes, self._task.effort_limits)
        self._usual = np.maximum(np.abs(feedback), self._usual * self._forgetting)
        return self._sizes * np.clip(5 * feedback / (self._usual + 1e-300), -1, 1)
