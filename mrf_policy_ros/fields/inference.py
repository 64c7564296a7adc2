"""The questions that users ask of a field. Each picks a method that suits it."""

from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Ints
from mrf_policy_ros.fields.field import PairwiseField
from mrf_policy_ros.fields.modes import iterated_modes


def map_labels(field: PairwiseField, start: ArrayLike | None = None) -> Ints:
    """(n,) labels of low energy."""
    return iterated_modes(field, start)
