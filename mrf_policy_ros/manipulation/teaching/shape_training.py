"""Fits the default method's two networks by maximum entropy: where to close, and how to turn."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.manipulation.grasping.network import Adam, Perceptron
from mrf_policy_ros.manipulation.teaching.augmentation import augmented
from mrf_policy_ros.manipulation.teaching.examples import Example, ShareDone
from mrf_policy_ros.perception import place_features, shape_features
from mrf_policy_ros.perception.shape_features import Bytes, Surroundings
from mrf_policy_ros.perception.surface import ball_moments, rotated_about_z

# Tuned on simulated objects that were not taught.
_MIDDLE = 80.0  # features enter a network as (feature - _MIDDLE) / _MIDDLE
_VARIANTS, _GRASPS, _RESTARTS = 64, 24, 160  # in a round; points of each kind from a variant
_BATCH = 128
_TURNING_WIDTHS = (48, 24)
_FEW, _MANY = 20, 100  # examples

Samples = tuple[Bytes, Floats]
"""Features (k, actions, d), and the teacher's probability of each action (k, actions)."""


@dataclass(frozen=True)
class Schedule:
    """How a network is trained.

    Attributes:
        rounds: Each draws new variants of the examples, so memory does not grow with their number.
        size_spread: A variant's size changes by a factor of up to its exponential.
        same_part: How unlike a grasped spot the rest of its part may be, and be left unlabelled.
        upright_dropout: The share of samples that lose all features of the upright frame. With
            those, a few examples would teach where their part is, and not what it is like.
        near, far: In m from a grasp: nearer points share it, and farther ones restart.
        widths: Of the hidden layers of the network for closing.
        remembered: How many rounds' samples each round draws on, its own included.
    """

    rounds: int
    size_spread: float
    dropout: float
    same_part: float = 0.0
    upright_dropout: float = 0.0
    near: float = 0.01
    far: float = 0.025
    widths: tuple[int, ...] = (80, 32)
    rate: float = 0.003
    decay: float = 0.3
    remembered: int = 2

    @classmethod
    def for_examples(cls, count: int) -> "Schedule":
        """A few examples must stand for shapes that they do not show, so they are varied more."""
        pairs = (0.65, 0.2), (0.35, 0.05), (0.16, 0.0), (0.5, 0.0), (0.005, 0.003)
        spread, dropout, same_part, upright, rate = (
            float(np.interp(count, (_FEW, _MANY), each)) for each in pairs
        )
        rounds = int(np.interp(count, (3, 6, 60), (3, 6, 18)))
        return cls(rounds, spread, dropout, same_part, upright, rate=rate)

    def variant(self, example: Example, rng: Generator) -> Example:
        return augmented(example, self.size_spread, rng)


def fit_networks(
    examples: Sequence[Example],
    schedule: Schedule,
    rng: Generator,
    progress: ShareDone,
    start: Perceptron | None = None,
) -> tuple[Perceptron, Perceptron]:
    """For closing, of the place features; and for turning, of the shape features.

    The first goes on from `start`, if that is given.
    """
    learners = [
        _Learner(place_features.mirror_orders(), schedule.widths, schedule, rng, start),
        _Learner(shape_features.mirror_orders(), _TURNING_WIDTHS, schedule, rng),
    ]
    queue = np.resize(rng.permutation(len(examples)), (schedule.rounds, _VARIANTS))
    for done, indices in enumerate(queue):
        progress(done / schedule.rounds)
        drawn = [_samples(schedule.variant(examples[k], rng), schedule, rng) for k in indices]
        for learner, samples in zip(learners, zip(*drawn, strict=True), strict=True):
            learner.train(samples, done)
    return learners[0].network(), learners[1].network()


class _Learner:
    """A network in training, and the samples of its latest rounds."""

    def __init__(
        self,
        mirrors: Ints,
        widths: tuple[int, ...],
        schedule: Schedule,
        rng: Generator,
        start: Perceptron | None = None,
    ) -> None:
        self._mirrors, self._schedule, self._rng = mirrors, schedule, rng
        self._network = Perceptron.random((mirrors.shape[1], *widths), rng)
        if start is not None:
            ones = np.ones(mirrors.shape[1])
            self._network = copy.deepcopy(start).for_raw_inputs(-ones, ones / _MIDDLE)
        self._optimiser = Adam(self._network, schedule.decay)
        self._rounds: list[Samples] = []

    def train(self, samples: Sequence[Samples], rounds_done: int) -> None:
        """Takes in a round's samples. Then it learns from them, and twice as many older ones."""
        schedule, rng = self._schedule, self._rng
        self._rounds = [_joined(samples), *self._rounds[: schedule.remembered - 1]]
        chosen = [0, *rng.integers(len(self._rounds), size=2)]
        features, targets = _joined([self._rounds[k] for k in chosen])
        if not len(targets):
            return
        batches = np.array_split(rng.permutation(len(targets)), 1 + len(targets) // _BATCH)
        for step, batch in enumerate(batches):
            mirrored = features[batch].take(self._mirrors[step % len(self._mirrors)], axis=2)
            rate = schedule.rate * (1 - (rounds_done + step / len(batches)) / schedule.rounds)
            self._optimiser.step(_inputs(mirrored, schedule, rng), targets[batch], rate)

    def network(self) -> Perceptron:
        middles = np.full(self._mirrors.shape[1], _MIDDLE)
        return self._network.for_raw_inputs(middles, middles)


def _joined(samples: Sequence[Samples]) -> Samples:
    features, targets = map(np.concatenate, zip(*samples, strict=True))
    return features, targets


def _inputs(features: Bytes, schedule: Schedule, rng: Generator) -> Floats:
    def kept(shape: tuple[int, ...], dropout: float) -> Floats:
        is_kept = rng.integers(256, size=shape, dtype=np.uint8) >= 256 * dropout
        return is_kept * np.float32(1 / (1 - dropout))

    inputs = (features - np.float32(_MIDDLE)) / np.float32(_MIDDLE)
    inputs *= kept(features[:, :1].shape, schedule.dropout)
    inputs[..., shape_features.FEATURE_COUNT :] *= kept(
        (len(features), 1, 1), schedule.upright_dropout
    )
    return inputs


def _samples(example: Example, schedule: Schedule, rng: Generator) -> tuple[Samples, Samples]:
    """Of closing, at some of the points; and of turning, at those of them that were grasped."""
    surface, points = example.surface, example.surface.points
    near, far = example.split(schedule.near, schedule.far)
    near = rng.choice(near, _GRASPS) if len(near) else near
    far = _thin_places(far, points, _RESTARTS, rng) if len(far) else far
    sites, around = points[np.concatenate([near, far])], Surroundings(points)
    frames, closes = surface.frames(sites), np.arange(len(sites)) < len(near)
    places = place_features.place_features(surface, around, sites, frames)
    turned = rotated_about_z(frames[closes], rng.uniform(0, 2 * np.pi, len(near)))
    shares = example.orientation_shares(sites[closes], turned)
    return (
        (places[:, None], closes[:, None].astype(np.float32)),
        (around.features(sites[closes], turned), shares.astype(np.float32)),
    )


def _thin_places(far: Ints, points: Floats, count: int, rng: Generator) -> Ints:
    """A sample of `far` that favours rims, spouts and edges over the many points of broad walls."""
    weights = ball_moments(points[far], points, 0.02).counts ** -2.0
    return rng.choice(far, count, p=weights / weights.sum())
