import dataclasses

import numpy as np
import pytest
import trimesh

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.grasping.grasp import Grasp
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.sim.tabletop.barrett import JOINT_NAMES, Barrett
from mrf_policy_ros.sim.tabletop.floating_hand import HandTable
from mrf_policy_ros.sim.tabletop.hand_settings import HandSimSettings
from mrf_policy_ros.sim.tabletop.shapes import bar, rigid, transform, turned
from mrf_policy_ros.sim.tabletop.trials import GraspTrials
from mrf_policy_ros.sim.world import connect

CAN = turned([(0.03, 0), (0.03, 0.14)])
FROM_THE_SIDE = np.array([[0, 0, 1], [0, -1, 0], [1, 0, 0]])
WRAP = Grasp(*vars(Pose.from_axes([-0.03, 0, 0.07], FROM_THE_SIDE)).values(), 1.0, 0.1, 0.6, 0.1)


@pytest.fixture(scope="module")
def world():
    world = HandTable()
    yield world
    world.close()


def attempt(world, grasp, mass=0.2):
    world.place(CAN, mass)
    list(world.attempt(grasp))
    return world.result()


@pytest.mark.parametrize("joint", [0.0, 0.9, 1.6])
def test_the_urdf_is_the_hand_that_the_planner_assumes(joint):
    client, hand = connect(), Hand()
    barrett = Barrett(client, Pose.from_axes(np.zeros(3), np.eye(3)), joint)
    names = [client.getJointInfo(barrett.body, index)[1].decode() for index in range(8)]
    assert tuple(names) == JOINT_NAMES
    reach, z = hand.finger_profile(joint)[-1]
    for link, x, side in zip((2, 5, 7), hand.finger_offsets, hand.finger_sides, strict=True):
        frame = rigid(*client.getLinkState(barrett.body, link, computeForwardKinematics=True)[4:6])
        tip = transform(frame, np.array([0, hand.outer_length, 0]))
        assert tip == pytest.approx([x, side * reach, z], abs=2e-4)


def test_a_wrap_lifts_with_coupled_fingers_and_believable_forces(world):
    result = attempt(world, WRAP)
    assert result.lifted and not world.touched_table
    assert world.rise == pytest.approx(0.15, abs=0.01)
    joints = world.hand.joints
    assert joints[[2, 5, 7]] == pytest.approx(0.344 * joints[[1, 4, 6]], abs=0.03)
    assert 10 < sum(point[9] for point in world.client.getContactPoints(world.hand.body)) < 250


def test_the_same_attempt_ends_the_same_way(world):
    assert attempt(world, WRAP) == attempt(world, WRAP)


def test_an_object_that_is_too_heavy_stays(world):
    assert not attempt(world, WRAP, mass=20).lifted


def test_closing_on_air_lifts_nothing(world):
    result = attempt(world, dataclasses.replace(WRAP, position=np.array([-0.2, 0, 0.07])))
    assert not result.lifted and "not in the hand" in result.note


def test_the_table_stops_the_hand(world):
    down = Pose.from_axes([0.3, 0, -0.02], np.diag([1, -1, -1]))
    result = attempt(world, Grasp.for_hand(down, 1.0, Hand()))
    assert world.touched_table and not result.lifted


def test_a_hand_that_would_start_inside_the_table_is_not_run(world):
    result = attempt(world, dataclasses.replace(WRAP, position=np.array([-0.03, 0, 0.02])))
    assert world.touched_table and not result.lifted and "pregrasp" in result.note


def test_the_default_model_lifts_most_of_the_demos_objects():
    trials, model, lifted = GraspTrials(HandSimSettings(seed=11)), default_model(), 0
    for number in range(1, 13):
        trials.show(number)
        for grasp in model.plan(trials.view.image).grasps[:1]:
            list(trials.attempt(grasp))
            lifted += trials.world.result().lifted
    assert lifted >= 9


def test_a_users_mesh_is_set_on_the_table_and_keeps_its_hollows(tmp_path):
    angles = np.linspace(0, np.pi, 12)
    arch = bar(0.06 * np.column_stack([np.cos(angles), np.sin(angles)]), 0.02, 0.06, 8)
    trimesh.Trimesh(arch.vertices + np.array([3, 2, -1]), arch.faces).export(tmp_path / "arch.stl")
    trials = GraspTrials(HandSimSettings(object=str(tmp_path / "arch.stl")))
    trials.show(1)
    assert trials.world.solid.bounds[:, 2] == pytest.approx([0, 0.07], abs=0.005)
    starts, ends = ([(0, y, z) for z in (0.025, 0.06)] for y in (-0.3, 0.3))
    hits = trials.world.client.rayTestBatch(starts, ends)
    assert [hit[0] >= 0 for hit in hits] == [False, True]


def test_a_misspelt_kind_is_corrected():
    with pytest.raises(InputError, match=r"Did you mean 'kettle'.*or a mesh file"):
        GraspTrials(HandSimSettings(object="ketle"))
