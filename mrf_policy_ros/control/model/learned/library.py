"""The factors that terms are built from. Only their places and widths come from the data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.learned import terms
from mrf_policy_ros.control.model.learned.terms import (
    BUMP,
    LINE,
    RAMP,
    SIGN,
    SINE,
    SIZE,
    SQUARE,
    STEP,
    WINDOW,
)

Term = tuple[int, ...]
"""Sorted indices of factors. The empty term is the constant."""

# What a factor costs, in nats of prior probability.
BASIC, SMOOTH, LOCAL = 1.0, 2.5, 6.0

_KNOTS = 9
_FEW_LEVELS = 32

_Entry = tuple[int, float, float, float]  # shape, centre, width, cost


@dataclass(frozen=True, eq=False)
class Library:
    factors: Floats  # (f, 4), as in `terms`
    costs: Floats  # (f,)

    @classmethod
    def spanning(cls, points: Floats, targets: Floats, periods: Floats, shift: float) -> "Library":
        """Factors to explain `targets` (n,) at `points` (n, d).

        Args:
            periods: (d,) 0 where a coordinate does not wrap.
            shift: from 0 to 1; where within its share of the range each knot lies.
        """
        rows = [
            (axis, *entry)
            for axis, (values, period) in enumerate(zip(points.T, periods, strict=True))
            for entry in (_harmonics(period) if period else _shapes(values, targets, shift))
        ]
        table = np.array(rows, float).reshape(-1, 5)
        return cls(table[:, :4].copy(), table[:, 4])

    def cost(self, term: Term) -> float:
        return float(sum(self.costs[factor] for factor in term))

    def table(self, chosen: Sequence[Term]) -> Floats:
        """(k, MAX_FACTORS, 4) the terms in the form that the kernels take."""
        table = np.tile(terms.UNIT_FACTOR, (len(chosen), terms.MAX_FACTORS, 1))
        for rows, term in zip(table, chosen, strict=True):
            rows[: len(term)] = self.factors[list(term)]
        return table


def _harmonics(period: float) -> Iterator[_Entry]:
    for order, cost in enumerate((BASIC, SMOOTH, LOCAL, LOCAL), start=1):
        yield SINE, 0.0, period / order, cost
        yield SINE, -period / order / 4, period / order, cost


def _shapes(values: Floats, targets: Floats, shift: float) -> Iterator[_Entry]:
    low, high = values.min(), values.max()
    span = high - low
    if span <= 1e-9 * abs(high):
        return
    # Users choose their zero for a reason, so it is the origin unless the data lie far from it.
    origin = 0.0 if low - span < 0 < high + span else (low + high) / 2
    reach = max(high - origin, origin - low)
    yield LINE, origin, reach, BASIC
    levels = np.unique(values)
    if len(levels) <= _FEW_LEVELS and (levels == levels.round()).all():
        yield from ((BUMP, level, 1.0, SMOOTH) for level in levels)
        return
    yield SQUARE, origin, reach, SMOOTH
    if low < origin < high:
        yield SIGN, origin, 0.02 * reach, SMOOTH
        yield SIZE, origin, reach, SMOOTH
        for width in (0.02 * reach, -0.02 * reach):
            yield STEP, origin, width, LOCAL
    yield from _around_extremes(values, targets)
    peak = values[targets.argmax()]
    for centre in (origin, peak):
        yield from ((BUMP, centre, share * reach, LOCAL) for share in (0.05, 0.1, 0.2, 0.4, 0.8))
    yield SIZE, peak, reach, LOCAL
    shares = (np.arange(_KNOTS) + shift) / _KNOTS
    for knot in (np.quantile(values, shares) + low + shares * span) / 2:
        for side in (span, -span):
            yield RAMP, knot, side / 2, LOCAL
            yield STEP, knot, side / _KNOTS / 2, LOCAL
        yield BUMP, knot, span / 4, LOCAL


def _around_extremes(values: Floats, targets: Floats) -> Iterator[_Entry]:
    """Sharp edges around the highest targets and the lowest, as a reward for a region has."""
    high, sliver = targets > (targets.min() + targets.max()) / 2, float(np.ptp(values)) / 2000
    for inside in (values[high], values[~high]) if high.any() else ():
        first, last = inside.min(), inside.max()
        yield WINDOW, (first + last) / 2, (last - first) / 2 / 0.9 + sliver, LOCAL
        yield STEP, first - sliver, sliver, LOCAL
        yield STEP, last + sliver, -sliver, LOCAL
