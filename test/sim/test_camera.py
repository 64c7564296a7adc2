from dataclasses import replace

import numpy as np
import pytest

from mrf_policy_ros.experiments.grasp_scenes import view_of_handle
from mrf_policy_ros.sim.tabletop.camera import FOCAL_LENGTH, TABLE, capture, look_at, random_view
from mrf_policy_ros.sim.tabletop.depth_sensor import DepthSensor
from mrf_policy_ros.sim.tabletop.objects import make_item
from mrf_policy_ros.sim.tabletop.shapes import block, transform

FACING_X = look_at(np.array([-0.7, 0, 0]), np.zeros(3))


def test_a_plate_has_its_size_depth_and_noise():
    view = capture(block((0, -0.1, 0), (0.01, 0.1, 0.1)), FACING_X, np.random.default_rng(0))
    depth = view.image[..., 2]
    assert view.image.shape == (480, 640, 3)
    assert len(view.points) == pytest.approx(0.2 * 0.1 * (FOCAL_LENGTH / 0.7) ** 2, rel=0.02)
    assert view.points[:, 1].max() < 0, "up in the world is -y in the optical frame"
    assert np.nanmean(depth) == pytest.approx(0.7, abs=3e-4)
    assert np.nanstd(depth) == pytest.approx(np.hypot(0.0015, 0.001), rel=0.1)
    neighbours = np.nanmean((depth[:, 1:] - 0.7) * (depth[:, :-1] - 0.7))
    assert np.sqrt(neighbours) == pytest.approx(0.001, rel=0.25)


def test_a_floor_that_reaches_behind_the_camera_returns_until_it_is_grazed():
    view = capture(block((-5, -5, -0.2), (5, 5, -0.1)), FACING_X, np.random.default_rng(0))
    assert transform(FACING_X, view.points)[:, 2] == pytest.approx(-0.1, abs=0.005)
    farthest = np.linalg.norm(view.points, axis=1).max()
    assert farthest == pytest.approx(0.1 / np.cos(np.radians(80)), abs=0.01)


def test_the_nearer_surface_hides_the_farther_in_either_order():
    near, pose = block((0, 0, 0.05), (0.2, 0.2, 0.1)), look_at(np.ones(3) / 2, np.zeros(3))
    one, other = (capture(s, pose, np.random.default_rng(0)) for s in (near + TABLE, TABLE + near))
    assert np.array_equal(one.image, other.image, equal_nan=True)
    assert transform(pose, one.image[240, 320])[2] == pytest.approx(0.1, abs=0.01)


def test_a_teachers_views_show_the_handle_from_within_the_stated_range():
    rng = np.random.default_rng(0)
    jug = make_item("jug", rng)
    for _ in range(10):
        view = view_of_handle(jug, rng, table=False)
        eye = view.camera_pose[:3, 3] - jug.solid.bounds.mean(axis=0)
        assert 0.6 <= np.linalg.norm(eye) <= 0.8
        assert 20 <= np.degrees(np.arcsin(eye[2] / np.linalg.norm(eye))) <= 60
        assert jug.handle.contains(transform(view.camera_pose, view.points)).sum() > 200


def test_random_views_are_chosen_without_the_label():
    jug = make_item("jug", np.random.default_rng(0))
    for seed in range(5):
        one, other = (
            random_view(item, np.random.default_rng(seed))
            for item in (jug, replace(jug, handle=None))
        )
        assert np.array_equal(one.camera_pose, other.camera_pose)


def test_a_stereo_sensor_shadows_the_left_of_an_edge_and_fills_in_a_narrow_gap():
    depth = np.full((60, 200), 0.8, np.float32)
    depth[:, 100:120] = depth[:, 123:150] = 0.6
    seen = DepthSensor(0, 0, disparity=24).measure(depth, np.random.default_rng(0))
    assert np.isnan(seen[:, 91:100]).all() and np.isfinite(seen[:, 150:]).all()
    filled = DepthSensor(0, 0, window=9).measure(depth, np.random.default_rng(0))
    assert np.mean(filled[:, 121] < 0.61) > 0.3


def test_depth_steps_grow_with_the_square_of_the_range():
    sensor = DepthSensor(0, 0, step=0.001, reference=0.5)
    for start, step in ((0.5, 0.001), (1.0, 0.004)):
        ramp = np.linspace(start, start + 0.02, 400)[None]
        levels = np.unique(sensor.measure(ramp, np.random.default_rng(0)))
        assert np.diff(levels) == pytest.approx(step, rel=0.1)
