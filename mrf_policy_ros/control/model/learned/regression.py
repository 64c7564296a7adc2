"""Bayesian linear regression on chosen terms, with error bars calibrated on held-out data.

The posterior alone trusts the choice of terms, and so is too sure of itself far from the data:

    variance = inflation (noise^2 + phi' Sigma phi) + (drift d (1 + d)^2)^2

d is the distance from the data, over which a polynomial's error grows ever faster.
`inflation` and `drift` come from forecasting the last third of the data from the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.control.model.learned import selection, terms
from mrf_policy_ros.control.model.learned.coverage import Coverage
from mrf_policy_ros.control.model.learned.library import BASIC, LOCAL, SMOOTH, Library, Term
from mrf_policy_ros.control.model.learned.selection import NOISE_FLOOR, DesignSamples
from mrf_policy_ros.storage.archive import Archive

MAX_SAMPLES = 1000

# The constants of this package were tuned on the ten tasks of benchmarks/gym_tasks.py.
_FEWEST_TO_HOLD_OUT = 24
_LEAST_DRIFT = 10  # times the noise
_CHUNK = 8192


@dataclass(frozen=True, eq=False)
class Regression:
    """One function of d coordinates. Points are given as columns (d, n)."""

    terms: Floats  # (k, MAX_FACTORS, 4)
    weights: Floats  # (k,)
    covariance: Floats  # (k, k)
    coverage: Coverage
    noise: float
    drift: float  # how fast the error grows on leaving the data
    spread: float  # the targets' standard deviation

    @classmethod
    def fit(
        cls,
        points: Floats,
        targets: Floats,
        periods: Floats,
        *,
        robust: bool = True,
        shift: float = 0.5,
    ) -> "Regression":
        """Learns `targets` (n,), which are in the order of time.

        Args:
            points: (n, d); or (n, q, d) where a target is the function's mean over q points.
            periods: (d,) 0 where a coordinate does not wrap.
            robust: whether a rare large error is an accident, such as an impact, or the news.
            shift: from 0 to 1; moves the library's knots, for a second opinion.
        """
        kept = _thinned(targets)
        points, targets = points.reshape(len(points), -1, len(periods))[kept], targets[kept]
        fitter = _Fitter(points, targets, periods, robust, shift)
        count, first = len(targets), 2 * len(targets) // 3
        if count < _FEWEST_TO_HOLD_OUT:
            return replace(fitter.refine(count, SMOOTH), drift=fitter.spread)
        early = fitter.refine(first, SMOOTH, SMOOTH, LOCAL)
        inflation, drift = _calibration(early, points[first:], targets[first:])
        whole = fitter.refine(count, SMOOTH, LOCAL)
        noise = whole.noise * inflation**0.5
        # However well the forecast went, it seldom reached far.
        drift = max(drift, _LEAST_DRIFT * noise)
        return replace(whole, covariance=inflation * whole.covariance, noise=noise, drift=drift)

    @classmethod
    def average(cls, fits: Sequence["Regression"]) -> "Regression":
        """The Bayesian model average of `fits` to the same data: unsure where they differ."""
        tables = np.concatenate([fit.terms for fit in fits])
        table, places = np.unique(tables, axis=0, return_inverse=True)
        ends = np.cumsum([len(fit.terms) for fit in fits])[:-1]
        lifts = np.split(np.eye(len(table))[places.ravel()], ends)
        pairs = list(zip(fits, lifts, strict=True))
        weights = np.array([fit.weights @ lift for fit, lift in pairs])
        within = np.mean([lift.T @ fit.covariance @ lift for fit, lift in pairs], axis=0)
        noise, drift = np.sqrt(np.mean([[fit.noise**2, fit.drift**2] for fit in fits], axis=0))
        covariance, first = within + np.cov(weights.T), fits[0]
        return cls(table, weights.mean(0), covariance, first.coverage, noise, drift, first.spread)

    @property
    def inputs(self) -> int:
        return len(self.coverage.units)

    def mean(self, columns: Floats) -> Floats:
        return terms.weighted_sum(self.terms, self.weights, columns)

    def epistemic_variance(self, columns: Floats) -> Floats:
        """(n,) the variance that more data would remove."""
        drift = self.drift * _reach(self.coverage, columns)
        return self.posterior_variance(columns) + drift**2

    def deviation(self, columns: Floats) -> Floats:
        """(n,) the standard deviation of a new observation about the mean."""
        return np.sqrt(self.noise**2 + self.epistemic_variance(columns))

    def posterior_variance(self, columns: Floats) -> Floats:
        """(n,) the part of `epistemic_variance` that remains if the chosen terms are right."""
        variance = np.empty(columns.shape[1])
        for start in range(0, len(variance), _CHUNK):
            part = slice(start, start + _CHUNK)
            design = terms.design(self.terms, columns[:, part])
            variance[part] = np.einsum("kn,kn->n", self.covariance @ design, design)
        return np.maximum(variance, 0)

    def inputs_used(self) -> Bools:
        """(d,) which coordinates the mean depends on."""
        axes = self.terms[..., 0][self.terms[..., 1] != terms.ONE]
        return np.isin(np.arange(self.inputs), axes)

    def describe(self) -> str:
        return f"{len(self.weights)} terms, error {self.noise:.2g} in a spread of {self.spread:.2g}"

    def to_arrays(self, name: str) -> dict[str, Floats]:
        return self.coverage.to_arrays(name) | {
            f"{name}_terms": self.terms,
            f"{name}_weights": self.weights,
            f"{name}_covariance": self.covariance,
            f"{name}_errors": np.array([self.noise, self.drift, self.spread]),
        }

    @classmethod
    def from_archive(cls, archive: Archive, name: str, dimensions: int) -> "Regression":
        table = archive.array(f"{name}_terms", None, terms.MAX_FACTORS, 4)
        terms.check_terms(table, dimensions)
        noise, drift, spread = archive.array(f"{name}_errors", 3).tolist()
        if spread <= 0:
            raise ValueError(f"{name} has a spread of {spread}")
        weights = archive.array(f"{name}_weights", len(table))
        covariance = archive.array(f"{name}_covariance", len(table), len(table))
        coverage = Coverage.from_archive(archive, name, dimensions)
        return cls(table, weights, covariance, coverage, noise, drift, spread)


def uncertainty(regressions: Sequence[Regression], variances: Sequence[Floats]) -> Floats:
    """(n,) from 0 to 1, and 1/2 where the regressions know no more than their targets' spread."""
    pairs = zip(regressions, variances, strict=True)
    share = np.sum([variance / each.spread**2 for each, variance in pairs], axis=0)
    return 1 - 1 / (1 + share)


