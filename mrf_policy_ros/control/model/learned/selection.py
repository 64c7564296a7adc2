"""Chooses the few terms that explain the data, by a greedy search for the most probable set.

A set of terms scores -n/2 log(squared error), less (log n)/2 and the library's cost for each term:
Schwarz's approximation of the log evidence, plus a log prior that favours plain terms. The search
grows products a factor at a time, then drops whatever later terms have made needless.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.learned.library import SMOOTH, Library, Term
from mrf_policy_ros.control.model.learned.terms import MAX_FACTORS, design

MAX_TERMS = 24
NOISE_FLOOR = 1e-3  # of the targets' spread: no planner needs a closer fit

_RIDGE = 1e-3  # noise floors: the prior's precision on a term of unit norm
_INDEPENDENT_SAMPLES = 100  # consecutive steps repeat each other, so plainness counts for more


@dataclass(frozen=True, eq=False)
class DesignSamples:
    """Targets of unit spread, each explained by the mean of the terms over q points."""

    library: Library
    factors: Floats  # (f, n, q) each factor's values
    targets: Floats  # (n,)
    root_weights: Floats  # (n,) square roots of the samples' weights

    @classmethod
    def at(cls, library: Library, points: Floats, targets: Floats) -> "DesignSamples":
        """`points` is (n, q, d)."""
        values = design(library.factors[:, None], points.reshape(-1, points.shape[2]).T)
        shape = (len(values), *points.shape[:2])
        return cls(library, values.reshape(shape), targets, np.ones(len(targets)))

    def product(self, term: Term) -> Floats:
        """(n, q) the term's values, weighted so that their sum over q is the term's column."""
        return (
            self.factors[list(term)].prod(axis=0)
            * self.root_weights[:, None]
            / self.factors.shape[2]
        )

    def columns(self, chosen: Sequence[Term]) -> Floats:
        """(k, n) the weighted design."""
        return np.array([self.product(term).sum(axis=1) for term in chosen])

    def solve(self, chosen: Sequence[Term]) -> tuple[Floats, Floats, Floats]:
        """The weights (k,), their covariance for unit noise (k, k), and weighted errors (n,)."""
        columns, targets = self.columns(chosen), self.targets * self.root_weights
        norms = np.linalg.norm(columns, axis=1) + 1e-12
        unit = columns / norms[:, None]
        inverse = np.linalg.inv(unit @ unit.T + _RIDGE * NOISE_FLOOR**2 * np.eye(len(unit)))
        weights = inverse @ (unit @ targets)
        return weights / norms, inverse / np.outer(norms, norms), targets - weights @ unit

    def reweighted_for_outliers(self, chosen: Sequence[Term]) -> "DesignSamples":
        """Reweighted for Student's noise with 4 degrees of freedom, so that impacts do no harm."""
        samples = self
        for _ in range(4):
            errors = samples.solve(chosen)[2]
            surprise = (errors / samples.root_weights) ** 2 / (np.mean(errors**2) + NOISE_FLOOR**2)
            samples = replace(samples, root_weights=np.sqrt(5 / (4 + surprise)))
        return samples

    def evidence_gain(self, larger_error: Floats, smaller_error: Floats) -> Floats:
        """Nats gained by lowering the sum of squared errors."""
        count = len(self.targets)
        floor = count * NOISE_FLOOR**2
        return count / 2 * np.log((larger_error + floor) / (np.maximum(smaller_error, 0) + floor))

    @property
    def price(self) -> float:
        """Nats that any further term costs."""
        return float(np.log(len(self.targets)) / 2 + 2)


