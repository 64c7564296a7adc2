"""Places marked as never to be grasped."""

from dataclasses import replace

import numpy as np
import pytest

from mrf_policy_ros.cli.main import main
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.experiments.real_scenes import mug_demonstration
from mrf_policy_ros.manipulation.demonstration import Demonstration
from mrf_policy_ros.manipulation.grasping.model_files import default_model, load_model
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.manipulation.teaching.training_set import teach
from mrf_policy_ros.recordings.demonstration_bag import write_demonstration_bag
from support.captures import captures
from support.grasp_bags import demonstrations
from support.grasp_clouds import pictured

EVERY_KIND = [PlanSettings(fallback=True, max_grasps=30), PlanSettings(unfiltered=True)]


def distance(plan, pose):
    return min((np.linalg.norm(g.position - pose.position) for g in plan.grasps), default=np.inf)


def mark_on_best(model, points, settings=None, colors=None):
    best = model.plan(points, None, settings, colors).grasps[0]
    return Demonstration("mark", points, best, source="other", colors=colors, negative=True)


def test_a_mark_clears_its_place_keeps_the_demonstration_and_lowers_like_places():
    shown = demonstrations()[0]
    before, _ = teach([shown])
    mark = mark_on_best(before, demonstrations()[1].points)
    after = load_model(teach([shown, mark])[0].to_bytes())
    for settings in EVERY_KIND:
        assert distance(after.plan(mark.points, None, settings), mark.grasp) > 0.02
    assert distance(after.plan(shown.points), shown.grasp) < 0.015
    third = [model.plan(demonstrations()[2].points).grasps[0].score for model in (before, after)]
    assert third[1] < 0.9 * third[0]


def test_marks_alone_correct_the_starting_model_through_a_bag(tmp_path):
    sensor, can = np.array([0.3, -0.2, 0.1]), pictured("can")[1].image
    fallback = mark_on_best(default_model(), can, EVERY_KIND[0])
    handle = mark_on_best(default_model(), demonstrations()[0].points)
    with pytest.raises(InputError, match="every demonstration is negative"):
        teach([handle])
    write_demonstration_bag(tmp_path / "marks", [fallback, handle])
    assert main(["teach", str(tmp_path / "marks"), "--out", str(tmp_path / "m.npz")]) == 0
    model = load_model(tmp_path / "m.npz")
    for mark in (fallback, handle):  # as a file may hold it: unordered, and with a viewpoint
        points = mark.points.reshape(-1, 3)[::-1] + sensor
        plan = model.plan(points, sensor, EVERY_KIND[0])
        moved = replace(mark.grasp, position=mark.grasp.position + sensor)
        assert 0.02 < distance(plan, moved) < np.inf
    assert model.plan(pictured("pan")[1].image).grasps


def test_a_real_mug_is_kept_clear_though_its_handle_is_like_the_taught_one(public_data):
    pytest.importorskip("transformers")
    blue, red, third = (captures(public_data)[n] for n in ("rs_blue_mug", "rs_red_mug", "d435_mug"))
    shown = mug_demonstration(blue)
    before, _ = teach([shown])
    mark = mark_on_best(before, red.cloud.points, colors=red.cloud.colors)
    after, _ = teach([shown, mark])
    assert distance(after.plan_scene(red.scene, EVERY_KIND[0]), mark.grasp) > 0.02
    assert blue.is_on_handle(after.plan_scene(blue.scene, PlanSettings()).grasps[0].position)
    scores = [model.plan_scene(third.scene, PlanSettings()).scores for model in (before, after)]
    assert scores[1].max() < 0.95 * scores[0].max()
