"""Values from rollouts in a model of the plant."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.policies.search.samples import Policy, Samples, Value

# States (n, d) and actions (n, ...) -> next states (n, d), rewards (n,) and terminal flags (n,).
Step = Callable[[Floats, Floats], tuple[Floats, Floats, Bools]]


@dataclass(frozen=True)
class Rollouts:
    """A value estimator that fits a model to the samples, then runs each policy in it.

    All policies of one update start from the same states, so that luck cancels between them.
    """

    policy: Policy
    fit_model: Callable[[Samples], Step]
    draw_starts: Callable[[np.random.Generator], Floats]  # (r, d), one rollout from each
    horizon: int

    def __call__(self, samples: Samples, rng: np.random.Generator) -> Value:
        step, starts = self.fit_model(samples), self.draw_starts(rng)

        def value(weights: Floats) -> Floats:
            states = np.tile(starts, (len(weights), 1))
            running, earned = np.ones(len(states), bool), np.zeros(len(states))
            for _ in range(self.horizon):
                groups = zip(weights, np.split(states, len(weights)), strict=True)
                actions = np.concatenate([self.policy(w[None], group)[0] for w, group in groups])
                states[running], rewards, terminal = step(states[running], actions[running])
                earned[running] += rewards
                running[running] = ~terminal
                if not running.any():
                    break
            return earned.reshape(len(weights), -1).mean(axis=1) / self.horizon

        return value
