"""The methods' features, and the policy of the paper's methods, which Algorithm 2 solves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.manipulation.grasping import mdp, paper_features
from mrf_policy_ros.manipulation.grasping.network import Perceptron, action_probabilities
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.perception import shape_features
from mrf_policy_ros.perception.appearance import ImageFeatures
from mrf_policy_ros.perception.surface import Surface, rotated_about_z
from mrf_policy_ros.storage.archive import Archive

_FLOOR = 1e-6  # of a probability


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
    return shape_features.Surroundings(points).features(sites, frames)


# A classifier of points has no say in the orientation, so it keeps an arbitrary one.
METHOD_BY_NAME = {
    "regression": Method(np.zeros(1), _reach, has_field=False),
    "amn": Method(np.zeros(1), _reach, has_field=True),
    "maxent": Method(paper_features.ORIENTATIONS, _reach_and_close, has_field=False),
    "al_mrf": Method(paper_features.ORIENTATIONS, _reach_and_close, has_field=True),
    "default": Method(shape_features.ORIENTATIONS, _shape, has_field=True),
}


@dataclass(frozen=True, eq=False)
class PointActions:
    """What the policy would do at each of an object's n points.

    Attributes:
        frames: (n, 3, 3) the grasp frames.
        closes: (n,) False where it would restart.
        values: (n,) the Q-value of reaching for the point.
        scores: (n,) from 0 to 1: how sure it is of the point and its orientation.
    """

    frames: Floats
    closes: Bools
    values: Floats
    scores: Floats

    @classmethod
    def joined(cls, parts: Sequence["PointActions"]) -> "PointActions":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def weighted(self, weights: Floats) -> "PointActions":
        """With the values and scores of the points where it closes multiplied by `weights`."""
        factors = np.ones(len(self.closes))
        factors[self.closes] = weights
        return replace(self, values=factors * self.values, scores=factors * self.scores)


@dataclass(frozen=True, eq=False)
class Policy:
    """A reward and a field, whose most probable actions are taken.

    Attributes:
        method: A name in `METHODS`.
        network: R1 + R2 from the method's features. The paper's methods have no hidden layer.
        edge_weight: lambda.
        threshold: The probability of grasping at which closing and restarting are worth the same.
        hand: The one that it was taught with, whose collisions are among the paper's features.
    """

    name: ClassVar[str] = "paper"  # in a saved model
    appearance: ClassVar[None] = None

    method: str
    network: Perceptron
    edge_weight: float
    threshold: float
    hand: Hand

    def probabilities(self, surface: Surface) -> Floats:
        """(n, o) of grasping each point in each orientation."""
        points, method = surface.points, METHOD_BY_NAME[self.method]
        features = method.features(points, points, surface.own_frames, self.hand)
        return action_probabilities(self.network(features).astype(float))

    def choose(self, surface: Surface, looks: ImageFeatures | None = None) -> PointActions:
        return self.solved(surface, self.probabilities(surface))

    def solved(self, surface: Surface, probabilities: Floats) -> PointActions:
        labels, values = mdp.solve(self.rewards(probabilities), surface.edges, self.edge_weight)
        closes, orientations = labels != mdp.RESTART, METHOD_BY_NAME[self.method].orientations
        angles = orientations[np.where(closes, labels, probabilities.argmax(axis=1))]
        scores = np.where(closes, 1 / (1 + np.exp(-values)), 0.0)
        return PointActions(rotated_about_z(surface.own_frames, angles), closes, values, scores)

    def rewards(self, probabilities: Floats) -> Floats:
        """(n, o) R1 + R2, shifted so that a point's best is its log odds less the threshold's.

        The softmax spreads a grasp's probability over several orientations, all of which count
        against restarting; Algorithm 2 weighs only the best.
        """
        grasping = np.clip(probabilities.sum(axis=1, keepdims=True), _FLOOR, 1 - _FLOOR)
        margin = np.log(grasping / (1 - grasping) * (1 - self.threshold) / self.threshold)
        return margin + np.log(probabilities / probabilities.max(axis=1, keepdims=True))

    def describe(self) -> str:
        return (
            f"reward: {self.network.describe()}; lambda {self.edge_weight:.3g}; "
            f"restarts below a probability of {self.threshold:.2f}"
        )

    def to_parts(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        """Its share of an archive's meta and arrays."""
        meta = {"smoothness": self.edge_weight, "threshold": self.threshold}
        return {
            **meta,
            "layers": len(self.network.weights),
            "taught_hand": self.hand.as_dict(),
        }, self.network.arrays()

    @classmethod
    def from_archive(cls, archive: Archive) -> "Policy":
        meta = archive.meta
        method, hand = meta["settings"]["method"], Hand.pick(meta["taught_hand"])
        feature_count = METHOD_BY_NAME[method].feature_count(hand)
        network = Perceptron.from_archive(archive, feature_count, int(meta["layers"]))
        edge_weight, threshold = float(meta["smoothness"]), float(meta["threshold"])
        if not (0 <= edge_weight < np.inf and 0 < threshold < 1):
            raise ValueError(f"its lambda is {edge_weight} and its threshold {threshold}")
        return cls(method, network, edge_weight, threshold, hand)
