import weakref
from dataclasses import replace

import numpy as np
import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.experiments.grasp_scenes import is_by_body, is_correct
from mrf_policy_ros.experiments.teacher import (
    body_demonstrations,
    handle_demonstrations,
    handle_grasps,
)
from mrf_policy_ros.manipulation.demonstration import Demonstration
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.settings import TeachSettings
from mrf_policy_ros.manipulation.teaching.pooling import pooled
from mrf_policy_ros.manipulation.teaching.training_set import TrainingSet, teach
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.scene import read_scene
from mrf_policy_ros.sim.tabletop.objects import make_item
from mrf_policy_ros.sim.tabletop.shapes import transform
from support.grasp_clouds import UNFILTERED, pictured

QUICK = TeachSettings(method="regression")


@pytest.fixture(scope="module")
def jug():
    return make_item("jug", np.random.default_rng(0))


@pytest.fixture(scope="module")
def demonstrations(jug):
    return list(handle_demonstrations(jug, np.random.default_rng(0)))


def examples_of(demonstrations):
    training_set = TrainingSet()
    assert not any(map(training_set.add, demonstrations))
    return pooled(training_set._registered())


def test_six_wrap_grasps_teach_the_body_with_the_filters_on(jug):
    shown = body_demonstrations(jug, np.random.default_rng(0))
    model, _ = teach(replace(each, to_fixed=None) for each in shown)
    pictures = [pictured(kind, seed) for kind in ("small_mug", "jug") for seed in range(310, 314)]
    assert sum(is_by_body(model.plan(view.points), item, view) for item, view in pictures) >= 7


def test_the_papers_method_learns_handles_and_a_positive_lambda(demonstrations):
    model, _ = teach(demonstrations, TeachSettings(method="al_mrf"))
    pictures = [pictured("jug", seed) for seed in range(310, 318)]
    plans = [model.plan(view.points, None, UNFILTERED) for _, view in pictures]
    assert model.policy.edge_weight > 0.1
    correct = sum(is_correct(plan, *each) for plan, each in zip(plans, pictures, strict=True))
    assert correct >= 3


def test_another_hand_is_saved_with_the_model_and_sets_the_poses(demonstrations):
    hand = Hand(finger_offsets=(0, 0), finger_sides=(1, -1), standoff=0.13)
    model = GraspModel.load(
        teach(demonstrations[:2], TeachSettings(method="maxent"), hand)[0].to_bytes()
    )
    best = model.plan(demonstrations[0].points, None, UNFILTERED).grasps[0]
    assert model.hand == hand
    assert best.position - best.hand_pose.position == pytest.approx(0.13 * best.axes[:, 2])


def test_bad_demonstrations_are_named_and_the_rest_teach_the_same(demonstrations):
    good = demonstrations[0]
    table = transform(np.linalg.inv(good.to_fixed), np.array([0, 0.2, 0]))
    bad = {
        "too far from any": {"grasp": replace(good.grasp, position=good.grasp.position / 2)},
        "on the table": {"grasp": replace(good.grasp, position=table)},
        "quaternion is zero": {"grasp": Pose(good.grasp.position, np.zeros(4))},
        "empty": {"points": np.empty((0, 3))},
        "millimetres": {"points": 1000 * good.points},
        "not a rigid": {"points": good.points[1:], "to_fixed": np.zeros((4, 4))},
    }
    mixed = [
        good,
        *(replace(good, name=cause, **change) for cause, change in bad.items()),
        demonstrations[1],
    ]
    model, rejections = teach(mixed, QUICK)
    assert [each.name for each in rejections] == list(bad)
    assert all(each.name in each.cause for each in rejections)
    clean = teach(demonstrations[:2], QUICK)[0]
    assert np.array_equal(model.policy.network.weights[0], clean.policy.network.weights[0])


def test_with_nothing_usable_the_error_gives_the_causes(demonstrations):
    with pytest.raises(InputError, match="jug 0: the cloud is empty"):
        teach([replace(demonstrations[0], points=np.empty((0, 3)))])
    with pytest.raises(InputError, match="no demonstration"):
        teach([])


def test_only_the_latest_cloud_is_kept(demonstrations):
    training_set, clouds = TrainingSet(), []
    for each in demonstrations[:3]:
        points = each.points.copy()
        clouds.append(weakref.ref(points))
        training_set.add(replace(each, points=points))
    assert [cloud() is None for cloud in clouds] == [True, True, False]


def test_grasps_are_pooled_across_views_and_land_on_the_handle(jug, demonstrations):
    examples = examples_of(demonstrations)
    assert sum(len(each.positions) for each in examples) > 2 * len(demonstrations)
    for example, shown in zip(examples, demonstrations, strict=True):
        assert jug.handle.contains(transform(shown.to_fixed, example.positions)).all()


def test_nothing_is_pooled_once_the_object_has_turned_or_changed(demonstrations):
    first = demonstrations[0]
    again = replace(first, points=first.points[1:])
    half_turn = replace(again, to_fixed=np.diag([-1.0, -1, 1, 1]) @ first.to_fixed)
    counts = [
        [len(example.positions) for example in examples_of([first, second])]
        for second in (again, half_turn, replace(again, source="another bag"))
    ]
    assert counts == [[2, 2], [1, 1], [1, 1]]


def test_progress_rises_to_one(demonstrations):
    shares = []
    teach(demonstrations[:1], QUICK, progress=shares.append)
    assert len(shares) > 1 and shares == sorted(shares) and shares[-1] == 1


def test_a_model_taught_on_a_cropped_cloud_takes_no_notice_of_tables():
    item, view = pictured("jug", table=False)
    grasp = handle_grasps(item, view.points, view.camera_pose, 0.02)[1]
    model = GraspModel.load(teach([Demonstration("cropped", view.points, grasp)])[0].to_bytes())
    (surface,) = read_scene(pictured("jug")[1].points, None, UNFILTERED).clusters
    on_table, alone = (
        model.policy.choose(replace(surface, table=t)) for t in (surface.table, None)
    )
    assert on_table.closes.any() and np.array_equal(on_table.values, alone.values)
