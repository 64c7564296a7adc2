"""What tells the methods apart: the orientations they choose among, their features, their field."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.tasks.grasping import paper_features, shape_features
from mrf_policy_ros.tasks.grasping.hand import Hand


@dataclass(frozen=True, eq=False)
class Method:
    """One setting of the pipeline.

    Attributes:
        orientations: (o,) evenly spaced turns about the approach, which wrap round.
        features: (points, sites, frames, hand) -> (sites, o, d).
        has_field: Whether neighbouring states are rewarded for acting alike.
    """

    orientations: Floats
    features: Callable[[Floats, Floats, Floats, Hand], NDArray[Any]]
    has_field: bool

    def feature_count(self, hand: Hand) -> int:
        if self.features is _shape:
            return shape_features.FEATURE_COUNT
        bits = paper_features.POINTS_PER_FINGER * len(hand.finger_sides)
        return paper_features.SCATTER_COUNT + (bits if self.features is _reach_and_close else 0)


def _reach(points: Floats, sites: Floats, frames: Floats, hand: Hand) -> Floats:
    return paper_features.scatter_features(points, sites)[:, None]


def _reach_and_close(points: Floats, sites: Floats, frames: Floats, hand: Hand) -> Floats:
    collisions = paper_features.collision_features(points, sites, frames, hand)
    scatter = _reach(points, sites, frames, hand).repeat(collisions.shape[1], axis=1)
    return np.concatenate([scatter, collisions], axis=2)


def _shape(points: Floats, sites: Floats, frames: Floats, hand: Hand) -> shape_features.Bytes:
    return shape_features.shape_features(points, sites, frames)


# A classifier of points has no say in the orientation, so it keeps an arbitrary one.
METHOD_BY_NAME = {
    "regression": Method(np.zeros(1), _reach, has_field=False),
    "amn": Method(np.zeros(1), _reach, has_field=True),
    "maxent": Method(paper_features.ORIENTATIONS, _reach_and_close, has_field=False),
    "al_mrf": Method(paper_features.ORIENTATIONS, _reach_and_close, has_field=True),
    "default": Method(shape_features.ORIENTATIONS, _shape, has_field=True),
}
