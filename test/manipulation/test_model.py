import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.experiments.grasp_scenes import cluttered_view, is_correct
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.perception.settings import MAX_POINTS
from mrf_policy_ros.perception.surface import Surface
from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.cloud_files import read_cloud_file
from mrf_policy_ros.recordings.decoding import decode_cloud
from mrf_policy_ros.sim.tabletop.items import Handle
from mrf_policy_ros.sim.tabletop.objects import HANDLED_KINDS, PLAIN_KINDS, make_item
from support.grasp_clouds import UNFILTERED, pictured, sheet

VERSION_1 = Path(__file__).parents[1] / "formats" / "v1" / "grasp_model.npz"


def plan(points, viewpoint=None, **settings):
    return default_model().plan(points, viewpoint, replace(UNFILTERED, **settings))


def test_new_objects_are_taken_by_the_handle():
    pictures = [pictured(kind, seed, seed == 301) for kind in HANDLED_KINDS for seed in (301, 302)]
    assert np.mean([is_correct(plan(view.points), item, view) for item, view in pictures]) >= 0.85


FIRST_CLOUDS = """
import gc, sys, numpy
from numba.core.registry import CPUDispatcher
from mrf_policy_ros.manipulation.grasping.model_files import default_model

def compiled():
    kernels = [each for each in gc.get_objects() if type(each) is CPUDispatcher]
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}

default_model().warm_up()
ready = compiled()
assert all(default_model().plan(cloud).grasps for cloud in numpy.load(sys.argv[1]).values())
print(sorted(name for name, _ in compiled() - ready))
"""


def test_after_warming_up_the_first_clouds_compile_nothing(tmp_path):
    np.savez(tmp_path / "clouds.npz", *(pictured(kind)[1].points for kind in ("mug", "kettle")))
    command = [sys.executable, "-c", FIRST_CLOUDS, tmp_path / "clouds.npz"]
    assert subprocess.check_output(command, text=True) == "[]\n"


def test_objects_with_no_handle_are_declined_with_a_reason():
    views = [pictured(kind, seed, seed == 301)[1] for kind in PLAIN_KINDS for seed in (301, 302)]
    declined = [each for view in views if not (each := plan(view.points)).grasps]
    assert len(declined) >= 0.9 * len(views)
    assert all("like the demonstrated" in each.reason for each in declined)
    assert not any(each.values.any() for each in declined)


def test_the_one_handle_in_a_room_is_found_and_approached_from_above():
    rng = np.random.default_rng(2)
    view, placed = cluttered_view([make_item(k, rng) for k in ("jug", "box", "can", "ball")], rng)
    found = default_model().plan(view.image)
    assert is_correct(found, placed[0], view)
    assert all(found.table.height(grasp.pregrasp.position) > 0 for grasp in found.grasps)
    assert [each.score for each in found.grasps] == sorted(each.score for each in found.grasps)[
        ::-1
    ]


@pytest.mark.parametrize("seed", range(3))
def test_any_frame_and_unit_will_do(seed):
    item, view = pictured("jug")
    motion = np.eye(4)
    motion[:3] = np.column_stack([Rotation.random(None, seed).as_matrix(), [300, -2000, 5]])
    millimetres = 1000 * (view.points @ motion[:3, :3].T + motion[:3, 3])
    found = plan(millimetres, 1000 * motion[:3, 3], scale=0.001)
    assert is_correct(
        found, item, replace(view, camera_pose=view.camera_pose @ np.linalg.inv(motion))
    )


def test_invalid_points_change_nothing():
    points = pictured("mug")[1].points
    junk = np.float32([[np.nan, 0, 0], [np.inf, 1, 1], [0, 0, 0], [3e38, -3e38, 0]]).repeat(50, 0)
    assert np.array_equal(plan(np.vstack([junk, points])).values, plan(points).values)


@pytest.mark.parametrize(
    ("points", "settings", "cause"),
    [
        (np.empty((0, 3)), {}, "empty"),
        (np.full((9, 3), np.nan), {}, "NaN"),
        (np.ones((1, 3)) / 2, {}, "specks"),
        (sheet(0.1, 0.1, depth=4), {}, "nearest is 4.00 m"),
        (sheet(0.8, 0.8), {}, "no object stands on the table"),
        (sheet(0.1, 0.1), {"workspace": (1, 1, 1, 2, 2, 2)}, "workspace"),
        (np.random.default_rng(0).random((307200, 3)) - 0.5, {}, "the limit is"),
    ],
)
def test_a_cloud_with_nothing_to_grasp_says_which_step_left_nothing(points, settings, cause):
    found = plan(points, **settings)
    assert not found.grasps
    assert cause in found.reason


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (1000 * sheet(0.1, 0.1), "scale to 0.001"),
        (1000 * sheet(0.1, 0.1, depth=0.001), "scale to 0.001"),
        (np.broadcast_to(np.ones(3), (MAX_POINTS + 1, 3)), "the limit is"),
        (np.ones((5, 2)), "shape"),
    ],
)
def test_a_cloud_that_the_user_can_correct_is_an_error(points, cause):
    with pytest.raises(InputError, match=cause):
        plan(points)


