"""Integral action, for a joint that stiction or a wrong weight has stopped short of its target."""

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.scales import Equilibrium, Scales

_CLOSE = 0.25  # of the tolerance; nearer than this it leaves a joint alone, lest it hunt
_STALLED = 0.1  # the share by which a stalled joint's error differs from its recent mean
_GROWTH = 0.05  # of a motor's usual effort, in a radian of the slowest swing
_MOST = 0.4  # of that effort


class Trim:
    """It adds nothing where a passive joint is balanced: there, a push has the opposite effect."""

    def __init__(self, scales: Scales, target: Equilibrium) -> None:
        task = self._task = scales.task
        self._target, self._turn = target.positions, scales.rate * task.control_period
        acts = scales.hangs(target) & ~scales.cyclic[task.driven]
        self._step = acts * _GROWTH * scales.efforts * self._turn
        self._acts, self._most = acts.any(), _MOST * scales.efforts
        self.reset()

    def reset(self) -> None:
        self._efforts, self._mean = np.zeros((2, len(self._most)))

    def efforts(self, state: Floats) -> Floats:
        """To add to the feedback's. Call it once a control period."""
        if self._acts:
            task = self._task
            errors = (task.difference(state[::2], self._target) / task.tolerance)[task.driven]
            self._mean += self._turn / 2 * (errors - self._mean)
            sizes = np.abs(errors)
            stalled = (sizes > _CLOSE) & (np.abs(errors - self._mean) < _STALLED * sizes)
            overshot = errors * self._efforts > 0
            kept = self._efforts * (1 - self._turn * overshot)
            efforts = kept - self._step * stalled * np.sign(errors)
            self._efforts = np.minimum(np.maximum(efforts, -self._most), self._most)
        return self._efforts
