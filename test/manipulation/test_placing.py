import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh

from mrf_policy_ros.cli.main import main
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.demonstration import Demonstration
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.grasping.model_files import load_model
from mrf_policy_ros.manipulation.outcomes import Outcomes
from mrf_policy_ros.manipulation.placing.carry import BESIDE, FIXED
from mrf_policy_ros.manipulation.placing.carry_learning import learn_carry
from mrf_policy_ros.manipulation.placing.distances import REACH, DistanceField
from mrf_policy_ros.manipulation.placing.frames import (
    UP,
    matrix_of,
    moved,
    pose_of,
    resampled,
    shifted,
)
from mrf_policy_ros.manipulation.placing.seats import find_seats
from mrf_policy_ros.manipulation.placing.skill import Skill
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.manipulation.teaching.demonstration_folder import (
    DemonstrationFolder,
    read_demonstration,
)
from mrf_policy_ros.manipulation.teaching.training_set import teach
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.scene import read_scene
from mrf_policy_ros.recordings.demonstration_bag import write_demonstration_bag
from mrf_policy_ros.recordings.demonstrations import usable_demonstrations
from mrf_policy_ros.recordings.schemas import JOINT_STATE
from mrf_policy_ros.recordings.settings import DemonstrationSettings
from mrf_policy_ros.recordings.writer import BagWriter, header, message
from mrf_policy_ros.sim.tabletop.camera import TABLE, capture, look_at
from mrf_policy_ros.sim.tabletop.chores import Chore
from mrf_policy_ros.sim.tabletop.depth_sensor import SENSORS
from mrf_policy_ros.sim.tabletop.shapes import block, turned
from mrf_policy_ros.sim.tabletop.targets import Target
from support.arms import cloud_of, planner_of

pytest.importorskip("mujoco")
sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
from letting_go import outcome
from placing import judged, lesson, table

UNFILTERED = PlanSettings(unfiltered=True)


def shown(name):
    return lesson(name, 1)


@pytest.fixture(scope="module")
def hanging():
    return teach([shown("hang")[2]])[0]


def with_carry(model, demonstration, carry=None):
    scene = read_scene(demonstration.points, None, UNFILTERED)
    learned = learn_carry(scene, demonstration.grasp, carry or demonstration.carry)
    return replace(model, skill=Skill((learned,)))


def test_distances_agree_with_brute_force():
    rng = np.random.default_rng(0)
    points, sites = rng.uniform(0, 0.1, (30, 3)), rng.uniform(-0.05, 0.15, (500, 3))
    exact = np.linalg.norm(sites[:, None] - points, axis=2).min(axis=1)
    assert DistanceField(points).at(sites) == pytest.approx(np.minimum(exact, REACH), abs=0.002)
    fall = DistanceField(np.zeros((1, 3))).travel(
        0.1 * UP[None], np.eye(4)[None], -UP[None], 0.01, 1
    )
    assert fall[0, 0] == pytest.approx(0.09, abs=0.002)


@pytest.mark.parametrize("name", ["hang", "stack", "cook", "pack"])
def test_other_shapes_stay_where_they_are_let_go_and_no_target_is_declined(hanging, name):
    model = with_carry(hanging, shown(name)[2])  # its grasp policy knows only mugs
    assert judged(model, *table(name, 2)) == "placed"
    plan = model.plan(table(name, 2, has_target=False)[2].image, None, UNFILTERED)
    assert not plan.grasps
    assert "like the one that it was put on" in plan.reason or "no clear way" in plan.reason


def placed_on(model, name, target, eye):
    """The outcome with `target` square to the camera, and the object of another table."""
    item = table(name, 2)[0].item
    chore = Chore(name, item, target, *shifted(np.array([[0, 0.3, 0], [0, -0.02, 0]])))
    camera = look_at(np.array(eye), np.array([0, 0.1, 0]))
    view = capture(sum(chore.solids, TABLE), camera, np.random.default_rng(0), SENSORS["realsense"])
    return judged(model, chore, [], view)


def test_a_pan_goes_on_one_plate_of_a_hob_as_large_as_furniture(hanging):
    solid, plate = block((-0.17, -0.35, 0), (0.17, 0.1, 0.06)), turned([(0.08, 0), (0.08, 0.015)])
    seats = np.array([[(0, -0.02, 0.075)] * 2, [(0, -0.24, 0.075)] * 2])
    solid = sum((plate.transformed(shifted(each[0] - 0.015 * UP)) for each in seats), solid)
    model = with_carry(hanging, shown("cook")[2])
    assert placed_on(model, "cook", Target("hob", solid, seats), (-0.7, 0, 0.75)) == "placed"


