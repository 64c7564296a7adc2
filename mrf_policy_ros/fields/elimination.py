"""Exact inference by variable elimination, for fields and Bayesian networks alike.

Everything is an energy, -log of a factor, so nothing overflows and inf is an exact zero.
"""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.fields import ordering
from mrf_policy_ros.fields.ordering import Budget

EXACT_BUDGET = Budget(table=2**26, work=2**33)
"""Tables of up to 512 MiB, and about a minute."""

_BLOCK = 2**20


class Factor(NamedTuple):
    """`energies` with one axis for each variable in `scope`."""

    scope: tuple[int, ...]
    energies: Floats


class TooWideError(InputError):
    """Exact inference would break its budget."""

    def __init__(self, width: int, budget: Budget) -> None:
        super().__init__(
            f"too wide for exact inference: every elimination order tried reaches a treewidth of "
            f"{width} or more, and needs more than {budget.table:,} entries in one table or "
            f"{budget.work:,} in all"
        )


class _Bucket(NamedTuple):
    """The factors that meet at `scope[0]`, and what is left over `scope[1:]` once it is gone."""

    scope: tuple[int, ...]
    factors: list[Factor]
    message: Floats


class Elimination:
    """A product of `factors`, with an order in which to sum out all variables but `kept`.

    Values that a factor of one variable forbids are dropped first, so evidence narrows a model
    instead of widening it. Raises TooWideError before any large table is made.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        factors: Iterable[Factor],
        budget: Budget = EXACT_BUDGET,
        kept: Sequence[int] = (),
    ) -> None:
        factors = list(factors)
        self._sizes, self._kept = sizes, tuple(kept)
        self._values = _allowed_values(sizes, factors, self._kept)
        self._counts = {v: len(values) for v, values in enumerate(self._values)}
        free = {v for v, count in self._counts.items() if count > 1 or v in self._kept}
        factors = [_restricted(factor, self._values, free) for factor in factors]
        graph = ordering.interaction_graph(sorted(free), (factor.scope for factor in factors))
        self._order = _order(graph, self._counts, budget, self._kept)
        self._rank = {variable: rank for rank, variable in enumerate([*self._order, *self._kept])}
        self._factors = [self._in_order(factor) for factor in factors]

    def remainder(self) -> Floats:
        """The energies of the kept variables, an axis for each. With none kept, this is -log Z."""
        left: list[Factor] = []
        for _ in self._eliminate(_soft_minimum, left):
            pass
        return self._joint(self._kept, left)

    def minimiser(self) -> Ints:
        """(variables,) the values of lowest energy."""
        chosen = np.zeros(len(self._sizes), np.intp)
        for bucket in reversed(list(self._eliminate(_minimum, []))):
            given = (f.energies[(slice(None), *chosen[list(f.scope[1:])])] for f in bucket.factors)
            chosen[bucket.scope[0]] = np.argmin(functools.reduce(np.add, given, np.zeros(1)))
        return np.array([values[k] for values, k in zip(self._values, chosen, strict=True)])

    def marginals(self) -> list[Floats]:
        """Each variable's distribution, by a second pass from the last bucket to the first."""
        left: list[Factor] = []
        buckets = list(self._eliminate(_soft_minimum, left))
        if np.isinf(self._joint((), left)):
            raise InputError("every labelling is forbidden")
        below: dict[int, list[tuple[int, ...]]] = {bucket.scope[0]: [] for bucket in buckets}
        for bucket in buckets:
            if len(bucket.scope) > 1:
                below[bucket.scope[1]].append(bucket.scope)
        separators: dict[int, Floats] = {}
        result: list[Floats] = [np.zeros(size) for size in self._sizes]
        for variable, values in enumerate(self._values):
            result[variable][values] = 1.0
        while buckets:
            scope, factors, message = buckets.pop()
            chances = np.exp(np.nan_to_num(message, posinf=0.0) - self._joint(scope, factors))
            chances *= separators.pop(scope[0], 1.0)
            result[scope[0]][self._values[scope[0]]] = _sum_to(chances, scope, scope[:1])
            sums = {
                part: _sum_to(chances, scope, part) for part in {c[1:] for c in below[scope[0]]}
            }
            separators.update((child[0], sums[child[1:]]) for child in below[scope[0]])
        return result

    def _eliminate(
        self, collapse: Callable[[Floats], Floats], left: list[Factor]
    ) -> Iterator[_Bucket]:
        """Yields each bucket in turn, and puts the factors that remain at the end in `left`."""
        waiting: dict[int, list[Factor]] = {variable: [] for variable in self._order}

        def file(factor: Factor) -> None:
            (waiting.get(factor.scope[0], left) if factor.scope else left).append(factor)

        for factor in self._factors:
            file(factor)
        for variable in self._order:
            factors = waiting.pop(variable)
            members = {variable}.union(*(factor.scope for factor in factors))
            scope = tuple(sorted(members, key=self._rank.__getitem__))
            message = self._collapsed(scope, factors, collapse)
            file(Factor(scope[1:], message))
            yield _Bucket(scope, factors, message)

    def _collapsed(
        self, scope: tuple[int, ...], factors: list[Factor], collapse: Callable[[Floats], Floats]
    ) -> Floats:
        """Collapses the joint's first axis, in blocks, so that the joint is never held whole."""
        shape = [self._counts[variable] for variable in scope]
        tables, outer = self._aligned(scope, factors), 0
        while math.prod(shape[outer + 1 :]) * shape[0] > _BLOCK and outer + 1 < len(shape):
            outer += 1
        message = np.empty(shape[1:])
        for index in np.ndindex(*shape[1 : outer + 1]):
            parts = (
                table[(slice(None), *np.minimum(index, np.array(table.shape[1 : outer + 1]) - 1))]
                if outer
                else table
                for table in tables
            )
            message[index] = collapse(_total(parts, [shape[0], *shape[outer + 1 :]]))
        return message

    def _joint(self, scope: tuple[int, ...], factors: list[Factor]) -> Floats:
        return _total(self._aligned(scope, factors), [self._counts[variable] for variable in scope])

    def _aligned(self, scope: tuple[int, ...], factors: list[Factor]) -> list[Floats]:
        """The factors' tables, smallest first, each with an axis for every variable of `scope`."""
        return [
            factor.energies.reshape([self._counts[v] if v in factor.scope else 1 for v in scope])
            for factor in sorted(factors, key=lambda factor: factor.energies.size)
        ]

    def _in_order(self, factor: Factor) -> Factor:
        axes = sorted(range(len(factor.scope)), key=lambda axis: self._rank[factor.scope[axis]])
        return Factor(tuple(factor.scope[axis] for axis in axes), factor.energies.transpose(axes))


