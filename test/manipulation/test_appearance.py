"""Colour, on real captures. The image model is downloaded once, if it is not in the cache."""

from dataclasses import replace

import numpy as np
import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.experiments.real_scenes import mug_demonstration
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.settings import PlanSettings, TeachSettings
from mrf_policy_ros.manipulation.teaching.training_set import TrainingSet, teach
from mrf_policy_ros.perception.backbone import load_backbone
from support.captures import captures

ON, OFF = PlanSettings(appearance="on"), PlanSettings(appearance="off")


@pytest.fixture
def real(public_data):
    return captures(public_data)


@pytest.fixture
def vision():
    pytest.importorskip("transformers", reason="the extra 'vision' is not installed")


def takes_handle(model, capture, settings=ON):
    grasps = model.plan_scene(capture.scene, settings).grasps
    return bool(grasps) and capture.is_on_handle(grasps[0].position)


def test_one_grasp_of_a_real_mug_finds_other_cameras_mugs(real, vision):
    model = load_policy(teach([mug_demonstration(real["rs_blue_mug"])])[0].to_bytes())
    for name in ("rs_blue_mug", "rs_red_mug", "d435_mug", "osd_test64"):
        assert takes_handle(model, real[name]), name
    assert not model.plan_scene(real["rs_mustard"].scene, ON).grasps


def test_the_packaged_model_helps_only_a_teacher_who_shows_a_handle(real, vision):
    capture = real["rs_blue_mug"]
    handle = mug_demonstration(capture)
    model = teach([handle])[0]
    copy = load_policy(model.to_bytes())
    assert copy.policy.appearance.prior is not None
    assert np.allclose(*(each.plan_scene(capture.scene, ON).values for each in (model, copy)))

    points = capture.scene.points
    gaps = capture.handles[0].distances(points)
    body = replace(handle.grasp, position=points[np.abs(gaps - 0.07).argmin()])
    model = teach([replace(handle, grasp=body)])[0]
    assert model.policy.appearance.prior is None
    assert not takes_handle(model, capture)


def test_the_packaged_model_uses_colour_whether_the_cloud_is_ordered_or_not(real, vision):
    cloud = real["rs_red_mug"].cloud
    shuffled = np.random.default_rng(0).permutation(
        np.flatnonzero(np.isfinite(cloud.points[..., 2]))
    )
    loose = [each.reshape(-1, 3)[shuffled] for each in (cloud.points, cloud.colors)]
    for points, colors in ((cloud.points, cloud.colors), loose):
        plan = default_model().plan(points, None, ON, colors)
        assert plan.advice is None and real["rs_red_mug"].is_on_handle(plan.grasps[0].position)
        assert plan.values.max() > default_model().plan(points, None, OFF, colors).values.max()
    assert not default_model().plan_scene(real["rs_green_bowl"].scene, ON).grasps


@pytest.mark.parametrize("name", ["rs_red_mug", "d435_mug", "ycbv_pitcher", "osd_test64"])
def test_depth_alone_finds_real_handles(real, name):
    assert takes_handle(default_model(), real[name], OFF)


@pytest.mark.parametrize(
    ("cause", "spoil"),
    [
        ("blank", lambda colors, dots: 0 * colors),
        ("grey", lambda colors, dots: np.maximum(colors[..., :1] // 2, dots).repeat(3, axis=2)),
        ("speckled", lambda colors, dots: np.maximum(colors // 2, dots)),
        ("no colour", lambda colors, dots: None),
    ],
)
def test_useless_colour_is_named_and_does_as_well_as_none(real, cause, spoil):
    cloud = real["rs_red_mug"].cloud
    dots = np.uint8(255) * (np.random.default_rng(0).random((480, 640, 1)) < 0.08)
    colors = spoil(cloud.colors, dots)
    plan = default_model().plan(cloud.points, colors=colors)
    assert cause in plan.advice
    assert np.array_equal(plan.values, default_model().plan(cloud.points, None, OFF).values)
    with pytest.raises(InputError, match=cause):
        default_model().plan(cloud.points, None, ON, colors)


def test_no_thread_waits_for_another_within_an_image(vision):
    import torch

    backbone, before, used = load_backbone(""), torch.get_num_threads(), []
    hook = backbone.model.register_forward_hook(lambda *_: used.append(torch.get_num_threads()))
    grids = backbone.tokens([np.full((14 * rows, 28, 3), rows, np.uint8) for rows in (1, 3, 2)])
    hook.remove()
    assert [len(grid) for grid in grids] == [1, 3, 2]
    assert (used, torch.get_num_threads()) == ([1, 1, 1], before)


def test_an_image_model_that_cannot_be_had_names_the_remedy(real, vision, tmp_path):
    mug, missing = real["rs_red_mug"], str(tmp_path / "missing")
    plan = default_model().plan_scene(mug.scene, PlanSettings(backbone=missing))
    assert plan.grasps and missing in plan.advice and "hf download" in plan.advice
    training_set = TrainingSet(TeachSettings(appearance="on", backbone=missing))
    assert "hf download" in training_set.add(mug_demonstration(mug)).cause


def test_another_image_model_than_the_taught_one_is_refused(real, vision):
    policy = default_model().policy
    other = replace(policy, appearance=replace(policy.appearance, checksum=1.0))
    with pytest.raises(InputError, match="other weights"):
        replace(default_model(), policy=other).plan_scene(real["rs_red_mug"].scene, ON)
