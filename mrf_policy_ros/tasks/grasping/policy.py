"""A learned reward and field, applied to one object."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.tasks.grasping import mdp
from mrf_policy_ros.tasks.grasping.examples import Example
from mrf_policy_ros.tasks.grasping.hand import Hand
from mrf_policy_ros.tasks.grasping.methods import METHOD_BY_NAME
from mrf_policy_ros.tasks.grasping.network import Network, action_probabilities
from mrf_policy_ros.tasks.grasping.surface import Surface, turned

_AVERAGING_ROUNDS = 2
_FLOOR = 1e-6  # of a probability
# Of the probability at the demonstrated points, by the number of examples. New objects look less
# like a few examples than like many.
_THRESHOLD_SHARE = (10, 100), (0.28, 0.58)
_CALIBRATED_ON, _DEMONSTRATED = 24, 0.01  # examples; m from a grasp


@dataclass(frozen=True, eq=False)
class Choices:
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
    def joined(cls, parts: Sequence["Choices"]) -> "Choices":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True, eq=False)
class Policy:
    """All that teaching learns.

    Attributes:
        method: A name in `METHODS`.
        network: R1 + R2 from the method's features. The paper's methods have no hidden layer.
        smoothness: lambda.
        threshold: The probability of grasping at which closing and restarting are worth the same.
    """

    method: str
    network: Network
    smoothness: float
    threshold: float

    def probabilities(self, surface: Surface, hand: Hand) -> tuple[Floats, Floats, Ints]:
        """(n, o) of grasping each point in each orientation; the frames; the kernel over points."""
        points = surface.points
        frames, edges = surface.frames(points), mdp.point_edges(points)
        rewards = self.network(METHOD_BY_NAME[self.method].features(points, points, frames, hand))
        probabilities = action_probabilities(rewards.astype(float))
        if self.method == "default":
            probabilities = mdp.neighbourhood_mean(probabilities, edges, _AVERAGING_ROUNDS)
        return probabilities, frames, edges

    def choose(self, surface: Surface, hand: Hand) -> Choices:
        probabilities, frames, edges = self.probabilities(surface, hand)
        labels, values = mdp.solve(self.rewards(probabilities), edges, self.smoothness)
        closes = labels != mdp.RESTART
        orientations = METHOD_BY_NAME[self.method].orientations
        if self.method == "default":
            # The mean over a half turn falls between the steps, and is short where they disagree.
            mean = probabilities @ np.exp(2j * orientations)
            angles, scores = np.angle(mean) / 2, np.abs(mean)
        else:
            angles = orientations[np.where(closes, labels, probabilities.argmax(axis=1))]
            scores = np.where(closes, 1 / (1 + np.exp(-values)), 0.0)
        return Choices(turned(frames, angles), closes, values, scores)

    def rewards(self, probabilities: Floats) -> Floats:
        """(n, o) R1 + R2, shifted so that a point's best is its log odds less the threshold's.

        The softmax spreads a grasp's probability over several orientations, all of which count
        against restarting; Algorithm 2 weighs only the best.
        """
        grasping = np.clip(probabilities.sum(axis=1, keepdims=True), _FLOOR, 1 - _FLOOR)
        margin = np.log(grasping / (1 - grasping) * (1 - self.threshold) / self.threshold)
        return margin + np.log(probabilities / probabilities.max(axis=1, keepdims=True))


def calibrated(policy: Policy, examples: Sequence[Example], hand: Hand) -> Policy:
    """`policy`, restarting well below the probability that it gives the teacher's own grasps.

    No fixed threshold would do: a grasp on a vessel's body looks just like the rest of the body,
    where the teacher did not grasp, so its probability stays low.
    """
    grasped = [example for example in examples if len(example.positions)]
    taught = []
    for example in grasped[:: 1 + len(grasped) // _CALIBRATED_ON]:
        near, _ = example.split(_DEMONSTRATED, np.inf)
        taught.append(policy.probabilities(example.surface, hand)[0][near].sum(axis=1).mean())
    share = np.interp(len(examples), *_THRESHOLD_SHARE)
    return replace(policy, threshold=float(share * np.mean(taught)))
