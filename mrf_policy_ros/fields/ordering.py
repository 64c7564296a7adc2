"""Orders in which to eliminate variables, and what each would cost.

Eliminating a variable makes a table over it and its remaining neighbours, who become neighbours
of each other. The best order is NP-hard to find, so this takes the cheapest of a few good ones.
"""

import heapq
import math
import random
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

Graph = dict[int, set[int]]

_RETRY_ABOVE = 2**22
_RETRIES = 12
_RETRY_UP_TO_VARIABLES = 1000


@dataclass(frozen=True)
class Budget:
    """The most entries in the table that one elimination leaves, and in all joint tables."""

    table: int
    work: int


@dataclass(frozen=True)
class Order:
    """`variables` in turn, the entries of all joint tables, and the most neighbours met.

    An order that broke its budget has infinite `work`, and stops where it did so.
    """

    variables: list[int]
    work: float
    width: int


def interaction_graph(variables: Iterable[int], scopes: Iterable[Sequence[int]]) -> Graph:
    """Joins every two of `variables` that share a scope."""
    graph: Graph = {variable: set() for variable in variables}
    for scope in scopes:
        for variable in scope:
            graph[variable].update(other for other in scope if other != variable)
    return graph


def breadth_first(graph: Graph, start: int, blocked: Collection[int] = ()) -> list[int]:
    """Everything that `start` reaches without entering `blocked`, nearest first."""
    found, seen = [start], {start, *blocked}
    for variable in found:
        new = sorted(graph[variable] - seen)
        found += new
        seen.update(new)
    return found


def components(graph: Graph) -> Iterator[Graph]:
    seen: set[int] = set()
    for start in graph:
        if start not in seen:
            members = breadth_first(graph, start)
            seen.update(members)
            yield {variable: graph[variable] for variable in members}


def cheapest_order(
    graph: Graph, sizes: Mapping[int, int], budget: Budget, kept: Collection[int] = ()
) -> Order:
    """An order for all of the connected `graph` but `kept`. `sizes` count each one's values."""

    def attempt(strategy: Callable[[Graph], Iterator[int]]) -> Order:
        return _follow(strategy, graph, sizes, budget)

    best = attempt(lambda left: _least_fill(left, kept, None))
    if best.work > min(_RETRY_ABOVE, budget.work):
        # A front that sweeps across suits lattices, on which least fill is a third too wide.
        best = min(best, attempt(lambda left: _front(left, kept)), key=_cost)
    if len(graph) <= _RETRY_UP_TO_VARIABLES and budget.work > _RETRY_ABOVE:
        ties = random.Random(0)
        for _ in range(_RETRIES):
            if best.work > _RETRY_ABOVE:
                best = min(best, attempt(lambda left: _least_fill(left, kept, ties)), key=_cost)
    return best


def _cost(order: Order) -> tuple[float, int]:
    return order.work, order.width


def _follow(
    strategy: Callable[[Graph], Iterator[int]],
    graph: Graph,
    sizes: Mapping[int, int],
    budget: Budget,
) -> Order:
    """Eliminates from a copy of `graph` whatever `strategy`, which watches that copy, names."""
    left = {variable: set(others) for variable, others in graph.items()}
    variables: list[int] = []
    work = width = 0
    for variable in strategy(left):
        others = left.pop(variable)
        entries = math.prod(sizes[other] for other in others)
        work, width = work + entries * sizes[variable], max(width, len(others))
        if entries > budget.table or work > budget.work:
            return Order(variables, math.inf, width)
        variables.append(variable)
        for other in others:
            left[other] |= others
            left[other] -= {other, variable}
    return Order(variables, work, width)


def _least_fill(left: Graph, kept: Collection[int], ties: random.Random | None) -> Iterator[int]:
    """Always the variable whose elimination adds the fewest edges."""

    def entry(variable: int) -> tuple[float, float, int]:
        return _fill(left, variable), ties.random() if ties else len(left[variable]), variable

    current = {variable: entry(variable) for variable in left if variable not in kept}
    heap = sorted(current.values())
    while heap:
        best = heapq.heappop(heap)
        if current.get(variable := best[2]) is best:
            del current[variable]
            disturbed = set(left[variable])
            if best[0]:
                disturbed.update(_between(left, left[variable]))
            yield variable
            for other in disturbed & current.keys():
                current[other] = entry(other)
                heapq.heappush(heap, current[other])


def _fill(left: Graph, variable: int) -> float:
    """The pairs of neighbours not yet joined. A hub is too wide to eliminate, so is not counted."""
    others = left[variable]
    if len(others) > 32:
        return len(others) ** 2
    return len(others) * (len(others) - 1) - sum(len(others & left[one]) for one in others)


def _between(left: Graph, group: set[int]) -> set[int]:
    """The variables next to at least two of `group`, hubs aside: their fill may change."""
    once: set[int] = set()
    twice: set[int] = set()
    for member in group:
        if len(left[member]) <= 64:
            twice |= once & left[member]
            once |= left[member]
    return twice


def _front(left: Graph, kept: Collection[int]) -> Iterator[int]:
    """Breadth first from one end of the graph."""
    far_end = breadth_first(left, next(iter(left)))[-1]
    return iter([variable for variable in breadth_first(left, far_end) if variable not in kept])
