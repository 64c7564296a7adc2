"""All that is learned of a task: how it moves, what it pays, and where it ends."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.policies.archive import Archive
from mrf_policy_ros.tasks.dynamics import Transitions
from mrf_policy_ros.tasks.gym.chart import Chart
from mrf_policy_ros.tasks.gym.endings import Endings
from mrf_policy_ros.tasks.gym.episode import Experience
from mrf_policy_ros.tasks.gym.rewards import Rewards
from mrf_policy_ros.tasks.learned.coverage import Coverage
from mrf_policy_ros.tasks.learned.dynamics import LearnedDynamics

_LANDMARKS = 128


class Forecast(NamedTuple):
    """What follows from holding n actions for a few steps. Sums are discounted."""

    states: Floats  # (n, s)
    survival: Floats  # (n,) the chance that the episode goes on
    steps: Floats  # (n,) the sum of 1 over the steps taken
    rewards: Floats  # (n,) the sum of the rewards, each taken as no more than the best seen
    surplus: Floats  # (n,) what the model expects beyond that
    bonuses: Floats  # (n,) what an ending adds
    strangeness: Floats  # (n,) how unlike the known endings that one is, from 0 to 1
    doubt: Floats  # (n,) about the dynamics, from 0 to 1
    reward_error: Floats  # (n,) the standard deviation of one step's expected reward
    novelty: Floats  # (n,) how far beyond the visited states it leads, in their half-widths


@dataclass(frozen=True, eq=False)
class TaskModel:
    chart: Chart
    dynamics: LearnedDynamics
    rewards: Rewards
    endings: Endings
    visited: Coverage

    @classmethod
    def fit(cls, seen: Experience, declared: Floats) -> "TaskModel":
        """`declared` (2, d) is the observation space's box."""
        chart = Chart.of(seen.before, seen.after, declared)
        before, after = chart.states(seen.before), chart.states(seen.after)
        stops = np.where(chart.wraps, [[-np.inf], [np.inf]], chart.limits(chart.box))
        steps = Transitions(before, seen.actions, seen.actions, after)
        rewards, last = Rewards.fit(seen), seen.where(seen.ended)
        bonuses = last.rewards - rewards.mean(last.before, last.actions, last.after)
        survived = np.concatenate([seen.before, seen.after[~seen.ended]])
        return cls(
            chart,
            LearnedDynamics.fit(steps, chart.periods, stops),
            rewards,
            Endings.fit(survived, last.after, bonuses, seen.ended_well()[seen.ended]),
            Coverage.of(np.concatenate([before[:1], after]), chart.periods, _LANDMARKS),
        )

    def forecast(
        self, states: Floats, actions: Floats, stride: int, discount: float, box: Floats
    ) -> Forecast:
        """Holds `actions` (n,) for `stride` steps from `states` (n, s), staying in `box` (2, s)."""
        survival, sums = np.ones(len(states)), np.zeros((5, len(states)))
        first, after = self.dynamics.predict(states, actions), self.chart.observations(states)
        for step in range(stride):
            states = self.dynamics.mean(states, actions) if step else first.states
            states = np.minimum(np.maximum(states, box[0]), box[1])
            before, after = after, self.chart.observations(states)
            chance, bonus, distance = self.endings.outlook(after)
            reward = self.rewards.mean(before, actions, after)
            usual, strange = np.minimum(reward, self.rewards.best), distance / (1 + distance)
            parts = np.ones(len(states)), usual, reward - usual, chance * bonus, chance * strange
            sums += survival * discount**step * np.array(parts)
            survival *= 1 - chance
        error, novelty = self.rewards.error(before, actions, after), self.visited.distance(states.T)
        return Forecast._make([states, survival, *sums, first.doubt, error, novelty])

    def to_arrays(self) -> dict[str, Floats]:
        parts = self.chart, self.dynamics, self.rewards, self.endings
        arrays = {name: array for part in parts for name, array in part.to_arrays().items()}
        return arrays | self.visited.to_arrays("visited")

    @classmethod
    def from_archive(cls, archive: Archive) -> "TaskModel":
        chart = Chart.from_archive(archive)
        states, observed = len(chart.sources), chart.box.shape[1]
        return cls(
            chart,
            LearnedDynamics.from_archive(archive, states),
            Rewards.from_archive(archive, observed),
            Endings.from_archive(archive, observed),
            Coverage.from_archive(archive, "visited", states),
        )

    def describe(self) -> list[str]:
        lines = []
        for (first, second), change in zip(self.chart.sources, self.dynamics.changes, strict=True):
            name = f"the angle of [{first}] and [{second}]" if second >= 0 else f"[{first}]"
            lines.append(f"change of {name}: {change.describe()}")
        walls = [
            f"[{axis:.0f}] {'>' if side > 0 else '<'} {threshold:.4g}" + " (perhaps)" * (chance < 1)
            for axis, side, threshold, chance in self.endings.walls.tolist()
        ]
        spots = [f"{self.endings.spots.sum()} spots"] if self.endings.spots.any() else []
        endings = ", ".join(walls + spots) or "none seen"
        return [*lines, f"reward: {self.rewards.regression.describe()}", f"endings: {endings}"]
