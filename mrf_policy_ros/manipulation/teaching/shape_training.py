"""Fits the default method's network: maximum entropy over the orientations and restart."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.network import Adam, Network
from mrf_policy_ros.manipulation.policy import Policy
from mrf_policy_ros.manipulation.teaching.augmentation import augmented
from mrf_policy_ros.manipulation.teaching.examples import Example, Progress
from mrf_policy_ros.manipulation.teaching.threshold import calibrated
from mrf_policy_ros.perception.shape_features import (
    FEATURE_COUNT,
    ORIENTATIONS,
    Bytes,
    mirror_orders,
    shape_features,
)
from mrf_policy_ros.perception.surface import ball_moments, rotated_about_z

_NEAR, _FAR = 0.01, 0.025  # m from a grasp: nearer points share it, and farther ones restart
_SPREAD = np.radians(12)  # of a demonstrated orientation
_WIDTHS = (FEATURE_COUNT, 80, 32)
_MIDDLE = 80.0  # features enter the network as (feature - _MIDDLE) / _MIDDLE
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 13
_VARIANTS, _GRASPS, _RESTARTS = 128, 24, 160  # in a round; points of each kind from a variant
# Each pair is for few and for many examples. A few must stand for shapes that they do not show.
_FEW, _MANY = 20, 100
_SIZE_SPREAD, _DROPOUT, _SAME_PART = (0.65, 0.2), (0.35, 0.05), (0.16, 0.0)
_PASSES, _BATCH, _RATE, _DECAY = 2, 128, 0.004, 0.3
_EDGE_WEIGHT = 0.5


def fit_default_policy(
    examples: Sequence[Example], hand: Hand, rng: Generator, progress: Progress
) -> Policy:
    """A network from variants of the examples. Lambda is fixed, and small."""
    return calibrated(
        Policy("default", _fit_network(examples, rng, progress), _EDGE_WEIGHT, 0.5, hand), examples
    )


def _fit_network(examples: Sequence[Example], rng: Generator, progress: Progress) -> Network:
    """Each round draws new variants, so memory does not grow with the number of examples."""
    spread, dropout, tolerance = (
        float(np.interp(len(examples), (_FEW, _MANY), pair))
        for pair in (_SIZE_SPREAD, _DROPOUT, _SAME_PART)
    )
    examples = [example.with_parts_unlabelled(tolerance) for example in examples]
    network = Network.random(_WIDTHS, rng)
    optimiser, mirrors = Adam(network, _DECAY), mirror_orders()
    rounds = min(_FEWEST_ROUNDS + len(examples) // 8, _MOST_ROUNDS)
    queue = np.resize(rng.permutation(len(examples)), (rounds, _VARIANTS))
    for done, indices in enumerate(queue):
        progress(done / rounds)
        drawn = [_samples(augmented(examples[index], spread, rng), rng) for index in indices]
        features, targets = map(np.concatenate, zip(*drawn, strict=True))
        order = np.concatenate([rng.permutation(len(targets)) for _ in range(_PASSES)])
        batches = np.array_split(order, 1 + len(order) // _BATCH)
        for step, batch in enumerate(batches):
            mirrored = features[batch].take(mirrors[step % len(mirrors)], axis=2)
            inputs = _inputs(mirrored, dropout, rng)
            optimiser.step(
                inputs, targets[batch], _RATE * (1 - (done + step / len(batches)) / rounds)
            )
    return network.for_raw_inputs(np.full(FEATURE_COUNT, _MIDDLE), np.full(FEATURE_COUNT, _MIDDLE))


def _inputs(features: Bytes, dropout: float, rng: Generator) -> Floats:
    kept = rng.random((len(features), 1, FEATURE_COUNT), dtype=np.float32) >= dropout
    inputs = features - np.float32(_MIDDLE)
    inputs *= kept * np.float32(1 / (_MIDDLE * (1 - dropout)))
    return inputs


def _samples(example: Example, rng: Generator) -> tuple[Bytes, Floats]:
    """Features (k, o, d) of some points, and the teacher's probability of each orientation."""
    points = example.surface.points
    near, far = example.split(_NEAR, _FAR)
    near = rng.choice(near, _GRASPS) if len(near) else near
    far = _hard_negatives(far, points, rng) if len(far) else far
    if len(marked := np.flatnonzero(example.forbidden())):
        far = np.concatenate([far, rng.choice(marked, _GRASPS)])
    sites = points[np.concatenate([near, far])]
    frames = rotated_about_z(example.surface.frames(sites), rng.uniform(0, 2 * np.pi, len(sites)))
    targets = np.zeros((len(sites), len(ORIENTATIONS)), np.float32)
    if len(near):
        errors = example.angles(sites[: len(near)], frames[: len(near)])[:, None] - ORIENTATIONS
        closeness = np.exp(-0.5 * (np.sin(errors) / _SPREAD) ** 2)
        targets[: len(near)] = closeness / closeness.sum(axis=1, keepdims=True)
    return shape_features(points, sites, frames), targets


def _hard_negatives(far: Ints, points: Floats, rng: Generator) -> Ints:
    """A sample of `far` that favours rims, spouts and edges over the many points of broad walls."""
    weights = ball_moments(points[far], points, 0.02).counts ** -2.0
    return rng.choice(far, _RESTARTS, p=weights / weights.sum())
