"""Finite MDPs with sparse transitions, and plans for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.fields import checks, expansion_labels
from mrf_policy_ros.fields.graphs import distinct
from mrf_policy_ros.policies.planning import Labelling, plan_backwards
from mrf_policy_ros.policies.stage import Stage, as_csr, checked_transitions


@dataclass(frozen=True, eq=False)
class Plan:
    """What to do at each step in each state.

    Attributes:
        actions: (horizon, S).
        values: (horizon, S) the return that the planner expects from there on.
        probabilities: (horizon, S, A) the belief in each action, for a plan made by marginals.
    """

    actions: Ints
    values: Floats
    probabilities: Floats | None = None


class TabularMDP:
    """S states and A actions, over a finite horizon. Rewards are linear in the features.

    Args:
        transitions: a sparse or dense (S, S) matrix for each action, whose rows sum to 1.
        features: (S, k), or (S, A, k) where the reward also depends on the action.
        horizon: the number of steps.
        discount: from 0 to 1. At 0, choosing actions is classification.
    """

    def __init__(
        self, transitions: Sequence[Any], features: Any, horizon: int, discount: float = 1.0
    ) -> None:
        self.horizon = checks.whole("horizon", horizon, 1)
        self.discount = checks.number("discount", discount, 0, 1)
        self.transitions = _interleaved(transitions)
        """Sparse (S * A, S), with state s and action a in row s * A + a."""
        self.state_count, self.action_count = self.transitions.shape[1], len(transitions)
        checks.within_limit("a plan", self.horizon * self.transitions.shape[0])
        features = features.toarray() if sparse.issparse(features) else features
        self.features = self._per_state_or_action("features", features, "features")

    @classmethod
    def from_experience(
        cls,
        experience: ArrayLike,
        features: Any,
        action_count: int,
        horizon: int,
        discount: float = 1.0,
        prior: Any = 1.0,
    ) -> "TabularMDP":
        """The MDP whose transitions are the posterior mean under a Dirichlet prior.

        Args:
            experience: (N, 3) rows of state, action and next state.
            prior: the pseudo-counts of every action, as a sparse or dense (S, S) matrix. One
                number is spread evenly over the state itself and those seen to follow it under
                any action, which keeps the result sparse.
        """
        count = features.shape[0] if sparse.issparse(features) else len(features)
        state, action, following = checks.shaped("experience", experience, ("steps", 3)).T
        state = checks.indices("the states of experience", state, ("steps",), count)
        following = checks.indices("the next states of experience", following, ("steps",), count)
        action_count = checks.whole("action_count", action_count, 1)
        action = checks.indices("the actions of experience", action, ("steps",), action_count)
        seen = [
            sparse.csr_matrix((1.0 * (action == a), (state, following)), (count, count))
            for a in range(action_count)
        ]
        pseudo_counts = _pseudo_counts(prior, sum(seen))
        posterior = [_normalised(counts + pseudo_counts) for counts in seen]
        return cls(posterior, features, horizon, discount)

    def rewards(self, reward_weights: ArrayLike) -> Floats:
        """(S, A) the features, weighted by `reward_weights` (k,)."""
        weights = checks.finite("reward_weights", reward_weights, self.features.shape[-1:])
        return self._per_action(self.features @ weights)

    def plan(
        self,
        rewards: ArrayLike,
        edges: ArrayLike | None = None,
        weights: ArrayLike = 1.0,
        *,
        xi: float = 0.0,
        labelling: Labelling = expansion_labels,
    ) -> Plan:
        """Algorithm 2 for `rewards` (S,) or (S, A). Without `edges`, it is the optimal plan.

        The ends of an edge earn its weight, lambda, for choosing the same action.
        """
        rewards = self._per_action(self._per_state_or_action("rewards", rewards))
        stages = [Stage(rewards, self.transitions, *self.graph(edges, weights))] * self.horizon
        steps = plan_backwards(stages, self.discount, xi=xi, labelling=labelling)
        actions, values = zip(*((step.labels, step.values) for step in steps), strict=True)
        return Plan(np.array(actions[::-1]), np.array(values[::-1]))

    def evaluate(self, policy: ArrayLike, rewards: ArrayLike) -> Floats:
        """(S,) the expected return of actions (horizon, S), or probabilities (horizon, S, A)."""
        rewards = self._per_action(self._per_state_or_action("rewards", rewards))
        shape = self.horizon, self.state_count
        if np.ndim(policy) == 3:
            chances = checks.finite("policy", policy, (*shape, self.action_count))
            checks.require("policy", chances, chances >= 0, "at least 0")
            sums = chances.sum(axis=2)
            checks.require("the sum of policy", sums, abs(sums - 1) < 1e-5, "1")
        else:
            actions = checks.indices("policy", policy, shape, self.action_count)
            chances = actions[..., None] == np.arange(self.action_count)
        values = np.zeros(self.state_count)
        for chance in chances[::-1]:
            q = rewards + self.discount * (self.transitions @ values).reshape(rewards.shape)
            values = (chance * q).sum(axis=1)
        return values

    def rollout(
        self, actions: ArrayLike, start: int, rng: np.random.Generator
    ) -> tuple[Ints, Ints]:
        """The states and actions (horizon,) of one episode under `actions` (horizon, S)."""
        shape = self.horizon, self.state_count
        actions = checks.indices("actions", actions, shape, self.action_count)
        states = checks.indices("start", [start], (1,), self.state_count).tolist()
        for now in actions[:-1]:
            row = self.transitions[states[-1] * self.action_count + now[states[-1]]]
            states.append(rng.choice(row.indices, p=row.data / row.data.sum()))
        return np.array(states), actions[np.arange(self.horizon), states]

    def graph(self, edges: ArrayLike | None, weights: ArrayLike = 1.0) -> tuple[Ints, Floats]:
        """Checked edges among the states, without loops. A repeated pair keeps its top weight."""
        edges = () if edges is None else edges
        edges = checks.indices("edges", edges, ("edges", 2), self.state_count)
        return distinct(edges, checks.edge_weights(weights, len(edges)))

    def _per_state_or_action(self, name: str, values: ArrayLike, *tail: str) -> Floats:
        array = checks.real(name, values)
        actions = (self.action_count,) if array.ndim > 1 + len(tail) else ()
        return checks.finite(name, array, (self.state_count, *actions, *tail))

    def _per_action(self, rewards: Floats) -> Floats:
        return rewards if rewards.ndim == 2 else np.repeat(rewards[:, None], self.action_count, 1)


def _interleaved(transitions: Sequence[Any]) -> sparse.csr_matrix:
    if sparse.issparse(transitions) or not len(transitions):
        raise InputError("transitions must be a list with an (S, S) matrix for each action")
    matrices = [as_csr(f"transitions[{a}]", matrix) for a, matrix in enumerate(transitions)]
    count = max(matrices[0].shape[0], 1)
    for action, matrix in enumerate(matrices):
        if matrix.shape != (count, count):
            raise InputError(
                f"transitions[{action}] has shape {matrix.shape}, but must have shape "
                f"({count}, {count}): one square matrix for each action"
            )
    rows = np.arange(len(matrices) * count).reshape(-1, count).T.ravel()
    stacked = sparse.vstack(matrices, "csr", np.float64)[rows]
    return checked_transitions(stacked, count, len(matrices), complete=True)


def _pseudo_counts(prior: Any, seen: sparse.csr_matrix) -> sparse.csr_matrix:
    if np.isscalar(prior):
        support = (seen + sparse.identity(seen.shape[0])).sign()
        return checks.number("prior", prior, 0) * _normalised(support)
    matrix = as_csr("prior", prior)
    if matrix.shape != seen.shape or not (np.isfinite(matrix.data) & (matrix.data >= 0)).all():
        raise InputError(f"prior must be one number, or {seen.shape} finite counts of at least 0")
    return matrix


def _normalised(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    totals = counts @ np.ones(counts.shape[1])
    for state in np.flatnonzero(totals == 0):
        raise InputError(f"state {state} has an action with no experience and no prior count")
    return sparse.diags(1 / totals) @ counts