def test_a_bottle_goes_into_a_box_whose_sides_are_seen_edge_on(hanging):
    solid = block((-0.1, -0.07, 0), (0.1, 0.07, 0.003))
    for x, y in (-0.1, -0.07), (0.098, 0.068):
        solid += block((x, -0.07, 0), (x + 0.002, 0.07, 0.12))
        solid += block((-0.1, y, 0), (0.1, y + 0.002, 0.12))
    box = Target("box", solid, np.array([[(0, 0, 0.003)] * 2]))
    model = with_carry(hanging, shown("pack")[2])
    assert placed_on(model, "pack", box, (-0.7, -0.02, 0.45)) == "placed"


def test_a_plate_is_centred_on_though_a_knob_adjoins_it():
    grid = np.mgrid[-0.12:0.14:0.005, -0.12:0.12:0.005].reshape(2, -1).T
    is_raised = (np.hypot(*grid.T) < 0.07) | (np.hypot(*(grid - (0.09, 0)).T) < 0.015)
    (seat,) = find_seats(np.column_stack([grid, 0.05 + 0.01 * is_raised]))
    assert seat.middle == pytest.approx([0, 0, 0.06], abs=0.003)


def test_a_hang_on_a_peg_that_the_cloud_does_not_show_is_refused():
    chore, view, demonstration = shown("hang")
    points = moved(np.linalg.inv(chore.target_pose) @ view.camera_pose, view.points)
    is_peg = (np.hypot(*points[:, :2].T) > 0.025) & (points[:, 2] > 0.14)
    scene = read_scene(view.points[~is_peg], None, UNFILTERED)
    with pytest.raises(InputError, match="nothing that would hold it"):
        learn_carry(scene, demonstration.grasp, demonstration.carry)


def test_a_shaky_teleoperated_hang_that_ends_at_rest_on_the_peg_teaches_it(tmp_path):
    _, view, demonstration = shown("hang")
    path = view.camera_pose @ np.array(list(map(matrix_of, demonstration.carry)))
    path = resampled(np.array([*path, shifted(-0.015 * UP) @ path[-1]]), 0.005)
    path[1:, :3, 3] += np.random.default_rng(0).normal(0, 0.001, (len(path) - 1, 3))
    camera, none = pose_of(view.camera_pose), np.empty(0)
    with BagWriter(tmp_path / "bag") as bag:
        bag.write_transform(
            10**9, "base", "camera", camera.position, camera.orientation, static=True
        )
        bag.write_cloud("/camera/points", 10**9, "camera", view.points)
        for step in range(-80, len(path) + 10):
            time, tool = (
                10**9 + (step + 80) * 5 * 10**7,
                pose_of(path[np.clip(step, 0, len(path) - 1)]),
            )
            finger = np.array([0.01 if 0 <= step < len(path) else 0.04])
            joints = message(JOINT_STATE, header(time), ["finger"], finger, none, none)
            bag.write("/joint_states", time, joints)
            bag.write_transform(time, "base", "tool", tool.position, tool.orientation)
    flags = [
        "--tool-frame",
        "tool",
        "--gripper-joint",
        "finger",
        "--out",
        str(tmp_path / "hang.npz"),
    ]
    assert main(["teach", str(bag.path), *flags]) == 0
    assert judged(load_model(tmp_path / "hang.npz"), *table("hang", 3)) == "placed"


def test_a_cloud_without_its_table_is_declined_with_that_reason(hanging):
    view = table("hang", 2)[2]
    cropped = view.points[moved(view.camera_pose, view.points)[:, 2] > 0.03]
    assert "shows no table" in hanging.plan(cropped).reason


def test_the_judge_can_fail():
    chore, _, _ = shown("stack")
    to_seat = chore.seats[0, 0] - chore.item_pose[:3, 3]
    assert outcome(chore, [], shifted(np.array([0.2 * UP, 0.01 * UP]))) == "fell"
    assert outcome(chore, [], shifted(to_seat * np.array([[1, 1, 2], [1, 1, 0.1]]))) == "collided"


def test_a_carry_of_two_poses_gets_a_way_that_threads_the_peg(hanging):
    demonstration = shown("hang")[2]
    model = with_carry(hanging, demonstration, [demonstration.carry[0], demonstration.carry[-1]])
    assert judged(model, *table("hang", 3)) == "placed"


