"""`dynamics:=learned`: the default learner's planner, on a model that is given no equations."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mrf_policy_ros.tasks.cartpole.episode import Episode, transitions_of
from mrf_policy_ros.tasks.cartpole.explorer import Explorer
from mrf_policy_ros.tasks.cartpole.learned_fit import fit_model
from mrf_policy_ros.tasks.cartpole.planner import Resolution, plan
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.settings import PlannerSettings, Task
from mrf_policy_ros.tasks.dynamics import Transitions

MIN_TRANSITIONS = 20

_BOLD, _WARY = 0.01, 0.04
_USUAL_SWING = 4.7  # rad/s, at a tempo of 1
_DITHER = 0.15  # of the force limit


@dataclass(frozen=True)
class LearnedLearner:
    settings: PlannerSettings = field(default_factory=PlannerSettings)

    def update(
        self, previous: CartPolePolicy, episodes: Sequence[Episode], rng: np.random.Generator
    ) -> CartPolePolicy:
        task = episodes[-1].task
        steps, durations = transitions_of(episodes)
        if len(steps) < MIN_TRANSITIONS:
            return Explorer.of(task)
        # Until the pole has been up, there is little to lose and much to learn from the unknown.
        success = min(max(episode.outcome().reward_per_step for episode in episodes) / 0.5, 1)
        model = fit_model(steps, durations, task)
        drives = model.drives(task.track_half_length)
        tempo = min(max(model.swing_frequency() / _USUAL_SWING, 0.5), 2.5)
        resolution = Resolution.suiting(task, tempo, drives.max(), drives.mean())
        wariness = _BOLD + (_WARY - _BOLD) * success
        model = replace(model, step=resolution.step(task), wariness=wariness)
        policy = plan(model, task, self.settings, resolution)
        return replace(policy, exploration=_DITHER * (1 - success) * task.max_force)

    def warm_up(self) -> None:
        states = np.random.default_rng(0).normal(size=(2, MIN_TRANSITIONS, 4))
        steps = Transitions(states[0], states[0, :, 0], states[1, :, 0], states[1])
        model = fit_model(steps, np.ones(len(steps)), Task())
        coarse = Resolution(knots=(2, 2, 2, 2), sweeps=2)
        plan(model, Task(), self.settings, coarse).act(np.zeros(4))
