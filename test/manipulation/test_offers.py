"""What is offered for a scene: the approach, fallback grasps, and a grasp for every handle."""

from functools import reduce
from operator import add

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mrf_policy_ros.experiments.grasp_scenes import crowded
from mrf_policy_ros.experiments.teacher import tilted_demonstrations
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.manipulation.grasping.approach import Approach, approach_angles
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.manipulation.teaching.training_set import teach
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.sim.tabletop.camera import TABLE, capture, look_at
from mrf_policy_ros.sim.tabletop.hand_settings import HandSimSettings
from mrf_policy_ros.sim.tabletop.jaw import JAW, Jaw
from mrf_policy_ros.sim.tabletop.objects import make_item
from mrf_policy_ros.sim.tabletop.shapes import transform
from mrf_policy_ros.sim.tabletop.trials import GraspTrials
from support.grasp_clouds import pictured

FALLBACK = PlanSettings(fallback=True)


def crowded_view(kinds):
    rng = np.random.default_rng(3)
    items = crowded([make_item(kind, rng) for kind in kinds], (0.0, 0.015), rng)
    solid = reduce(add, (item.solid for item in items))
    centre = solid.bounds.mean(axis=0)
    return items, capture(solid + TABLE, look_at(centre + np.array([0.3, 0, 0.6]), centre), rng)


@pytest.mark.parametrize("descent", [0, 30, 60])
def test_the_preferred_turn_is_the_one_that_was_shown(descent):
    table, wall = Plane(np.array([0.0, 0, 1]), 0.0), np.array([[0.0, 0, 1], [0, -1, 0], [1, 0, 0]])
    shown = wall @ Rotation.from_euler("y", -descent, degrees=True).as_matrix()
    approach = Approach(approach_angles(shown, wall[:, 2], table)[None])
    turns, _ = approach.turns(wall, table, np.array([0.8, 0, -0.6]))
    assert wall @ turns[0] == pytest.approx(shown, abs=1e-6)


def test_a_bottle_shown_from_45_degrees_is_taken_from_45_degrees():
    rng = np.random.default_rng(0)
    model = load_policy(
        teach(tilted_demonstrations(make_item("bottle", rng), 45, rng, 1))[0].to_bytes()
    )
    views = [pictured("bottle", seed)[1] for seed in range(320, 325)]
    sines = [
        -view.camera_pose[2, :3] @ model.plan(view.points).grasps[0].axes[:, 2] for view in views
    ]
    assert np.degrees(np.arcsin(np.median(sines))) == pytest.approx(45, abs=10)


@pytest.mark.parametrize("kind", ["box", "bowl", "bottle"])
def test_a_jaw_lifts_what_the_model_declines(kind):
    trials, model = GraspTrials(HandSimSettings(object=kind), Jaw), default_model().with_hand(JAW)
    trials.show(1)
    assert not model.plan(trials.view.image).grasps
    plan = model.plan(trials.view.image, None, FALLBACK)
    assert plan.reason is None and not plan.grasps[0].taught
    list(trials.attempt(plan.grasps[0]))
    assert trials.world.result().lifted and not trials.world.touched_table
    trials.world.close()


def test_every_handle_in_a_crowd_is_listed_and_fallbacks_come_after():
    items, view = crowded_view(["hammer", "bowl", "pan", "cup"])
    grasps = default_model().with_hand(JAW).plan(view.image, None, FALLBACK).grasps
    taught = [grasp for grasp in grasps if grasp.taught]
    places = transform(view.camera_pose, np.array([grasp.position for grasp in taught]))
    assert all(item.handle.contains(places).any() for item in items if item.handle)
    others = grasps[len(taught) :]
    assert others and not any(grasp.taught for grasp in others)
    assert not {grasp.object for grasp in others} & {grasp.object for grasp in taught}
    assert np.all(np.diff([grasp.score for grasp in grasps]) <= 0)


def test_a_cloud_in_the_robots_frame_without_its_viewpoint_names_the_cause():
    _, view = pictured("mug")
    moved = transform(view.camera_pose, view.points) + np.array([0.5, 0, 0])
    plan = default_model().plan(moved)
    assert "set viewpoint" in (plan.reason or plan.advice)
    told = default_model().plan(moved, view.camera_pose[:3, 3] + [0.5, 0, 0])
    assert told.grasps and "viewpoint" not in told.advice