def _order(
    graph: ordering.Graph, sizes: Mapping[int, int], budget: Budget, kept: Sequence[int]
) -> list[int]:
    """An order for each component in turn. They share the budget of work."""
    variables, work = [], 0.0
    for component in ordering.components(graph):
        order = ordering.cheapest_order(component, sizes, budget, kept)
        variables += order.variables
        work += order.work
        if work > budget.work:
            raise TooWideError(order.width, budget)
    return variables


def _allowed_values(sizes: Sequence[int], factors: list[Factor], kept: Sequence[int]) -> list[Ints]:
    allowed = [np.ones(size, bool) for size in sizes]
    for scope, energies in factors:
        if len(scope) == 1 and scope[0] not in kept:
            allowed[scope[0]] &= energies < np.inf
    # A variable with no value left keeps a forbidden one, which makes the whole product zero.
    return [np.flatnonzero(mask) if mask.any() else np.zeros(1, np.intp) for mask in allowed]


def _restricted(factor: Factor, values: list[Ints], free: set[int]) -> Factor:
    """`factor` on the allowed values, without the variables that have only one."""
    energies = factor.energies
    for axis, variable in enumerate(factor.scope):
        if len(values[variable]) < energies.shape[axis]:
            energies = energies.take(values[variable], axis)
    scope = tuple(variable for variable in factor.scope if variable in free)
    return Factor(scope, energies.reshape([len(values[variable]) for variable in scope]))


def _total(tables: Iterable[Floats], shape: list[int]) -> Floats:
    total = functools.reduce(np.add, tables, np.zeros(()))
    return total if list(total.shape) == shape else np.broadcast_to(total, shape)


def _sum_to(chances: Floats, scope: tuple[int, ...], part: tuple[int, ...]) -> Floats:
    """Sums out one axis at a time, outermost first, which is far faster than all at once."""
    axis = 0
    for variable in scope:
        if variable in part:
            axis += 1
        else:
            chances = chances.sum(axis=axis)
    return chances


def _minimum(energies: Floats) -> Floats:
    return energies.min(axis=0)


def _soft_minimum(energies: Floats) -> Floats:
    """-log of the sum of exp(-energies) over the first axis."""
    lowest = energies.min(axis=0)
    shift = np.where(lowest < np.inf, lowest, 0.0)
    return lowest - np.log(np.maximum(np.exp(shift - energies).sum(axis=0), 1.0))
