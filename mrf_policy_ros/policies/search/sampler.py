"""Metropolis-Hastings over continuous parameters, for many chains at once."""

from collections.abc import Callable

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.policies.search.prior import FieldPrior

STEP_SIZES = (0.1, 0.3, 0.7)


def metropolis_hastings(
    chains: Floats,
    prior: FieldPrior,
    score: Callable[[Floats], Floats],
    temperature: float,
    steps: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Moves `chains` (c, p) towards the density prior(weights) exp(score(weights) / temperature).

    Returns the new chains and their scores (c,). A score of NaN or -inf forbids a policy.
    """

    def scores_of(whitened: Floats) -> Floats:
        found = score(prior.weights(whitened))
        return np.where(np.isnan(found), -np.inf, found)

    current = prior.whiten(chains)
    scores = scores_of(current)
    for _ in range(steps):
        proposed = _propose(current, rng)
        proposed_scores = scores_of(proposed)
        # The usual test, u < exp(gain / temperature), in a form that cannot overflow.
        accepted = proposed_scores >= scores - temperature * rng.exponential(size=len(scores))
        current = np.where(accepted[:, None], proposed, current)
        scores = np.where(accepted, proposed_scores, scores)
    return prior.weights(current), scores


def _propose(whitened: Floats, rng: np.random.Generator) -> Floats:
    """A preconditioned Crank-Nicolson move of about half the coordinates.

    It is reversible under the prior, which therefore cancels from the acceptance ratio.
    """
    step = rng.choice(STEP_SIZES, (len(whitened), 1)) * (rng.random(whitened.shape) < 0.5)
    return np.sqrt(1 - step**2) * whitened + step * rng.standard_normal(whitened.shape)
