"""The Bellman error of policies whose values a kernel approximates, and its dual variables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.policies.search.kernel import Kernel, KernelGraph
from mrf_policy_ros.policies.search.samples import Policy, Samples

GRADIENT_STEPS = 20
SMOOTHING = 0.3  # of |residual| near zero, as a share of the mean reward


@dataclass(frozen=True)
class Backup:
    """One Bellman backup of c policies at n sampled states. Matrices are block diagonal."""

    here: sparse.csr_matrix  # K_pi between the states
    ahead: sparse.csr_matrix  # K_pi from the next states to the states
    matches: sparse.csr_matrix  # how much each sample resembles what the policy would do
    discounts: Floats  # (c, n) zero after a terminal sample
    rewards: Floats  # (c, n) as sampled

    @cached_property
    def _mass(self) -> Floats:
        return _times(self.matches, np.ones(self.rewards.shape))

    def expected(self, outcomes: Floats) -> Floats:
        """T_pi times `outcomes` (c, n). A state that no sample matches keeps its own outcome."""
        mass = self._mass
        return np.divide(_times(self.matches, outcomes), mass, out=outcomes.copy(), where=mass > 0)

    def residuals(self, value_weights: Floats) -> Floats:
        """K_pi w - T_pi (R + gamma K_pi w), (c, n)."""
        w = np.broadcast_to(value_weights, self.rewards.shape)
        returns = self.rewards + self.discounts * _times(self.ahead, w)
        return _times(self.here, w) - self.expected(returns)

    def gradient(self, slopes: Floats) -> Floats:
        """The gradient in w of sum(slopes * residuals), (n,)."""
        mass = self._mass
        shares = np.divide(slopes, mass, out=np.zeros_like(slopes), where=mass > 0)
        returns = _times(self.matches.T, shares) + slopes * (mass == 0)
        gradients = _times(self.here.T, slopes) - _times(self.ahead.T, self.discounts * returns)
        return gradients.sum(axis=0)

    def errors(self, value_weights: Floats) -> Floats:
        """|residuals|_1 / |T_pi R|_1, (c,): 0 if the kernel spans the value, 1 at w = 0."""
        scale = np.abs(self.expected(self.rewards)).sum(axis=1)
        return np.abs(self.residuals(value_weights)).sum(axis=1) / np.maximum(scale, 1e-12)


class BellmanOperator:
    """Builds the backup of any policies from one set of samples."""

    def __init__(self, policy: Policy, kernel: Kernel, samples: Samples, discount: float) -> None:
        self._policy, self._samples = policy, samples
        self._here = KernelGraph(kernel, samples.states, samples.states)
        self._ahead = KernelGraph(kernel, samples.next_states, samples.states)
        self._discounts = discount * ~samples.terminal

    def __call__(self, weights: Floats) -> Backup:
        samples = self._samples
        actions = self._policy(weights, samples.states)
        shape = (len(weights), len(samples))
        return Backup(
            here=self._here.gram(actions, actions),
            ahead=self._ahead.gram(self._policy(weights, samples.next_states), actions),
            matches=self._here.gram(actions, np.broadcast_to(samples.actions, actions.shape)),
            discounts=np.broadcast_to(self._discounts, shape),
            rewards=np.broadcast_to(samples.rewards, shape),
        )


def fit_value_weights(backup: Backup, steps: int = GRADIENT_STEPS) -> Floats:
    """The w (n,) that lowers the policies' summed Bellman error, by gradient steps from zero."""
    unit = _reward_unit(backup)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        residuals = backup.residuals(unit * scaled) / unit
        sizes = np.hypot(residuals, SMOOTHING)
        return sizes.sum(), backup.gradient(residuals / sizes)

    start = np.zeros(backup.rewards.shape[1])
    return unit * minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": steps}).x


def descend_dual(
    multipliers: Floats, backup: Backup, value_weights: Floats, threshold: float, rate: float
) -> Floats:
    """One proximal gradient step on lambda (n,). The dual's term eps |lambda|_1 shrinks it."""
    gradient = backup.residuals(value_weights).mean(axis=0) / _reward_unit(backup)
    moved = multipliers - rate * gradient
    return np.sign(moved) * np.maximum(np.abs(moved) - rate * threshold, 0)


def _reward_unit(backup: Backup) -> float:
    return float(np.abs(backup.rewards).mean()) or 1.0


def _times(blocks: sparse.spmatrix, vectors: Floats) -> Floats:
    return (blocks @ vectors.ravel()).reshape(vectors.shape)
