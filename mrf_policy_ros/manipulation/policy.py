"""The methods, and what each learns: a reward and a field, applied to one object."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.manipulation import mdp, paper_features
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.network import Network, action_probabilities
from mrf_policy_ros.perception import shape_features
from mrf_policy_ros.perception.surface import Surface, rotated_about_z

_AVERAGING_ROUNDS = 2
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
    return shape_features.shape_features(points, sites, frames)


# A classifier of points has no say in the orientation, so it keeps an arbitrary one.
METHOD_BY_NAME = {
    "regression": Method(np.zeros(1), _reach, has_field=False),
    "amn": Method(np.zeros(1), _reach, has_field=True),
    "maxent": Method(paper_features.ORIENTATIONS, _reach_and_close, has_field=False),
    "al_mrf": Method(paper_features.ORIENTATIONS, _reach_and_close, has_field=True),
    "default": Method(shape_features.ORIENTATIONS, _shape, has_field=True),
}


@dataclass(frozen=True, eq=False)
class Actions:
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
    def joined(cls, parts: Sequence["Actions"]) -> "Actions":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True, eq=False)
class Policy:
    """All that teaching learns.

    Attributes:
        method: A name in `METHODS`.
        network: R1 + R2 from the method's features. The paper's methods have no hidden layer.
        edge_weight: lambda.
        threshold: The probability of grasping at which closing and restarting are worth the same.
        hand: The one that it was taught with, whose collisions are among the paper's features.
    """

    method: str
    network: Network
    edge_weight: float
    threshold: float
    hand: Hand

    def probabilities(self, surface: Surface) -> tuple[Floats, Floats, Ints]:
        """(n, o) of grasping each point in each orientation; the frames; the kernel over points."""
        points = surface.points
        frames, edges = surface.frames(points), mdp.point_edges(points)
        features = METHOD_BY_NAME[self.method].features(points, points, frames, self.hand)
        rewards = self.network(features)
        probabilities = action_probabilities(rewards.astype(float))
        if self.method == "default":
            probabilities = mdp.neighbourhood_mean(probabilities, edges, _AVERAGING_ROUNDS)
        return probabilities, frames, edges

    def choose(self, surface: Surface) -> Actions:
        probabilities, frames, edges = self.probabilities(surface)
        labels, values = mdp.solve(self.rewards(probabilities), edges, self.edge_weight)
        closes = labels != mdp.RESTART
        orientations = METHOD_BY_NAME[self.method].orientations
        if self.method == "default":
            # The mean over a half turn falls between the steps, and is short where they disagree.
            mean = probabilities @ np.exp(2j * orientations)
            angles, scores = np.angle(mean) / 2, np.abs(mean)
        else:
            angles = orientations[np.where(closes, labels, probabilities.argmax(axis=1))]
            scores = np.where(closes, 1 / (1 + np.exp(-values)), 0.0)
        return Actions(rotated_about_z(frames, angles), closes, values, scores)

    def rewards(self, probabilities: Floats) -> Floats:
        """(n, o) R1 + R2, shifted so that a point's best is its log odds less the threshold's.

        The softmax spreads a grasp's probability over several orientations, all of which count
        against restarting; Algorithm 2 weighs only the best.
        """
        grasping = np.clip(probabilities.sum(axis=1, keepdims=True), _FLOOR, 1 - _FLOOR)
        margin = np.log(grasping / (1 - grasping) * (1 - self.threshold) / self.threshold)
        return margin + np.log(probabilities / probabilities.max(axis=1, keepdims=True))
