"""Markov random fields: graphs, MAP labels, marginals, exact inference and sampling."""

from mrf_policy_ros.fields.annealing import annealed_labels
from mrf_policy_ros.fields.bayes import BayesianNetwork, separated
from mrf_policy_ros.fields.expansion import expansion_labels
from mrf_policy_ros.fields.field import PairwiseField
from mrf_policy_ros.fields.graphs import (
    gaussian_weights,
    grid_edges,
    knn_edges,
    matrix_edges,
    radius_edges,
)
from mrf_policy_ros.fields.inference import log_partition, map_labels, marginals
from mrf_policy_ros.fields.modes import iterated_modes
from mrf_policy_ros.fields.sampling import sample_labels

__all__ = [
    "BayesianNetwork",
    "PairwiseField",
    "annealed_labels",
    "expansion_labels",
    "gaussian_weights",
    "grid_edges",
    "iterated_modes",
    "knn_edges",
    "log_partition",
    "map_labels",
    "marginals",
    "matrix_edges",
    "radius_edges",
    "sample_labels",
    "separated",
]
