import weakref
from dataclasses import replace

import numpy as np
import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.experiments.grasp_scenes import is_by_body, is_correct
from mrf_policy_ros.experiments.teacher import body_lesson, handle_lesson
from mrf_policy_ros.sim.tabletop.objects import make_item
from mrf_policy_ros.sim.tabletop.shapes import transform
from mrf_policy_ros.tasks.grasping.hand import Hand
from mrf_policy_ros.tasks.grasping.model import GraspModel
from mrf_policy_ros.tasks.grasping.pooling import pooled
from mrf_policy_ros.tasks.grasping.settings import TeachSettings
from mrf_policy_ros.tasks.grasping.teaching import Lessons, teach
from mrf_policy_ros.tasks.grasping.types import Pose
from support.grasp_lessons import UNFILTERED, pictured

QUICK = TeachSettings(method="regression")


@pytest.fixture(scope="module")
def jug():
    return make_item("jug", np.random.default_rng(0))


@pytest.fixture(scope="module")
def lesson(jug):
    return list(handle_lesson(jug, np.random.default_rng(0)))


def examples_of(demonstrations):
    lessons = Lessons()
    assert not any(map(lessons.add, demonstrations))
    return pooled(lessons._sightings())


def test_six_wrap_grasps_teach_the_body_with_the_filters_on(jug):
    shown = body_lesson(jug, np.random.default_rng(0))
    model, _ = teach(replace(each, to_fixed=None) for each in shown)
    pictures = [pictured(kind, seed) for kind in ("small_mug", "jug") for seed in range(310, 314)]
    assert sum(is_by_body(model.plan(view.points), item, view) for item, view in pictures) >= 7


def test_the_papers_method_learns_handles_and_a_positive_lambda(lesson):
    model, _ = teach(lesson, TeachSettings(method="al_mrf"))
    pictures = [pictured("jug", seed) for seed in range(310, 318)]
    plans = [model.plan(view.points, None, UNFILTERED) for _, view in pictures]
    assert model.policy.smoothness > 0.1
    correct = sum(is_correct(plan, *each) for plan, each in zip(plans, pictures, strict=True))
    assert correct >= 3


def test_another_hand_is_saved_with_the_model_and_sets_the_poses(lesson):
    hand = Hand(finger_offsets=(0, 0), finger_sides=(1, -1), standoff=0.13)
    model = GraspModel.load(teach(lesson[:2], TeachSettings(method="maxent"), hand)[0].to_bytes())
    best = model.plan(lesson[0].points, None, UNFILTERED).grasps[0]
    assert model.hand == hand
    assert best.position - best.hand_pose.position == pytest.approx(0.13 * best.axes[:, 2])


def test_bad_demonstrations_are_named_and_the_rest_teach_the_same(lesson):
    good = lesson[0]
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
        lesson[1],
    ]
    model, rejections = teach(mixed, QUICK)
    assert [each.name for each in rejections] == list(bad)
    assert all(each.name in each.cause for each in rejections)
    clean = teach(lesson[:2], QUICK)[0]
    assert np.array_equal(model.policy.network.weights[0], clean.policy.network.weights[0])


def test_with_nothing_usable_the_error_gives_the_causes(lesson):
    with pytest.raises(InputError, match="jug 0: the cloud is empty"):
        teach([replace(lesson[0], points=np.empty((0, 3)))])
    with pytest.raises(InputError, match="no demonstration"):
        teach([])


def test_only_the_latest_cloud_is_kept(lesson):
    lessons, clouds = Lessons(), []
    for each in lesson[:3]:
        points = each.points.copy()
        clouds.append(weakref.ref(points))
        lessons.add(replace(each, points=points))
    assert [cloud() is None for cloud in clouds] == [True, True, False]


def test_grasps_are_pooled_across_views_and_land_on_the_handle(jug, lesson):
    examples = examples_of(lesson)
    assert sum(len(each.positions) for each in examples) > 2 * len(lesson)
    for example, shown in zip(examples, lesson, strict=True):
        assert jug.handle.contains(transform(shown.to_fixed, example.positions)).all()


def test_nothing_is_pooled_once_the_object_has_turned_or_changed(lesson):
    first = lesson[0]
    again = replace(first, points=first.points[1:])
    half_turn = replace(again, to_fixed=np.diag([-1.0, -1, 1, 1]) @ first.to_fixed)
    counts = [
        [len(example.positions) for example in examples_of([first, second])]
        for second in (again, half_turn, replace(again, source="another bag"))
    ]
    assert counts == [[2, 2], [1, 1], [1, 1]]
