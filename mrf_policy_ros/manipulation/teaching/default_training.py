"""Teaches the default method: the shape's network, the field, the image weights, the threshold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.manipulation.grasping.field_policy import FieldPolicy, Reward
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.teaching.appearance_training import (
    fit_image_weights,
    labelled_looks,
)
from mrf_policy_ros.manipulation.teaching.examples import Example, ShareDone
from mrf_policy_ros.manipulation.teaching.field_training import fit_field
from mrf_policy_ros.manipulation.teaching.shape_training import Schedule, fit_networks
from mrf_policy_ros.manipulation.teaching.threshold import (
    DEMONSTRATED,
    calibrating,
    threshold_share,
)
from mrf_policy_ros.perception.backbone import Backbone
from mrf_policy_ros.perception.shape_features import Surroundings

_UNSEEN = 16  # variants that lambda is fitted on
# Compared by teaching one grasp of a real mug, and taking the mugs of other sources.
_NEAR, _FAR = 0.012, 0.035  # m from a grasp. A token is coarser than the shape's points
_DECAY = 0.01  # for one picture of a grasp; it falls with their number
_CONTRAST = 8.0  # log odds between the grasped points and the boundary that the image weights draw
_LENIENCE = 1.5  # log odds: other objects look less like the demonstrated one than it does itself
# The network's weight beside the image's, by the number of objects that were grasped. From a few,
# it is sure of what it has never seen.
_SHAPE_WEIGHT = (1, 10, 100), (0.03, 0.15, 0.6)
_AGREEMENT, _PRIOR_TOLL = 0.7, 1.7  # a share of the examples; log odds, lest any handle will do
_PRIOR_LAMBDA = 0.2  # more erases a small handle
_FOUND = 0.5  # the least log odds of a demonstrated place
_MOST_BIAS = 6.0  # a demonstration that needs more contradicts the others

_Shown = list[tuple[Floats, Ints, Ints]]
"""For each example: the rewards for closing, the kernel, and the points that were demonstrated."""


def fit_default_policy(
    examples: Sequence[Example], backbone: Backbone | None, rng: Generator, progress: ShareDone
) -> FieldPolicy:
    """With a `backbone`, it also learns from the examples that have its features."""
    schedule = Schedule.for_examples(len(examples))
    examples = [example.with_parts_unlabelled(schedule.same_part) for example in examples]
    knows_tables = bool(np.mean([each.surface.table is not None for each in examples]) > 0.25)
    if not knows_tables:
        examples = [replace(each, surface=replace(each.surface, table=None)) for each in examples]
    networks = fit_networks(examples, schedule, rng, lambda share: progress(0.85 * share))
    chosen = np.resize(rng.permutation(len(examples)), _UNSEEN)
    unseen = [schedule.variant(examples[index], rng) for index in chosen]
    policy = fit_field(*networks, unseen, schedule.near, schedule.far)
    policy = replace(policy, knows_tables=knows_tables)
    policy = replace(policy, shape=_shape_reward(policy, examples))
    colored = [example for example in examples if example.looks]
    if backbone is None or not calibrating(colored):
        return policy
    return replace(policy, appearance=_appearance_reward(policy, colored, backbone, rng))


def _shape_reward(policy: FieldPolicy, examples: Sequence[Example]) -> Reward:
    """It closes above a share of the probability that it gives the demonstrations."""
    shown = _demonstrated(policy, examples, in_color=False)
    probability = np.mean([expit(rewards[near]).mean() for rewards, _, near in shown])
    bias = -float(logit(threshold_share(examples) * probability))
    return replace(policy.shape, bias=_finding_all(policy, shown, bias))


def _appearance_reward(
    policy: FieldPolicy, examples: Sequence[Example], backbone: Backbone, rng: Generator
) -> Reward:
    count = sum(len(example.positions) > 0 for example in examples)
    grasped, others = labelled_looks(examples, _NEAR, _FAR, rng)
    weights, bias = fit_image_weights(grasped, others, _DECAY / count)
    gain = _CONTRAST / max(np.mean(grasped @ weights) + bias, 0.1)
    shape_weight = float(np.interp(count, *_SHAPE_WEIGHT))
    reward = Reward(shape_weight, gain * bias, gain * weights, backbone.name, backbone.checksum)
    if policy.knows_tables and _shows_handles(examples, backbone):
        reward = _with_packaged_prior(reward)
    policy = replace(policy, appearance=reward)
    shown = _demonstrated(policy, examples, in_color=True)
    return replace(reward, bias=reward.bias + _finding_all(policy, shown, _LENIENCE, True))


def _shows_handles(examples: Sequence[Example], backbone: Backbone) -> bool:
    """Whether the packaged model would close where the teacher did."""
    packaged = _packaged_policy()
    assert packaged.appearance is not None
    if not backbone.has_checksum(packaged.appearance.checksum):
        return False
    shown = _demonstrated(packaged, examples, in_color=True)
    return bool(np.mean([rewards[near].max() > 0 for rewards, _, near in shown]) > _AGREEMENT)


def _with_packaged_prior(taught: Reward) -> Reward:
    """The sum of two rewards: one says which handles, the other how they look from any side."""
    packaged = _packaged_policy()
    prior = packaged.appearance
    assert prior is not None
    return replace(
        taught,
        bias=taught.bias + prior.bias - _PRIOR_TOLL,
        image_weights=taught.image_weights + prior.image_weights,
        prior=packaged.closing.scaled(prior.shape_weight),
        most_edge_weight=_PRIOR_LAMBDA,
    )


def _packaged_policy() -> FieldPolicy:
    policy = default_model().policy
    assert isinstance(policy, FieldPolicy)
    return policy


def _demonstrated(policy: FieldPolicy, examples: Sequence[Example], in_color: bool) -> _Shown:
    shown = []
    for example in calibrating(examples):
        surface, looks = example.surface, example.looks[0] if in_color else None
        rewards = policy.rewards(surface, Surroundings(surface.points), looks)
        shown.append((rewards, surface.edges, example.split(DEMONSTRATED, np.inf)[0]))
    return shown


def _finding_all(policy: FieldPolicy, shown: _Shown, bias: float, in_color: bool = False) -> float:
    """`bias`, raised if that is needed to close on each demonstrated object again."""
    for rewards, edges, near in shown:
        while (
            policy.log_odds(rewards + bias, edges, in_color)[near].max() < _FOUND
            and bias < _MOST_BIAS
        ):
            bias += _FOUND / 2
    return bias