@pytest.mark.parametrize(("away", "relation"), [(0.17, BESIDE), (0.45, FIXED)])
def test_a_release_on_the_table_keeps_to_the_nearest_thing_or_else_its_place(
    hanging, away, relation
):
    chore, view, demonstration = shown("stack")
    place = chore.target_pose[:3, 3] + (away, 0, 0.003)
    to_cloud = np.linalg.inv(view.camera_pose)
    slide = to_cloud @ shifted(place - chore.item_pose[:3, 3]) @ view.camera_pose
    carry = [demonstration.grasp, pose_of(slide @ matrix_of(demonstration.grasp))]
    model = with_carry(hanging, demonstration, carry)
    assert model.skill.carries[0].relation == relation
    if relation == BESIDE:  # the whole table slides, and the place with it
        slid = view.camera_pose[:3, :3].T @ (0, 0.1, 0)
        view, place = replace(view, image=view.image + slid), place + np.array([0, 0.1, 0])
        chore = replace(chore, item_pose=shifted(np.array([0, 0.1, 0])) @ chore.item_pose)
    grasp = model.plan(view.image, None, UNFILTERED).grasps[0].transformed(view.camera_pose)
    assert grasp.target is None
    end = moved(grasp.deliveries[0].motions[-1], chore.item_pose[:3, 3])
    assert end == pytest.approx(place, abs=0.02)


def test_a_fixed_release_keeps_to_the_arm_though_its_camera_has_moved():
    planner, cube = planner_of("panda_wrist"), block((0.48, -0.03, 0), (0.52, 0.03, 0.06))
    camera = look_at(np.array([0.2, 0.3, 0.6]), np.array([0.5, 0, 0]))
    from_above = np.diag([1.0, -1, -1, 1])
    places = np.array([(0.5, 0, 0.06), (0.45, 0.2, 0.065)])
    carry = list(map(pose_of, np.linalg.inv(camera) @ shifted(places) @ from_above))
    cloud = cloud_of(cube, camera=camera)
    model, _ = teach(
        [Demonstration("", cloud, carry[0], None, camera, "bag/panda_link0", carry=carry)]
    )
    seen = planner.look(
        GraspModel.load(model.to_bytes()),
        cloud_of(cube, camera=planner.arm.cloud_pose("", planner.arm.home)),
    )
    motion = seen.plan.grasps[0].transformed(seen.to_root).deliveries[0].motions[-1]
    assert moved(motion, places[0]) == pytest.approx(places[1], abs=0.015)


def test_a_carry_that_cannot_be_meant_is_refused_and_one_that_goes_nowhere_is_a_grasp():
    _, view, demonstration = shown("stack")
    scene, grasp = read_scene(view.image, None, UNFILTERED), demonstration.grasp
    assert learn_carry(scene, grasp, [grasp, demonstration.carry[1], grasp]) is None
    last = demonstration.carry[-1]
    for position, cause in [
        (last.position * 1000, "frame and units"),
        (last.position * np.nan, "NaN"),
        (last.position - 0.3 * scene.table.normal, "beneath the table"),
    ]:
        with pytest.raises(InputError, match=cause):
            learn_carry(scene, grasp, [grasp, replace(last, position=position)])


def test_a_carry_survives_a_bag_and_a_folder(tmp_path):
    demonstration = shown("hang")[2]
    write_demonstration_bag(tmp_path / "bag", [demonstration])
    (read,) = usable_demonstrations(tmp_path / "bag", DemonstrationSettings(), pytest.fail)
    folder = DemonstrationFolder(tmp_path / "folder")
    folder.add(read)
    folder.save()
    (kept,) = folder.read()
    folder.close()
    expected = np.array(list(map(matrix_of, demonstration.carry)))
    assert np.array(list(map(matrix_of, kept.carry))) == pytest.approx(expected)


def test_the_saved_model_prints_each_grasps_own_placing(hanging, tmp_path, capsys):
    chore, others, view = table("hang", 4)
    hanging.save(tmp_path / "hang.npz")
    assert "onto a part of another object" in GraspModel.load(tmp_path / "hang.npz").describe()
    trimesh.PointCloud(view.points).export(tmp_path / "cloud.ply")
    main(["grasp", str(tmp_path / "cloud.ply"), "--model", str(tmp_path / "hang.npz"), "--json"])
    grasp = json.loads(capsys.readouterr().out)["grasps"][-1]
    assert grasp["target"] not in (None, grasp["object"])

    taken, *way = (
        view.camera_pose @ matrix_of(Pose(each["position"], each["orientation"]))
        for each in (grasp, *grasp["placing"])
    )
    assert outcome(chore, others, np.array(way) @ np.linalg.inv(taken)) == "placed"


def test_the_first_files_with_a_carry_still_open():
    folder = Path(__file__).parents[1] / "formats/v1_placing"
    (carry,) = load_model(folder / "grasp_model.npz").skill.carries
    assert carry.is_threaded and carry.way.shape == (2, 4, 4)
    assert len(read_demonstration(folder / "grasp_demonstration.npz").carry) == 4
    assert Outcomes.load(folder / "grasp_outcomes.npz").failed.tolist() == [0]