def test_a_saved_model_plans_the_same():
    points, loaded = pictured("mug")[1].points, load_policy(default_model().to_bytes())
    assert np.array_equal(loaded.plan(points).values, plan(points).values)
    assert loaded.describe() == default_model().describe()


def test_a_model_whose_layers_do_not_fit_is_refused():
    archive = default_model().to_archive()
    arrays = {**archive.arrays, "weights_1": archive.arrays["weights_1"][1:]}
    with pytest.raises(InputError, match=r"damaged.*weights_1"):
        GraspModel.load(replace(archive, arrays=arrays))


def test_a_version_1_file_gives_known_answers():
    paddle = np.vstack([sheet(0.15, 0.025), sheet(0.12, 0.12) + np.array([0.135, 0, 0])])
    model = load_policy(VERSION_1)
    probabilities = model.policy.probabilities(Surface(paddle, np.zeros(3))).sum(1)
    assert model.demonstration_count == 871
    assert probabilities[[37, 77, 400]] == pytest.approx([0.18, 0.26, 0.0], abs=0.02)


@pytest.mark.parametrize("unfiltered", [True, False])
def test_a_real_mug_is_taken_by_its_handle(public_data, unfiltered):
    entries = json.loads((public_data / "manifest.json").read_text())["objects"]
    label = next(entry for entry in entries if entry["name"] == "pcl_mug")["handle"]
    handle = Handle(
        np.array(label["centreline"]), label["radius"], label["box_min"], label["box_max"]
    )
    alone = read_cloud_file(public_data / "objects" / "pcl_mug.pcd")
    best = plan(alone.points, alone.viewpoint, unfiltered=unfiltered).grasps[0]
    assert handle.contains(best.position)
    if unfiltered:  # the filters may pitch the hand, to fit it in
        # The label turns by 46 degrees at a corner, where the handle itself curves smoothly.
        nearby = best.position + np.outer(np.linspace(-0.005, 0.005, 11), best.axes[:, 0])
        assert abs(handle.axis_at(nearby) @ best.axes[:, 0]).mean() > np.cos(np.radians(30))

    scene = read_cloud_file(public_data / "clouds" / "table_mug_stereo.pcd")
    found = plan(scene.points, unfiltered=unfiltered)
    assert found.grasps[0].position[0] > found.points[:, 0].max() - 0.03  # the handle is rightmost
    assert 0.02 < found.table.height(found.grasps[0].position) < 0.09


def test_real_scenes_offer_nothing_on_tables_walls_or_cans(public_data):
    assert not plan(read_cloud_file(public_data / "clouds" / "krylon.pcd").points).grasps
    with Bag(public_data / "bags" / "moveit_tabletop.bag") as bag:
        (message,) = bag.messages(["/camera/depth_registered/points"])
        assert not plan(decode_cloud(message.content).points).grasps
    points = read_cloud_file(public_data / "clouds" / "milk_clorox_scene.pcd").points
    found = default_model().plan(points, None, PlanSettings())
    assert all(0.1 < found.table.height(grasp.position) < 0.3 for grasp in found.grasps)
    assert len(found.points) > 1500


def test_each_grasp_names_the_object_that_it_takes():
    rng = np.random.default_rng(2)
    view, _ = cluttered_view([make_item(kind, rng) for kind in ("jug", "hammer", "pan")], rng)
    found = default_model().plan(view.image, None, PlanSettings(max_grasps=200))
    assert len({grasp.object for grasp in found.grasps}) > 1
    for grasp in found.grasps:
        assert np.linalg.norm(found.objects[grasp.object] - grasp.position, axis=1).min() < 0.015


def test_another_hand_changes_the_fit_but_not_the_values():
    points, hand = pictured("jug")[1].points, Hand(standoff=0.12)
    found = load_policy(default_model().with_hand(hand).to_bytes()).plan(points, None, UNFILTERED)
    assert found.grasps[0].standoff == 0.12
    assert np.array_equal(found.values, plan(points).values)


@pytest.mark.parametrize(
    ("colors", "cause"), [(np.zeros((4, 3), np.uint8), "registered"), (np.zeros((400, 3)), "uint8")]
)
def test_colours_that_do_not_fit_the_points_are_refused(colors, cause):
    with pytest.raises(InputError, match=cause):
        default_model().plan(sheet(0.1, 0.1), colors=colors)