def grow(samples: DesignSamples, chosen: Sequence[Term], max_factor_cost: float) -> list[Term]:
    """`chosen` and the terms that pay for themselves, from factors up to the given cost."""
    search = _Growth(samples, max_factor_cost)
    for term in chosen:
        search.include(term)
    most = min(MAX_TERMS, len(samples.targets) // 3)
    while len(search.chosen) < most and (best := search.best_candidate()) is not None:
        search.include(best)
    return search.chosen


def prune(samples: DesignSamples, chosen: Sequence[Term]) -> list[Term]:
    """`chosen` without the terms that do not pay for themselves. The first always stays."""
    kept = list(chosen)
    while len(kept) > 1:
        weights, covariance, errors = samples.solve(kept)
        error = errors @ errors
        worth = samples.evidence_gain(error + weights**2 / np.diag(covariance), error)
        worth -= [samples.price + samples.library.cost(term) for term in kept]
        weakest = 1 + int(worth[1:].argmin())
        if worth[weakest] > 0:
            break
        del kept[weakest]
    return kept


class _Growth:
    """Orthogonal least squares over every product of a stem with one more factor.

    The stems are the smooth factors, the chosen terms, and those with one factor left out.
    """

    def __init__(self, samples: DesignSamples, max_factor_cost: float) -> None:
        self.chosen: list[Term] = []
        self._samples = samples
        self._allowed = np.flatnonzero(samples.library.costs <= max_factor_cost)
        self._factors = samples.factors[self._allowed]
        self._errors = samples.targets * samples.root_weights
        self._basis = np.empty((0, len(self._errors)))
        self._stems: dict[Term, Floats] = {}
        # For each stem and factor: the candidate's squared norm, whole and outside the basis.
        self._whole = self._outside = np.empty((0, len(self._allowed)))

    def include(self, term: Term) -> None:
        direction = self._samples.columns([term])[0]
        for _ in range(2):  # the second pass mends the first one's rounding
            direction = direction - (self._basis @ direction) @ self._basis
        direction /= np.linalg.norm(direction) + 1e-300
        self._basis = np.vstack([self._basis, direction])
        self._errors = self._errors - (direction @ self._errors) * direction
        if self._stems:
            self._outside = self._outside - self._correlations(direction) ** 2
        self.chosen.append(term)

    def best_candidate(self) -> Term | None:
        self._add_stems()
        samples, error = self._samples, self._errors @ self._errors
        outside = np.where(self._outside > 1e-7 * self._whole, self._outside, np.inf)
        gains = samples.evidence_gain(
            error, error - self._correlations(self._errors) ** 2 / outside
        )
        costs = samples.library.costs[self._allowed]
        costs = costs + np.array([[samples.library.cost(stem)] for stem in self._stems])
        pays = gains > costs + samples.price
        if not pays.any():
            return None
        merit = gains * min(1, _INDEPENDENT_SAMPLES / len(self._errors)) - costs
        stem, factor = np.unravel_index(np.where(pays, merit, -np.inf).argmax(), merit.shape)
        return tuple(sorted((*list(self._stems)[stem], int(self._allowed[factor]))))

    def _add_stems(self) -> None:
        costs = self._samples.library.costs
        single = [(int(factor),) for factor in self._allowed if costs[factor] <= SMOOTH]
        parts = [term[:i] + term[i + 1 :] for term in self.chosen for i in range(len(term))]
        for stem in (*self.chosen, *single, *parts):
            if stem not in self._stems and len(stem) < MAX_FACTORS:
                self._stems[stem] = self._samples.product(stem)
                candidates = np.einsum("fnq,nq->fn", self._factors, self._stems[stem])
                whole = np.einsum("fn,fn->f", candidates, candidates)
                inside = ((candidates @ self._basis.T) ** 2).sum(axis=1)
                self._whole = np.vstack([self._whole, whole])
                self._outside = np.vstack([self._outside, whole - inside])

    def _correlations(self, vector: Floats) -> Floats:
        """(stems, factors) each candidate's inner product with `vector` (n,)."""
        stems = np.array(list(self._stems.values())) * vector[:, None]
        size = stems[0].size
        return stems.reshape(-1, size) @ self._factors.reshape(-1, size).T
