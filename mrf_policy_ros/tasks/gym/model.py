"""All that is learned of a task: how it moves, what it pays, and where it ends."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.learned.coverage import Coverage
from mrf_policy_ros.control.model.learned.fit import fit_discrete
from mrf_policy_ros.control.model.learned.model import LearnedDynamics
from mrf_policy_ros.control.model.prediction import Prediction
from mrf_policy_ros.policies.grid import StateGrid
from mrf_policy_ros.storage.archive import Archive
from mrf_policy_ros.tasks.gym.coordinates import Coordinates
from mrf_policy_ros.tasks.gym.experience import Experience
from mrf_policy_ros.tasks.gym.rewards import RewardModel
from mrf_policy_ros.tasks.gym.termination import TerminationModel

_LANDMARKS = 128


@dataclass(frozen=True, eq=False)
class TaskModel:
    coordinates: Coordinates
    dynamics: LearnedDynamics
    rewards: RewardModel
    termination: TerminationModel
    visited: Coverage

    @classmethod
    def fit(cls, seen: Experience, declared: Floats) -> "TaskModel":
        """`declared` (2, d) is the observation space's box."""
        coordinates = Coordinates.of(seen.states, seen.next_states, declared)
        before, after = coordinates.states(seen.states), coordinates.states(seen.next_states)
        limits = coordinates.limits(coordinates.box)
        bounds = np.where(coordinates.wraps, [[-np.inf], [np.inf]], limits)
        steps = replace(seen, states=before, next_states=after)
        rewards, last = RewardModel.fit(seen), seen.where(seen.terminal)
        bonuses = last.rewards - rewards.mean(last.states, last.actions, last.next_states)
        survived = np.concatenate([seen.states, seen.next_states[~seen.terminal]])
        good = seen.ended_well()[seen.terminal]
        return cls(
            coordinates,
            fit_discrete(steps, coordinates.periods, bounds),
            rewards,
            TerminationModel.fit(survived, last.next_states, bonuses, good),
            Coverage.of(np.concatenate([before[:1], after]), coordinates.periods, _LANDMARKS),
        )

    def to_arrays(self) -> dict[str, Floats]:
        parts = self.coordinates, self.dynamics, self.rewards, self.termination
        arrays = {name: array for part in parts for name, array in part.to_arrays().items()}
        return arrays | self.visited.to_arrays("visited")

    @classmethod
    def from_archive(cls, archive: Archive) -> "TaskModel":
        coordinates = Coordinates.from_archive(archive)
        states, observed = len(coordinates.sources), coordinates.box.shape[1]
        return cls(
            coordinates,
            LearnedDynamics.from_archive(archive, states),
            RewardModel.from_archive(archive, observed),
            TerminationModel.from_archive(archive, observed),
            Coverage.from_archive(archive, "visited", states),
        )

    def describe(self) -> list[str]:
        names = [
            f"the angle of [{first}] and [{second}]" if second >= 0 else f"[{first}]"
            for first, second in self.coordinates.sources
        ]
        reward = f"reward: {self.rewards.regression.describe()}"
        return [*self.dynamics.describe(names), reward, f"ends: {self.termination.describe()}"]


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldAction(Prediction):
    """What follows from holding n actions for a few steps. Each is (n,); sums are discounted."""

    survival: Floats  # the chance that the episode goes on
    steps: Floats  # the sum of 1 over the steps taken
    rewards: Floats  # the sum of the rewards, each taken as no more than the best seen
    surplus: Floats  # what the model expects beyond that
    bonuses: Floats  # what ending adds
    terminal_novelty: Floats  # how unlike the known ways to end that is, from 0 to 1
    reward_error: Floats  # the standard deviation of one step's expected reward
    novelty: Floats  # how far beyond the visited states it leads, in their half-widths


class HeldActionDynamics:
    """Holds each action for `dt` steps. It stays near the grid, as a polynomial may run away."""

    def __init__(self, model: TaskModel, grid: StateGrid, discount: float) -> None:
        self.model, self._discount = model, discount  # for each of the task's steps
        ends = np.array([(axis[0], axis[-1]) for axis in grid.axes]).T
        margin = np.array([[-1], [1]]) * (ends[1] - ends[0])
        self._starts, self._box = ends + margin / 4, ends + 2 * margin

    def step(self, state: Floats, action: Floats, dt: Any) -> HeldAction:
        model, states = self.model, np.clip(state, *self._starts)
        survival, sums = np.ones(len(states)), np.zeros((5, len(states)))
        first = model.dynamics.step(states, action, 1)
        after = model.coordinates.observations(states)
        for step in range(round(dt)):
            states = model.dynamics.next_states(states, action) if step else first.states
            states = np.minimum(np.maximum(states, self._box[0]), self._box[1])
            before, after = after, model.coordinates.observations(states)
            chance, bonus, distance = model.termination.predict(after)
            reward = model.rewards.mean(before, action, after)
            usual, unlike = np.minimum(reward, model.rewards.best), distance / (1 + distance)
            parts = np.ones(len(states)), usual, reward - usual, chance * bonus, chance * unlike
            sums += survival * self._discount**step * np.array(parts)
            survival *= 1 - chance
        names = "steps", "rewards", "surplus", "bonuses", "terminal_novelty"
        return HeldAction(
            states,
            first.uncertainty,
            survival=survival,
            reward_error=model.rewards.error(before, action, after),
            novelty=model.visited.distance(states.T),
            **dict(zip(names, sums, strict=True)),
        )
