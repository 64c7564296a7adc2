"""Values from the samples alone, by least-squares temporal differences."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.policies.search.samples import Policy, Samples, Value


@dataclass(frozen=True)
class LSTD:
    """A value estimator that fits Q(s, a) = features(s, a) . w for each policy that it is asked of.

    Fitting Q rather than V lets one policy's samples speak of another's value.
    """

    policy: Policy
    features: Callable[[Floats, Floats], Floats]  # states (n, d), actions (n, ...) -> (n, k)
    discount: float = 0.95
    ridge: float = 1e-3

    def __call__(self, samples: Samples, rng: np.random.Generator) -> Value:
        """The value is Equation 2's sum over the sampled states, as a mean reward per step."""
        # An extrapolating fit can promise more than any rewards give, and a sampler would find it.
        attainable = min(samples.rewards.min(), 0), max(samples.rewards.max(), 0)

        def value(weights: Floats) -> Floats:
            per_step = (1 - self.discount) * self.state_values(samples, weights)
            return np.clip(per_step, *attainable).mean(axis=1)

        return value

    def state_values(self, samples: Samples, weights: Floats) -> Floats:
        """The discounted value (c, n) of each policy in `weights` (c, p) at each sampled state."""
        taken = self.features(samples.states, samples.actions)
        gram = taken.T @ taken + self.ridge * np.eye(taken.shape[1])
        continued = self.discount * taken.T * ~samples.terminal
        earned = taken.T @ samples.rewards
        values = []
        for actions, next_actions in zip(
            self.policy(weights, samples.states),
            self.policy(weights, samples.next_states),
            strict=True,
        ):
            following = self.features(samples.next_states, next_actions)
            solution = np.linalg.solve(gram - continued @ following, earned)
            values.append(self.features(samples.states, actions) @ solution)
        return np.array(values)
