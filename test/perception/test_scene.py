import itertools
import json
from functools import reduce
from operator import add

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.experiments.grasp_scenes import cluttered_view
from mrf_policy_ros.perception.scene import read_scene
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.perception.surface import SPACING, ball_moments, even_points
from mrf_policy_ros.perception.voxels import cell_means, connected_groups
from mrf_policy_ros.sim.tabletop.camera import TABLE, capture, look_at
from mrf_policy_ros.sim.tabletop.depth_sensor import SENSORS
from mrf_policy_ros.sim.tabletop.objects import make_item
from mrf_policy_ros.sim.tabletop.shapes import block, transform
from support.captures import captures
from support.grasp_clouds import pictured, sheet


def scene_of(points, **settings):
    return read_scene(points, None, SceneSettings(**settings))


@pytest.mark.parametrize("kind", ["mug", "pan", "screwdriver", "box"])
def test_the_table_is_found_and_removed(kind):
    _, view = pictured(kind)
    scene = scene_of(view.image)
    assert len(scene.objects) == 1
    assert (view.camera_pose[:3, :3] @ scene.table.normal)[2] > 0.9999
    assert scene.table.height(scene.sensor) == pytest.approx(view.camera_pose[2, 3], abs=0.002)
    assert transform(view.camera_pose, scene.obstacles)[:, 2].min() > 0.004


@pytest.mark.parametrize("kind", ["pan", "saucepan", "box", "jug"])
def test_an_objects_own_flat_part_is_no_table(kind):
    scene = scene_of(pictured(kind, table=False)[1].points)
    assert scene.table is None
    assert len(scene.objects) == 1


@pytest.mark.parametrize("kinds", [(), ("pan",), ("mug", "can", "jug", "box")])
def test_floor_wall_and_table_legs_are_no_objects(kinds):
    rng = np.random.default_rng(1)
    view, _ = cluttered_view([make_item(kind, rng) for kind in kinds], rng)
    scene = scene_of(view.points)
    assert len(scene.objects) == len(kinds)
    for points in scene.objects:
        x, _, z = transform(view.camera_pose, points).T
        assert z.min() > 0
        assert x.min() > -0.4


def test_a_workspace_keeps_only_the_objects_that_reach_into_it():
    rng = np.random.default_rng(1)
    view, placed = cluttered_view([make_item("can", rng) for _ in range(3)], rng)
    centre = transform(np.linalg.inv(view.camera_pose), placed[1].solid.bounds.mean(axis=0))
    (kept,) = scene_of(view.points, workspace=(*(centre - 0.08), *(centre + 0.08))).objects
    assert np.linalg.norm(kept.mean(axis=0) - centre) < 0.06


@pytest.mark.parametrize(
    "settings", [{"viewpoint": "1,2"}, {"workspace": "0,0,0,1,1"}, {"workspace": "0,0,1,1,1,0"}]
)
def test_a_misshapen_setting_is_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        SceneSettings(**settings)


def test_cells_hold_the_means_of_their_points():
    points = np.random.default_rng(0).uniform(-0.05, 0.05, (2000, 3))
    means, cells = cell_means(points, 0.02)
    for cell, mean in enumerate(means):
        assert np.ptp(points[cells == cell], axis=0).max() < 0.02
        assert mean == pytest.approx(points[cells == cell].mean(axis=0), abs=1e-6)
    assert len(means) <= 6**3


def test_groups_part_at_a_gap():
    one = sheet(0.05, 0.05)
    groups = connected_groups(np.vstack([one, one + np.array([0.1, 0, 0])]), 0.03)
    assert sorted(group.tolist() for group in groups) == np.arange(200).reshape(2, -1).tolist()


def test_ball_moments_match_a_direct_sum():
    points = np.random.default_rng(0).uniform(5, 5.1, (500, 3))
    balls = ball_moments(points[:5], points, 0.04)
    for index, centre in enumerate(points[:5]):
        inside = points[np.linalg.norm(points - centre, axis=1) < 0.04]
        assert balls.counts[index] == len(inside)
        assert balls.offsets[index] == pytest.approx(inside.mean(axis=0) - centre, abs=1e-6)
        assert balls.scatters[index] == pytest.approx(np.cov(inside.T, bias=True), abs=1e-8)


def test_even_points_are_spaced_and_free_of_specks():
    points = even_points(np.vstack([sheet(0.1, 0.1, step=0.002), [[0, 0, 0.4]]]))
    distances = np.linalg.norm(points[:, None] - points, axis=2) + np.eye(len(points))
    assert SPACING <= distances.min() <= distances.min(axis=1).max() < 2 * SPACING


def seen_from_above(solid, sensor="plain"):
    pose = look_at(np.array([0, -0.4, 0.4]), np.zeros(3))
    view = capture(solid + TABLE, pose, np.random.default_rng(0), SENSORS[sensor])
    return scene_of(view.image), pose


def test_level_tops_of_clutter_are_no_table():
    corners = itertools.product(np.arange(-0.25, 0.2, 0.12), np.arange(-0.15, 0.2, 0.12))
    boxes = [block((x, y, 0), (x + 0.09, y + 0.09, 0.05)) for x, y in corners]
    scene, pose = seen_from_above(reduce(add, boxes))
    assert scene.table.height(scene.sensor) == pytest.approx(0.4, abs=0.003)
    tops = [transform(np.linalg.inv(pose), box.bounds.mean(axis=0) * [1, 1, 2]) for box in boxes]
    assert cdist(tops, scene.points).min(axis=1).max() < 0.008


def test_a_thing_lower_than_the_cut_is_kept():
    scene, pose = seen_from_above(block((-0.08, -0.01, 0), (0.08, 0.01, 0.004)), "realsense")
    (knife,) = scene.objects
    assert np.ptp(transform(pose, knife)[:, 0]) == pytest.approx(0.16, abs=0.03)


def test_a_box_on_a_book_is_another_object():
    book, box = (
        block((-0.1, -0.08, 0), (0.1, 0.08, 0.04)),
        block((-0.03, -0.03, 0.04), (0.03, 0.03, 0.12)),
    )
    scene, pose = seen_from_above(book + box)
    heights = sorted(np.median(transform(pose, each)[:, 2]) for each in scene.objects)
    assert len(scene.clusters) == 1 and heights == pytest.approx([0.04, 0.11], abs=0.015)


def test_the_far_side_of_a_box_is_guessed_but_nothing_under_a_bar():
    scene, pose = seen_from_above(block((-0.04, -0.04, 0), (0.04, 0.04, 0.1)))
    x, y, z = transform(pose, scene.unseen).T
    assert np.abs([x, y]).max() < 0.046 and np.sum((y > 0.03) & (z < 0.05)) > 50
    assert len(seen_from_above(block((-0.1, 0, 0.07), (0.1, 0.008, 0.078)))[0].unseen) < 10


def test_no_labelled_object_of_a_real_heap_is_lost(public_data):
    entries = json.loads((public_data / "scenes" / "scenes.json").read_text())["scenes"]
    for entry in (each for each in entries if each["name"] in ("osd_test62", "ycbv_scissors")):
        points = captures(public_data)[entry["name"]].scene.points
        assert cdist([each["point"] for each in entry["objects"]], points).min(axis=1).max() < 0.012
