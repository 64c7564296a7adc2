"""Teaches the packaged model: shape on simulated tables, and appearance on real captures too.

python -m mrf_policy_ros.experiments.packaged_model scenes.json --out default_model.npz
"""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.experiments.grasp_tables import SimulatedTable
from mrf_policy_ros.experiments.real_scenes import RealScene, read_scenes
from mrf_policy_ros.manipulation.grasping.field_policy import FieldPolicy, Reward
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.settings import TeachSettings
from mrf_policy_ros.manipulation.teaching.appearance_training import (
    fit_image_weights,
    labelled_looks,
)
from mrf_policy_ros.manipulation.teaching.examples import Example
from mrf_policy_ros.manipulation.teaching.field_training import fit_field
from mrf_policy_ros.manipulation.teaching.shape_training import Schedule, fit_networks
from mrf_policy_ros.perception.appearance import image_features, scene_image
from mrf_policy_ros.perception.backbone import Backbone, load_backbone
from mrf_policy_ros.perception.scene import Scene
from mrf_policy_ros.recordings.cloud_files import read_cloud_file

TABLES, SINGLES, PICTURES, _UNSEEN = 1700, 400, 100, 40  # for shape, twice; colour; lambda
# Every point of a handle is labelled, so a label need not reach beyond its point.
_SCHEDULE = Schedule(
    100, 0.15, 0.08, near=0.004, far=0.008, widths=(192, 64), decay=0.1, remembered=60
)
_ROOT = 0.012  # m round a real handle, where points are left unlabelled
# Chosen on the real captures, with each source left out in turn. Thresholds are log odds.
_REAL_WEIGHT, _DECAY, _SHAPE_WEIGHT = 3, 1e-4, 0.6
_SHAPE_THRESHOLD, _THRESHOLD = 0.2, 1.0

Looks = tuple[Floats, Floats]
"""The image features of points on handles, and of other points."""


def taught_model(captures: Sequence[RealScene], backbone: Backbone, rng: Generator) -> GraspModel:
    """It counts each simulated cluster that shows a handle as one demonstration."""
    real = [real_looks(each, backbone, rng) for each in captures if each.cloud.colors is not None]
    examples = simulated_examples(TABLES, rng)
    policy = shape_policy(examples, simulated_examples(_UNSEEN, rng), rng)
    policy = with_appearance(policy, rendered_looks(backbone), real, backbone)
    handles = sum(len(each.positions) > 0 for each in examples)
    return GraspModel(
        policy, Hand(), TeachSettings(), handles, TABLES + SINGLES + PICTURES + len(real)
    )


def shape_policy(
    examples: Sequence[Example], unseen: Sequence[Example], rng: Generator
) -> FieldPolicy:
    """A copy of the network goes on to single objects. On real tables, that copy does worse."""
    closing, turning = fit_networks(examples, _SCHEDULE, rng, lambda share: None)
    singles = [each for _ in range(SINGLES) for each in SimulatedTable.single(rng).examples()]
    gently = replace(_SCHEDULE, rounds=1 + _SCHEDULE.rounds // 4, rate=0.001)
    mixed = [*examples[-2 * len(singles) :], *singles, *singles]
    tableless, _ = fit_networks(mixed, gently, rng, lambda share: None, closing)
    tableless.biases[-1][:] += _SHAPE_THRESHOLD  # an object alone has no clutter to mistake
    policy = fit_field(closing, turning, unseen, _SCHEDULE.near, _SCHEDULE.far)
    bias = -_SHAPE_THRESHOLD * policy.shape.shape_weight
    return replace(policy, shape=replace(policy.shape, bias=bias), tableless=tableless)


def with_appearance(
    policy: FieldPolicy, rendered: Looks, real: Iterable[Looks], backbone: Backbone
) -> FieldPolicy:
    grasped, others = zip(*real, strict=True)
    weights, bias = fit_image_weights(
        np.vstack([rendered[0], *grasped * _REAL_WEIGHT]),
        np.vstack([rendered[1][::2], *others]),
        _DECAY,
    )
    reward = Reward(_SHAPE_WEIGHT, bias - _THRESHOLD, weights, backbone.name, backbone.checksum)
    return replace(policy, appearance=reward)


def simulated_examples(count: int, rng: Generator) -> list[Example]:
    return [example for _ in range(count) for example in SimulatedTable.random(rng).examples()]


def rendered_looks(backbone: Backbone) -> Looks:
    """Of the same pictures every time, so that a benchmark can fit the image weights again."""
    examples, rng = [], np.random.default_rng(1)
    for _ in range(PICTURES):
        table = SimulatedTable.random(rng, colored=True)
        if table.scene.clusters:
            examples += _pictured(table.examples(), table.scene, backbone, (False,))
    return labelled_looks(examples, _SCHEDULE.near, _SCHEDULE.far, rng)


def real_looks(capture: RealScene, backbone: Backbone, rng: Generator) -> Looks:
    examples = []
    for surface in capture.scene.clusters:
        gaps = [handle.distances(surface.points) for handle in capture.handles]
        gap = np.min([np.full(len(surface.points), np.inf), *gaps], axis=0)
        grasped = surface.points[gap <= 0]
        examples.append(Example(surface, grasped, np.zeros_like(grasped), gap <= _ROOT))
    ways = (False, True) if capture.handles else (False,)
    return labelled_looks(
        _pictured(examples, capture.scene, backbone, ways), _SCHEDULE.near, _SCHEDULE.far, rng
    )


def _pictured(
    examples: list[Example], scene: Scene, backbone: Backbone, mirrored: tuple[bool, ...]
) -> list[Example]:
    image = scene_image(scene)
    looks = zip(*(image_features(scene, image, backbone, way) for way in mirrored), strict=True)
    return [replace(each, looks=own) for each, own in zip(examples, looks, strict=True)]


def add_capture_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenes", type=Path, help="a scenes.json of labelled captures")
    parser.add_argument(
        "--plain", type=Path, nargs="*", default=[], help="coloured clouds with no handle"
    )
    parser.add_argument(
        "--plain-source", default="PointCloudLibrary/data", help="where those are from"
    )


def plain_captures(arguments: argparse.Namespace) -> list[RealScene]:
    return [
        RealScene(file.stem, arguments.plain_source, read_cloud_file(file))
        for file in arguments.plain
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_capture_arguments(parser)
    parser.add_argument("--out", type=Path, required=True, help="the model's file")
    arguments = parser.parse_args()
    captures = [*read_scenes(arguments.scenes), *plain_captures(arguments)]
    model = taught_model(captures, load_backbone(""), np.random.default_rng(0))
    model.save(arguments.out)
    print(model.describe())


if __name__ == "__main__":
    main()
