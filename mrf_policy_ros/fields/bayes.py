"""Bayesian networks of discrete variables, and independence in both kinds of graph."""

import graphlib
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.fields import checks, ordering
from mrf_policy_ros.fields.elimination import EXACT_BUDGET, Elimination, Factor
from mrf_policy_ros.fields.field import PairwiseField

Names = str | Iterable[str]


class BayesianNetwork:
    """A product of conditional tables. A variable's values are numbered from 0.

    Args:
        tables: for each name, its parents' names and p(value | parents), which has an axis for
            each parent in turn and a last one for the variable itself.
    """

    def __init__(self, tables: Mapping[str, tuple[Names, ArrayLike]]) -> None:
        self.names = list(tables)
        self._index = {name: index for index, name in enumerate(self.names)}
        parents = {name: _listed(given) for name, (given, _) in tables.items()}
        scopes = {name: tuple(self._indices([*parents[name], name])) for name in tables}
        self._sizes = [0] * len(tables)
        self._factors = {}
        for name in _parents_first(parents):
            shape: checks.Shape = (*(self._sizes[parent] for parent in scopes[name][:-1]), "values")
            energies = _checked_energies(name, tables[name][1], shape)
            self._sizes[self._index[name]] = energies.shape[-1]
            self._factors[self._index[name]] = Factor(scopes[name], energies)

    def query(self, variables: Names, given: Mapping[str, int] | None = None) -> Floats:
        """p(variables | given), with an axis for each of `variables`."""
        asked, evidence = self._indices(variables), self._evidence(given or {})
        if np.prod([self._sizes[variable] for variable in asked], dtype=float) > EXACT_BUDGET.table:
            raise InputError(f"the answer would hold over {EXACT_BUDGET.table:,} probabilities")
        factors = self._ancestral([*asked, *(factor.scope[0] for factor in evidence)]) + evidence
        energies = Elimination(self._sizes, factors, kept=asked).remainder()
        if np.isinf(energies.min()):
            raise InputError(f"the evidence {given} has probability 0")
        chances = np.exp(energies.min() - energies)
        return chances / chances.sum()

    def independent(self, one: Names, other: Names, given: Names = ()) -> bool:
        """d-separation: plain separation in the moral graph of the three sets' ancestors."""
        sets = [self._indices(names) for names in (one, other, given)]
        scopes = [factor.scope for factor in self._ancestral(v for part in sets for v in part)]
        return _separated(ordering.interaction_graph(range(len(self.names)), scopes), *sets)

    def factors(self) -> list[Factor]:
        """Each table as energies over its family, whose variables are indices into `names`."""
        return [self._factors[variable] for variable in range(len(self.names))]

    def to_field(self) -> PairwiseField:
        """The same distribution as a field, whose first nodes are the variables of `names`.

        A variable with several parents adds a node whose labels are their combinations.
        """
        unary: list[Floats] = [np.zeros(size) for size in self._sizes]
        pairs: dict[tuple[int, int], Floats] = {}
        for (*parents, child), energies in self.factors():
            if len(parents) > 1:
                combinations = np.indices(energies.shape[:-1]).reshape(len(parents), -1, 1)
                for parent, values in zip(parents, combinations, strict=True):
                    matches = values == np.arange(self._sizes[parent])
                    pairs[len(unary), parent] = np.where(matches, 0.0, np.inf)
                parents = [len(unary)]
                unary.append(np.zeros(combinations.shape[1]))
            if parents:
                pairs[parents[0], child] = energies.reshape(-1, energies.shape[-1])
            else:
                unary[child] = energies
        width = max(map(len, unary), default=1)
        checks.within_limit("the field", len(pairs) * width**2)
        padded = [_padded(table, width) for table in pairs.values()]
        return PairwiseField([_padded(row, width) for row in unary], list(pairs), padded)

    def _indices(self, names: Names) -> list[int]:
        listed = _listed(names)
        for name in listed:
            if name not in self._index:
                raise unknown_name("variable", str(name), map(str, self.names))
            if listed.count(name) > 1:
                raise InputError(f"'{name}' stands twice in {listed}")
        return [self._index[name] for name in listed]

    def _evidence(self, given: Mapping[str, int]) -> list[Factor]:
        factors = []
        for variable, (name, value) in zip(self._indices(given), given.items(), strict=True):
            size = self._sizes[variable]
            if value not in range(size):
                raise InputError(
                    f"{name} is given as {value!r}, but its values are 0 to {size - 1}"
                )
            factors.append(Factor((variable,), np.where(np.arange(size) == value, 0.0, np.inf)))
        return factors

    def _ancestral(self, variables: Iterable[int]) -> list[Factor]:
        """The tables of `variables` and their ancestors. All the others sum to 1."""
        found, waiting = {}, list(variables)
        while waiting:
            if (variable := waiting.pop()) not in found:
                found[variable] = self._factors[variable]
                waiting += found[variable].scope
        return list(found.values())


def separated(
    field: PairwiseField, one: ArrayLike, other: ArrayLike, given: ArrayLike = ()
) -> bool:
    """Whether the nodes `given` block every path from `one` to `other`: independence."""
    graph = ordering.interaction_graph(range(field.node_count), field.edges.tolist())
    sets = (np.atleast_1d(nodes) for nodes in (one, other, given))
    checked = (checks.indices("nodes", nodes, ("nodes",), field.node_count) for nodes in sets)
    return _separated(graph, *(nodes.tolist() for nodes in checked))


def _separated(graph: ordering.Graph, one: list[int], other: list[int], given: list[int]) -> bool:
    reached: set[int] = set()
    for start in one:
        if start not in reached and start not in given:
            reached.update(ordering.breadth_first(graph, start, given))
    return reached.isdisjoint(other)


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _parents_first(parents: Mapping[str, Sequence[str]]) -> list[str]:
    try:
        return list(graphlib.TopologicalSorter(parents).static_order())
    except graphlib.CycleError as error:
        raise InputError(f"the parents form a cycle: {' -> '.join(error.args[1])}") from None


def _checked_energies(name: str, table: ArrayLike, shape: checks.Shape) -> Floats:
    chances = checks.finite(f"the table of {name}", table, shape)
    checks.require(f"the table of {name}", chances, chances >= 0, "at least 0")
    sums = chances.sum(axis=-1, keepdims=True)
    checks.require(f"the sum of the table of {name} at ", sums, abs(sums - 1) < 1e-5, "1")
    with np.errstate(divide="ignore"):
        return -np.log(chances / sums)


def _padded(energies: Floats, width: int) -> Floats:
    return np.pad(energies, [(0, width - size) for size in energies.shape], constant_values=np.inf)
