"""Equation 3 with sum-product for its marginals, and the gradient of the expert's likelihood.

Backwards in time, with V = 0 and k = 0 after the last step:

    Q = features . theta + gamma T V
    an edge of weight w earns lambda (w [a = b] + gamma xi T T k), over next-step edges
    b = the beliefs after a fixed number of sweeps
    V = sum of b Q over actions;  k = w times the belief that an edge's ends agree

The gradient runs the same steps in reverse mode, so its cost does not grow with the features.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import sparse

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.fields import checks
from mrf_policy_ros.fields.field import Coupling
from mrf_policy_ros.fields.messages import boltzmann
from mrf_policy_ros.fields.propagation import Beliefs, Propagation
from mrf_policy_ros.policies.demonstrations import Demonstrations
from mrf_policy_ros.policies.mdp import TabularMDP
from mrf_policy_ros.policies.planning import edge_transitions
from mrf_policy_ros.policies.stage import Stage

_LEAST_PROBABILITY = 1e-300


class Parameters(NamedTuple):
    """theta (k,), lambda and xi."""

    reward_weights: Floats
    edge_weight: float = 0.0
    xi: float = 0.0


class SoftStep(NamedTuple):
    """-Q (S, A), b (S, A), V (S,), and what the gradient needs: `lookahead` is gamma T T k."""

    costs: Floats
    probabilities: Floats
    values: Floats
    beliefs: Beliefs | None
    lookahead: Floats | None


def _soft_step(
    costs: Floats, propagation: Propagation | None, sweeps: int, lookahead: Floats | None = None
) -> SoftStep:
    beliefs = propagation.run(costs, sweeps) if propagation else None
    probabilities = beliefs.marginals if beliefs else boltzmann(costs)
    return SoftStep(costs, probabilities, _values(probabilities, costs), beliefs, lookahead)


def _nats(chances: Floats, counts: Floats) -> float:
    return -float(counts @ np.log(np.maximum(chances, _LEAST_PROBABILITY)))


def _last_step(stage: Stage, sweeps: int) -> SoftStep:
    field = stage.field
    return _soft_step(
        field.unary, Propagation(field.coupling) if len(field.edges) else None, sweeps
    )


def stage_marginals(stage: Stage, sweeps: int) -> Floats:
    """(S, A) b, for a last step alone."""
    return _last_step(stage, sweeps).probabilities


def stage_loss_and_gradient(
    stage: Stage, taken: Floats, sweeps: int
) -> tuple[float, Floats, float]:
    """The same likelihood for a last step alone, whose rewards may be any function of features.

    Args:
        taken: (S, A) how often the expert took each action.

    Returns:
        -sum of log b, and its derivatives by the rewards (S, A) and by the edges' one lambda.
    """
    step = _last_step(stage, sweeps)
    states, actions = map(np.ascontiguousarray, np.nonzero(taken))
    counts = taken[states, actions].astype(float)
    d_logs, _ = _through_values(*step[:3], np.zeros(len(taken)), states, actions, counts)
    loss = _nats(step.probabilities[states, actions], counts)
    if step.beliefs is None:
        return loss, d_logs, 0.0
    d = step.beliefs.gradients(d_logs)
    return loss, -d.unary, float(d.weights.sum())


class PolicyField:
    """The distribution over policies that an MDP and a graph define, for any parameters.

    With no edges it is MaxEnt IRL. Unless `with_xi`, the term xi is left out, which is far cheaper.
    """

    def __init__(
        self, mdp: TabularMDP, edges: Ints, weights: Floats, sweeps: int, with_xi: bool = False
    ) -> None:
        self.mdp, self.edges, self.weights, self.sweeps = mdp, edges, weights, sweeps
        self.with_xi = with_xi and len(edges) > 0
        self._differ = 1 - np.eye(mdp.action_count)
        self._discounted = mdp.discount * mdp.transitions

    def without_edges(self) -> "PolicyField":
        return PolicyField(self.mdp, self.edges[:0], self.weights[:0], self.sweeps)

    def steps(self, parameters: Parameters) -> Iterator[SoftStep]:
        """Each time step, the last one first."""
        own_costs = -self.mdp.rewards(parameters.reward_weights)
        values, agreement = np.zeros(self.mdp.state_count), np.zeros(len(self.edges))
        propagation = self._potts(parameters) if len(self.edges) else None
        for _ in range(self.mdp.horizon):
            costs = own_costs - (self._discounted @ values).reshape(own_costs.shape)
            lookahead = None
            if self.with_xi:
                lookahead = (self._reach @ agreement).reshape(-1, *self._differ.shape)
                propagation = self._looking_ahead(parameters, lookahead)
            step = _soft_step(costs, propagation, self.sweeps, lookahead)
            values = step.values
            if step.beliefs and self.with_xi:
                agreement = self.weights * np.einsum("eaa->e", step.beliefs.pairs())
            yield step

    def chances(self, parameters: Parameters, shown: Demonstrations) -> Floats:
        """(N,) b at each demonstrated step."""
        backwards = np.array([step.probabilities for step in self.steps(parameters)])
        return backwards[::-1][shown.times, shown.states, shown.actions]

    def loss_and_gradient(
        self, parameters: Parameters, shown: Demonstrations
    ) -> tuple[float, Parameters]:
        """-sum of log b over the demonstrated steps, and its derivatives by the parameters."""
        mdp = self.mdp
        per_edge = 4 * mdp.action_count if self.with_xi else 0
        taped = len(self.edges) * mdp.action_count * (self.sweeps + 2 + per_edge)
        checks.within_limit("the messages of all steps", mdp.horizon * taped)
        steps = list(self.steps(parameters))[::-1]
        d_rewards = np.zeros((mdp.state_count, mdp.action_count))
        d_values = np.zeros(mdp.state_count)
        d_agreement: Floats = np.zeros(len(self.edges))
        d_pairwise, chances = np.zeros(2), np.empty(len(shown))
        once = np.ones(len(shown))
        for time, step in enumerate(steps):
            now = shown.times == time
            states, actions = shown.states[now], shown.actions[now]
            chances[now] = step.probabilities[states, actions]
            d_logs, d_q = _through_values(*step[:3], d_values, states, actions, once[now])
            if step.beliefs is None:
                d_q += d_logs
            else:
                d_costs, d_step, d_agreement = self._back(step, parameters, d_logs, d_agreement)
                d_q -= d_costs
                d_pairwise += d_step
            d_rewards += d_q
            d_values = self._backwards @ d_q.ravel()
        per_row = d_rewards if mdp.features.ndim == 3 else d_rewards.sum(axis=1)
        d_weights = np.tensordot(per_row, mdp.features, per_row.ndim)
        return _nats(chances, once), Parameters(d_weights, *d_pairwise)

    def _back(
        self, step: SoftStep, parameters: Parameters, d_logs: Floats, d_agreement: Floats
    ) -> tuple[Floats, tuple[float, float], Floats]:
        """The derivatives by a step's costs, by (lambda, xi), and by the next step's agreement."""
        assert step.beliefs is not None
        if step.lookahead is None:
            d = step.beliefs.gradients(d_logs)
            return d.unary, (float(d.weights @ self.weights), 0.0), d_agreement
        d_same = (self.weights * d_agreement)[:, None, None] * (1 - self._differ)
        d = step.beliefs.gradients(d_logs, d_same * step.beliefs.pairs())
        assert d.costs is not None
        _, strength, xi = parameters
        d_product = -np.vdot(d.costs, step.lookahead)
        d_strength = np.einsum("eab,e,ab", d.costs, self.weights, self._differ) + xi * d_product
        d_agreement = -strength * xi * (self._reach.T @ d.costs.ravel())
        return d.unary, (d_strength, strength * d_product), d_agreement

    def _potts(self, parameters: Parameters) -> Propagation:
        weights = parameters.edge_weight * self.weights
        return Propagation(Coupling(self.mdp.state_count, self.edges, weights, self._differ[None]))

    def _looking_ahead(self, parameters: Parameters, lookahead: Floats) -> Propagation:
        now = self.weights[:, None, None] * self._differ
        tables = parameters.edge_weight * (now - parameters.xi * lookahead)
        coupling = Coupling(self.mdp.state_count, self.edges, np.ones(len(tables)), tables)
        return Propagation(coupling, dense=True)

    @cached_property
    def _backwards(self) -> sparse.csr_matrix:
        return self._discounted.T.tocsr()

    @cached_property
    def _reach(self) -> sparse.csr_matrix:
        mdp, edges = self.mdp, self.edges
        return mdp.discount * edge_transitions(mdp.transitions, mdp.action_count, edges, edges)


@njit(cache=True)
def _values(probabilities: Floats, costs: Floats) -> Floats:
    """(S,) V, the mean of Q under b."""
    values = np.empty(len(costs))
    for state in range(len(costs)):
        total = 0.0
        for action in range(costs.shape[1]):
            total -= probabilities[state, action] * costs[state, action]
        values[state] = total
    return values


@njit(cache=True)
def _through_values(
    costs: Floats,
    probabilities: Floats,
    values: Floats,
    d_values: Floats,
    states: Ints,
    actions: Ints,
    counts: Floats,
) -> tuple[Floats, Floats]:
    """The derivatives of V's share and of one step's loss by unnormalised log b, and by Q."""
    d_logs, d_q = np.empty_like(costs), np.empty_like(costs)
    for state in range(len(costs)):
        for action in range(costs.shape[1]):
            share = d_values[state] * probabilities[state, action]
            d_q[state, action] = share
            d_logs[state, action] = -share * (costs[state, action] + values[state])
    for k in range(len(states)):
        for action in range(costs.shape[1]):
            error = probabilities[states[k], action] - (action == actions[k])
            d_logs[states[k], action] += counts[k] * error
    return d_logs, d_q
