"""The learned reward of a step that does not end the episode."""

from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.policies.archive import Archive
from mrf_policy_ros.tasks.gym.episode import Experience
from mrf_policy_ros.tasks.learned.regression import Regression

_DEEPEST = 5  # ranges below the best reward seen


@dataclass(frozen=True, eq=False)
class Rewards:
    regression: Regression  # of an observation and the action
    on_arrival: bool  # whether that observation is the one after the step
    best: float
    range: float  # of what a step can pay

    @classmethod
    def fit(cls, seen: Experience) -> "Rewards":
        """Tasks pay for the state that a step leaves or the one it reaches, so both are tried."""
        usual = seen if seen.ended.all() else seen.where(~seen.ended)
        leaving, arriving = _fit(usual, False, 0.5), _fit(usual, True, 0.5)
        on_arrival = arriving.noise < leaving.noise
        # One fit can put a peak in a gap of the data. Three with different knots will not agree.
        others = [_fit(usual, on_arrival, shift) for shift in (1 / 6, 5 / 6)]
        regression = Regression.average([arriving if on_arrival else leaving, *others])
        # Once an episode is over, every step pays 0.
        paid = np.append(usual.rewards, [0.0] if seen.ended.any() else [])
        span = np.ptp(paid) or np.abs(seen.rewards).max() / seen.time_limit or 1.0
        best = float(usual.rewards.max())
        return cls(regression, on_arrival, best, float(span))

    @property
    def depends_on_state(self) -> bool:
        return bool(self.regression.inputs_used()[:-1].any())

    def mean(self, before: Floats, actions: Floats, after: Floats) -> Floats:
        """(n,) kept near what has been seen, since a polynomial runs away."""
        mean = self.regression.mean(self._columns(before, actions, after))
        return self.best + np.minimum(
            np.maximum(mean - self.best, -_DEEPEST * self.range), self.range
        )

    def error(self, before: Floats, actions: Floats, after: Floats) -> Floats:
        """(n,) the standard deviation of `mean`, at most the rewards' range."""
        variance = self.regression.ignorance(self._columns(before, actions, after))
        return np.minimum(np.sqrt(variance), self.range)

    def _columns(self, before: Floats, actions: Floats, after: Floats) -> Floats:
        return np.vstack([(after if self.on_arrival else before).T, actions])

    def to_arrays(self) -> dict[str, Floats]:
        facts = np.array([self.on_arrival, self.best, self.range], float)
        return self.regression.to_arrays("reward") | {"reward_facts": facts}

    @classmethod
    def from_archive(cls, archive: Archive, size: int) -> "Rewards":
        on_arrival, best, span = archive.array("reward_facts", 3).tolist()
        regression = Regression.from_archive(archive, "reward", size + 1)
        return cls(regression, bool(on_arrival), best, span)


def _fit(seen: Experience, on_arrival: bool, shift: float) -> Regression:
    points = np.c_[seen.after if on_arrival else seen.before, seen.actions]
    periods = np.zeros(points.shape[1])
    return Regression.fit(points, seen.rewards, periods, robust=False, shift=shift)
