"""`dynamics:=learned`: the default learner's planner, on a model that is given no equations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.tasks.cartpole.episode import Episode, transitions_of
from mrf_policy_ros.tasks.cartpole.explorer import Explorer
from mrf_policy_ros.tasks.cartpole.learned_model import PERIODS, LearnedModel
from mrf_policy_ros.tasks.cartpole.planner import Resolution, plan
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.settings import PlannerSettings, Task
from mrf_policy_ros.tasks.dynamics import Transitions
from mrf_policy_ros.tasks.learned.regression import Regression

MIN_TRANSITIONS = 20

_NODES = 4  # points along a step at which the rates are averaged


@dataclass(frozen=True)
class LearnedLearner:
    settings: PlannerSettings = PlannerSettings()

    def update(
        self, previous: CartPolePolicy, episodes: Sequence[Episode], rng: np.random.Generator
    ) -> CartPolePolicy:
        task = episodes[-1].task
        steps, durations = transitions_of(episodes)
        if len(steps) < MIN_TRANSITIONS:
            return Explorer.of(task)
        return plan(fit_rates(steps, durations, task), task, self.settings, Resolution())

    def warm_up(self) -> None:
        states = np.random.default_rng(0).normal(size=(2, MIN_TRANSITIONS, 4))
        steps = Transitions(states[0], states[0, :, 0], states[1, :, 0], states[1])
        model = fit_rates(steps, np.ones(len(steps)), Task())
        coarse = Resolution(knots=(2, 2, 2, 2), sweeps=2)
        plan(model, Task(), self.settings, coarse).act(np.zeros(4))


def fit_rates(steps: Transitions, durations: Floats, task: Task) -> LearnedModel:
    shares = (np.arange(_NODES) + 0.5) / _NODES
    change = steps.next_states - steps.states
    rates = change / durations[:, None]
    path = steps.states[:, None] + shares[:, None] * change[:, None]
    constant = np.c_[steps.actions, rates][:, None].repeat(_NODES, axis=1)
    points = np.concatenate([path, constant], axis=2)
    fits = [Regression.fit(points[..., : 5 + i], rates[:, i], PERIODS[: 5 + i]) for i in range(4)]
    return LearnedModel(fits, 0.0, max(task.control_period, 0.1), task.max_force)
