"""The learned reward of a step that does not end the episode."""

from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.control.model.learned.regression import Regression
from mrf_policy_ros.storage.archive import Archive
from mrf_policy_ros.tasks.gym.experience import Experience

_DEEPEST = 5  # ranges below the best reward seen


@dataclass(frozen=True, eq=False)
class RewardModel:
    regression: Regression  # of the action, an observation, and its distances from any goals
    goals: Ints  # the observed coordinates that stay as they are throughout each episode
    on_arrival: bool  # whether that observation is the one after the step
    best: float
    range: float  # of what a step can pay

    @classmethod
    def fit(cls, seen: Experience) -> "RewardModel":
        """Tasks pay for the state that a step leaves or the one it reaches, so both are tried."""
        usual = seen if seen.terminal.all() else seen.where(~seen.terminal)
        goals = np.flatnonzero((seen.states == seen.next_states).all(axis=0))

        def fit(on_arrival: bool, shift: float) -> Regression:
            inputs = _inputs(
                usual.next_states if on_arrival else usual.states, usual.actions, goals
            )
            periods = np.zeros(len(inputs))
            return Regression.fit(inputs.T, usual.rewards, periods, robust=False, shift=shift)

        leaving, arriving = fit(False, 0.5), fit(True, 0.5)
        on_arrival = arriving.noise < leaving.noise
        # One fit can put a peak in a gap of the data. Three with different knots will not agree.
        others = [fit(on_arrival, shift) for shift in (1 / 6, 5 / 6)]
        regression = Regression.average([arriving if on_arrival else leaving, *others])
        # Once an episode is over, every step pays 0.
        paid = np.append(usual.rewards, [0.0] if seen.terminal.any() else [])
        span = np.ptp(paid) or np.abs(seen.rewards).max() / seen.time_limit or 1.0
        best = float(usual.rewards.max())
        return cls(regression, goals, on_arrival, best, float(span))

    @property
    def depends_on_state(self) -> bool:
        return bool(self.regression.inputs_used()[1:].any())

    def mean(self, before: Floats, actions: Floats, after: Floats) -> Floats:
        """(n,) kept near what has been seen, since a polynomial runs away."""
        mean = self.regression.mean(self._columns(before, actions, after))
        return self.best + np.minimum(
            np.maximum(mean - self.best, -_DEEPEST * self.range), self.range
        )

    def error(self, before: Floats, actions: Floats, after: Floats) -> Floats:
        """(n,) the standard deviation of `mean`, at most the rewards' range."""
        variance = self.regression.epistemic_variance(self._columns(before, actions, after))
        return np.minimum(np.sqrt(variance), self.range)

    def _columns(self, before: Floats, actions: Floats, after: Floats) -> Floats:
        return _inputs(after if self.on_arrival else before, actions, self.goals)

    def to_arrays(self) -> dict[str, Floats]:
        facts = np.array([self.on_arrival, self.best, self.range], float)
        return self.regression.to_arrays("reward") | {"reward_facts": facts, "goals": self.goals}

    @classmethod
    def from_archive(cls, archive: Archive, size: int) -> "RewardModel":
        on_arrival, best, span = archive.array("reward_facts", 3).tolist()
        goals = np.arange(size)[archive.array("goals", None, dtype=int)]
        inputs = _inputs(np.zeros((1, size)), np.zeros(1), goals)
        return cls(
            Regression.from_archive(archive, "reward", len(inputs)),
            goals,
            bool(on_arrival),
            best,
            span,
        )


def _inputs(observations: Floats, actions: Floats, goals: Ints) -> Floats:
    """(inputs, n). A product of one-coordinate factors could not express |x - goal| by itself."""
    columns = observations.T
    offsets = [np.delete(columns, goals, axis=0) - columns[goal] for goal in goals]
    return np.vstack([actions.T, columns, *offsets])