class _Fitter:
    """Improves one set of terms, on more of the data each time."""

    def __init__(
        self, points: Floats, targets: Floats, periods: Floats, robust: bool, shift: float
    ) -> None:
        self._points, self._periods, self._robust = points, periods, robust
        self._offset = float(targets.mean())
        self.spread = max(float(targets.std()), 1e-6 * abs(self._offset)) or 1e-12
        self._targets = (targets - self._offset) / self.spread
        self._library = Library.spanning(points.mean(axis=1), targets, periods, shift)
        self._chosen: list[Term] = [()]

    def refine(self, count: int, *max_factor_costs: float) -> Regression:
        """The fit to the first `count` samples, after a round of search for each cost given."""
        samples = DesignSamples.at(self._library, self._points[:count], self._targets[:count])
        for max_cost in (BASIC, *max_factor_costs) if self._chosen == [()] else max_factor_costs:
            self._chosen = selection.grow(samples, self._chosen, max_cost)
            if self._robust:
                samples = samples.reweighted_for_outliers(self._chosen)
            self._chosen = selection.prune(samples, self._chosen)
        weights, covariance, errors = samples.solve(self._chosen)
        # Choosing a term from so many fits about as much noise again as setting its weight.
        variance = errors @ errors / max(count - 2 * len(weights), 1) + NOISE_FLOOR**2
        noise, weights = self.spread * float(variance) ** 0.5, self.spread * weights
        weights[0] += self._offset
        coverage = Coverage.of(self._points[:count].mean(axis=1), self._periods)
        table = self._library.table(self._chosen)
        return Regression(table, weights, noise**2 * covariance, coverage, noise, 0, self.spread)


def _reach(coverage: Coverage, columns: Floats) -> Floats:
    distance = coverage.distance(columns).astype(float)
    return distance * (1 + distance) ** 2


def _thinned(targets: Floats) -> Ints:
    """At most MAX_SAMPLES indices, spread over time, but never without the extreme targets."""
    if len(targets) <= MAX_SAMPLES:
        return np.arange(len(targets))
    order, tail = np.argsort(targets, kind="stable"), MAX_SAMPLES // 20
    # Steps of the golden ratio fall in with no rhythm of the plant's.
    spread = np.arange(MAX_SAMPLES - 2 * tail) * (5**0.5 - 1) / 2 % 1 * len(targets)
    return np.unique(np.concatenate([order[:tail], order[-tail:], spread.astype(int)]))


def _calibration(early: Regression, points: Floats, targets: Floats) -> tuple[float, float]:
    """The inflation and drift under which the held-out `targets` are likeliest."""
    forecasts = np.mean([early.mean(node.T) for node in points.swapaxes(0, 1)], axis=0)
    columns = points.mean(axis=1).T
    inflations = 1.25 ** np.arange(24)[:, None, None]
    drifts = early.noise * 1.5 ** np.arange(20)[None, :, None]
    variances = inflations * early.deviation(columns) ** 2
    variances = variances + (drifts * _reach(early.coverage, columns)) ** 2
    # Student's likelihood with 8 degrees of freedom: a few impacts should not widen every bar.
    loss = np.log(variances) + 9 * np.log1p((targets - forecasts) ** 2 / variances / 7)
    inflation, drift = np.unravel_index(loss.sum(axis=2).argmin(), loss.shape[:2])
    return float(inflations.flat[inflation]), float(drifts.flat[drift])
