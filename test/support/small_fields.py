"""Fields small enough to enumerate, and the answers that enumeration gives."""

import itertools
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st
from scipy.special import logsumexp

from mrf_policy_ros.fields import PairwiseField

seeds = st.integers(0, 2**32 - 1)
KINDS = ("potts", "linear", "signed", "dense", "hard")


@dataclass
class Enumerated:
    """A field, with the energy of every labelling computed from the arrays it was made of."""

    field: PairwiseField
    labellings: np.ndarray
    energies: np.ndarray

    @property
    def log_partition(self):
        return logsumexp(-self.energies)

    @property
    def chances(self):
        return np.exp(-self.energies - self.log_partition)

    @property
    def marginals(self):
        indicators = self.labellings[..., None] == np.arange(self.field.label_count)
        return np.einsum("k,knl->nl", self.chances, indicators)


def enumerated(field, unary, edges, pairwise):
    count, labels = np.shape(unary)
    every = np.array(list(itertools.product(range(labels), repeat=count)))
    energies = np.asarray(unary)[np.arange(count), every].sum(axis=1)
    for (one, other), table in zip(edges, pairwise, strict=True):
        energies = energies + table[every[:, one], every[:, other]]
    return Enumerated(field, every, energies)


def small_field(seed, kind=None, labels=None, nodes=None, tree=False, scale=1.0):
    """Has loops, duplicate edges, isolated nodes and forbidden labels. One labelling is allowed."""
    rng = np.random.default_rng(seed)
    kind, labels = kind or rng.choice(KINDS), labels or rng.integers(1, 5)
    nodes = nodes or rng.integers(1, 11 if labels < 3 else 7)
    edges = rng.integers(nodes, size=(rng.integers(3 * nodes), 2))
    if tree:
        edges = np.array([(rng.integers(k), k) for k in range(1, nodes)], int).reshape(-1, 2)
        edges = rng.permutation(nodes)[edges[rng.random(nodes - 1) < 0.9]]
    allowed = rng.integers(labels, size=nodes)
    unary = scale * rng.normal(size=(nodes, labels))
    unary[(rng.random(unary.shape) < 0.1) & (np.arange(labels) != allowed[:, None])] = np.inf
    if kind in ("dense", "hard"):
        pairwise = scale * rng.normal(size=(len(edges), labels, labels))
        forbidden = rng.random(pairwise.shape) < (0.3 if kind == "hard" else 0.0)
        forbidden[np.arange(len(edges)), allowed[edges[:, 0]], allowed[edges[:, 1]]] = False
        pairwise[forbidden] = np.inf
        return enumerated(PairwiseField(unary, edges, pairwise), unary, edges, pairwise)
    weights = scale * rng.uniform(-1.5 * (kind == "signed"), 1.5, len(edges))
    weights *= rng.random(len(edges)) < 0.9
    cost = {
        "potts": 1 - np.eye(labels),
        "linear": np.minimum(abs(np.arange(labels) - np.arange(labels)[:, None]), 2),
        "signed": rng.normal(size=(labels, labels)),
    }[kind]
    field = PairwiseField.weighted(unary, edges, weights, cost)
    return enumerated(field, unary, edges, weights[:, None, None] * cost)


def read_uai(path):
    """A pairwise MARKOV network in the UAI competitions' format."""
    words = iter(path.read_text().split()[1:])

    def take(count, kind=int):
        return [kind(next(words)) for _ in range(count)]

    sizes = take(*take(1))
    scopes = [take(*take(1)) for _ in range(*take(1))]
    unary, edges, pairwise = np.zeros((len(sizes), max(sizes))), [], []
    for scope in scopes:
        with np.errstate(divide="ignore"):
            energies = -np.log(take(*take(1), float)).reshape([sizes[node] for node in scope])
        if len(scope) == 1:
            unary[scope[0]] += energies
        else:
            edges.append(scope)
            pairwise.append(energies)
    return PairwiseField(unary, edges, pairwise)
