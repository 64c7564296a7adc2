"""Motions are judged by pybullet, which shares no geometry code with the planner."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pypcd4 import PointCloud
from scipy.spatial import cKDTree

from mrf_policy_ros.cli.main import main
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.contacts import Part
from mrf_policy_ros.manipulation.arm.obstacles import Obstacles
from mrf_policy_ros.manipulation.arm.paths import find_path
from mrf_policy_ros.manipulation.arm.trajectory import timed
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.perception.geometry import Plane, Pose
from mrf_policy_ros.sim.tabletop.arm_settings import ArmSimSettings
from mrf_policy_ros.sim.tabletop.arm_table import ArmTable
from mrf_policy_ros.sim.tabletop.shapes import block, rigid
from mrf_policy_ros.tasks.arms import read_arm
from support.arms import (
    CAMERA,
    TABLE,
    XARM,
    arm_file,
    cloud_of,
    hammer,
    least_distance,
    mount,
    planner_of,
)

POST = block((0.46, 0, 0), (0.54, 0.08, 0.33))


@pytest.fixture(scope="module")
def panda(tmp_path_factory):
    return planner_of(arm_file(tmp_path_factory.mktemp("arm")))


@pytest.fixture(scope="module")
def seen(panda):
    return panda.look(default_model(), cloud_of(hammer()))


def test_the_command_plans_for_an_arm_that_is_not_built_in(tmp_path, capsys):
    path = arm_file(tmp_path, **XARM, camera=mount("link_base", CAMERA), place=None)
    points = cloud_of(hammer(0.45)).reshape(-1, 3)
    PointCloud.from_xyz_points(points).save(tmp_path / "scene.pcd")
    assert main(["grasp", str(tmp_path / "scene.pcd"), "--arm", path, "--json"]) == 0
    best, *others = json.loads(capsys.readouterr().out)["grasps"]
    arm, motion = read_arm(path), best["motion"]
    assert motion["joints"] == [f"joint{n}" for n in range(1, 7)]
    assert not any("motion" in grasp for grasp in others)

    rows, last = {}, arm.home
    for name in ("reach", "approach", "lift"):
        times, rows[name] = np.array(motion[name]["times"]), np.array(motion[name]["positions"])
        assert rows[name][0] == pytest.approx(last, abs=1e-3)
        assert times[0] == 0 < np.diff(times).min() <= np.diff(times).max() <= 0.05
        assert (np.abs(np.diff(rows[name], axis=0)).T / np.diff(times)).max() <= 0.25 * 3.14
        last = rows[name][-1]
    grasp = Pose(np.array(best["position"]), np.array(best["orientation"]))
    goal = CAMERA @ rigid(grasp.set_back(best["standoff"]).position, grasp.orientation)
    approach, lift = (np.linalg.inv(goal) @ arm.hand_pose(rows[n]) for n in ("approach", "lift"))
    assert approach[-1] == pytest.approx(np.eye(4), abs=1e-3)
    assert np.abs(approach[:, :2, 3]).max() < 1e-3
    assert np.ptp((goal @ lift)[:, :3, 3], axis=0) == pytest.approx([0, 0, 0.16], abs=3e-3)
    assert least_distance(arm, rows["reach"][::3], TABLE, hammer(0.45)) > 0.005


def test_a_path_goes_round_what_stands_in_the_way(panda):
    scene = panda.look(default_model(), cloud_of(POST, camera=CAMERA)).scene
    start, goal = (np.array([turn, 0.2, 0, -2.2, 0, 2.4, 0.8]) for turn in (-0.9, 0.9))
    assert least_distance(panda.arm, np.linspace(start, goal, 30), POST) < 0
    trajectory = timed(find_path(scene, start, goal), panda.arm, panda.settings)
    assert trajectory.positions[[0, -1]] == pytest.approx(np.array([start, goal]))
    assert least_distance(panda.arm, trajectory.positions, POST, TABLE) > 0.003
    assert (np.abs(trajectory.velocities) <= 0.5 * panda.arm.speed_limits).all()


def test_hidden_space_is_as_deep_as_the_object_is_wide(panda):
    board = block((0.45, 0, 0), (0.55, 0.01, 0.3))
    scene = panda.look(default_model(), cloud_of(board)).scene
    hidden = cKDTree(np.vstack([part.points for part in scene.obstacles.hidden]))
    front = np.array([0.5, 0.01, 0.28])
    ray = (front - CAMERA[:3, 3]) / np.linalg.norm(front - CAMERA[:3, 3])
    assert hidden.query(front + 0.08 * ray)[0] < 0.01 < 0.04 < hidden.query(front + 0.2 * ray)[0]


def test_the_arm_in_view_is_no_object_and_no_obstacle(tmp_path):
    planner = planner_of(arm_file(tmp_path, home=[0, 0, 0, -2.3, 0, 2.3, 0.8]))
    world = ArmTable(planner.arm, ArmSimSettings())
    image = world.view().image
    world.close()
    seen = planner.look(default_model(), image)
    assert len(default_model().plan(image).obstacles) > 500
    assert not seen.plan.objects and seen.scene.is_free(planner.arm.home)


def test_a_jaw_takes_whichever_turn_is_nearer(panda, seen):
    grasp = panda.choose(seen).plan.grasps[0]
    turned = Pose.from_axes(grasp.position, grasp.axes * [-1, -1, 1]).orientation
    (taken,) = panda.choose(seen, grasps=[replace(grasp, orientation=turned)]).plan.grasps
    assert taken.axes == pytest.approx(grasp.axes)


def test_an_unreachable_grasp_gives_way_to_the_next_or_to_a_reason(panda, seen):
    good = panda.choose(seen).plan.grasps[0]
    far = replace(good, position=good.position + CAMERA[:3, :3].T @ [0.9, 0, 0.1])
    (taken,) = panda.choose(seen, 2, grasps=[far, good]).plan.grasps
    assert taken.position == pytest.approx(good.position)
    none = panda.choose(seen, grasps=[far])
    assert (none.plan.grasps, none.motion) == ((), None) and "out of its reach" in none.plan.reason


def test_the_held_object_must_clear_what_the_hand_clears(panda, seen):
    chosen = panda.choose(seen)
    carrying, lifted = chosen.motion.carrying, chosen.motion.lift[-1]
    low = chosen.motion.lift[:2].mean(axis=0)
    assert carrying.is_free(lifted) and replace(carrying, held=None).is_free(low)
    assert carrying.contacts(low) == [("the table", "the held object")]


@pytest.mark.parametrize("error", [rigid((0, 0, 0.6)), rigid((0, 0, 0), (0.38, 0, 0, 0.92))])
def test_a_wrong_camera_pose_is_named(panda, error):
    with pytest.raises(InputError, match="table lies nowhere near the arm's base"):
        panda.look(default_model(), cloud_of(hammer(), camera=error @ CAMERA)[::3, ::3])


@pytest.mark.parametrize(
    ("home", "cause"),
    [
        ([0, 1.7, 0, -1.5, 0, 2, 0], "the table"),
        ([0, 0, 0, -3.1, 0, 0.3, 0], r"panda_\w+ and panda"),
    ],
)
def test_a_home_that_collides_is_named(tmp_path, home, cause):
    with pytest.raises(InputError, match=f"home collides: {cause}"):
        planner_of(arm_file(tmp_path, home=home))


def test_a_piece_in_the_air_comes_along_but_a_neighbour_does_not():
    def piece(x, low, high):
        return Part.of_points(
            "", np.mgrid[x : x + 0.05 : 0.01, 0:0.05:0.01, low:high:0.01].reshape(3, -1).T
        )

    grip, head, neighbour, rest = (
        piece(0, 0, 0.1),
        piece(0, 0.12, 0.2),
        piece(0.05, 0, 0.08),
        piece(1, 0, 1),
    )
    obstacles = Obstacles(Plane(np.array([0.0, 0, 1]), 0), (grip, head, neighbour, rest))
    assert obstacles.with_load(0) == {0, 1}
