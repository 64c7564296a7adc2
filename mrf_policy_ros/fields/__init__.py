"""Markov random fields: graphs, MAP labels, marginals, exact inference and sampling."""

from mrf_policy_ros.fields.field import PairwiseField
from mrf_policy_ros.fields.inference import map_labels
from mrf_policy_ros.fields.modes import iterated_modes

__all__ = ["PairwiseField", "iterated_modes", "map_labels"]
