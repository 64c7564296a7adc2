import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from mrf_policy_ros.manipulation.grasping.clearance import feasible_grasps, fit_hand
from mrf_policy_ros.manipulation.grasping.grasp import Grasp
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.perception.geometry import Plane, Pose

HAND, TABLE, EYE = Hand(), Plane(np.array([0.0, 0, 1]), 0.0), np.array([0, -0.5, 0.5])
JAWS = Hand(
    finger_offsets=(0, 0), finger_sides=(1, -1), inner_rest=np.pi / 2, inner_coupling=0,
    outer_rest=0, outer_coupling=0, inner_length=0.03, outer_length=0.03, knuckle_slide=1,
    sweep_start=0, sweep_end=0.042, joint_limit=0.042, preshape=0, standoff=0.12,
)  # fmt: skip


def rod(height, radius=0.013):
    """Along x; the side that the camera sees."""
    x, angle = np.meshgrid(np.arange(-0.08, 0.08, 0.005), np.arange(-0.7, 2.2, 0.005 / radius))
    y, z = -radius * np.cos(angle), height + radius * np.sin(angle)
    return np.stack([x, y, z], axis=-1).reshape(-1, 3)


def sheet(height, half=0.25):
    return np.mgrid[-half:half:0.005, -half:half:0.005, height : height + 1].reshape(3, -1).T


def candidate(position, approach, hand=HAND, x=(1, 0, 0), score=0.9):
    z = np.array(approach) / np.linalg.norm(approach)
    pose = Pose.from_axes(position, np.column_stack([x, np.cross(z, x), z]))
    return Grasp.for_hand(pose, score, hand)


def centrelines(grasp, hand, joints):
    """Points along every finger, short of its rounded tip, in the cloud's frame."""
    profile = hand.finger_profile(np.array(joints), 40)[:, :-3].reshape(-1, 2)
    fingers = zip(hand.finger_offsets, hand.finger_sides, strict=True)
    local = np.array([(x, side * reach, z) for x, side in fingers for reach, z in profile])
    return local @ grasp.axes.T + grasp.hand_pose.position


def test_a_tool_lying_flat_is_pinched_from_above_though_its_normal_is_level():
    level = candidate([0, -0.013, 0.014], [0, 1, -0.2])
    [grasp], reason = feasible_grasps([level], HAND, rod(0.013), TABLE, EYE, 5)
    assert reason is None and grasp.axes[2, 2] < -0.8 and abs(grasp.axes[0, 0]) > 0.9
    assert cdist([grasp.position], rod(0.013)).min() < 0.005
    closing = centrelines(grasp, HAND, np.linspace(grasp.preshape, 2.0, 30))
    assert HAND.finger_radius < closing[:, 2].min() < 0.02


def test_a_free_handle_is_held_as_the_policy_asked():
    asked = candidate([0, -0.009, 0.209], [0, 1, -1])
    [grasp], _ = feasible_grasps([asked], HAND, rod(0.2), TABLE, EYE, 5)
    assert grasp.axes[:, 2] @ asked.axes[:, 2] > 0.96
    assert 0.5 < grasp.score <= asked.score


@pytest.mark.parametrize("hand", [HAND, JAWS], ids=["barrett", "parallel jaws"])
@pytest.mark.parametrize("seed", range(4))
def test_no_offered_approach_touches_the_clutter_or_comes_from_below(hand, seed):
    rng = np.random.default_rng(seed)
    clutter = rng.uniform([-0.15, -0.15, 0], [0.15, 0.15, 0.25], (40, 3))
    points = np.vstack([rod(0.1), clutter])
    asked = [candidate([x, -0.013, 0.1], [0, 1, 0.1], hand) for x in np.arange(-0.06, 0.06, 0.015)]
    grasps, _ = feasible_grasps(asked, hand, points, TABLE, EYE, 4)
    assert 0 < len(grasps) <= 4
    assert [g.score for g in grasps] == sorted((g.score for g in grasps), reverse=True)
    for grasp in grasps:
        assert grasp.axes[2, 2] <= 1e-9
        fingers = centrelines(grasp, hand, [grasp.preshape])
        for back in np.linspace(0, grasp.approach_distance, 20):
            assert cdist(fingers - back * grasp.axes[:, 2], points).min() > hand.finger_radius
        x, y, z = ((points - grasp.hand_pose.position) @ grasp.axes).T
        assert not np.any((np.hypot(x, y) < hand.palm_radius) & (z > 0) & (z < hand.palm_height))


def test_the_answer_does_not_depend_on_the_clouds_frame():
    turn, shift = Rotation.from_rotvec([1, -2, 0.5]).as_matrix(), np.array([5.0, -3, 2])
    asked = candidate([0.002, -0.009, 0.022], [0, 1, -1])
    moved = Grasp.for_hand(
        Pose.from_axes(turn @ asked.position + shift, turn @ asked.axes), 0.9, HAND
    )
    table = Plane(turn[:, 2], -turn[:, 2] @ shift)
    [here], _ = feasible_grasps([asked], HAND, rod(0.013), TABLE, EYE, 1)
    [there], _ = feasible_grasps(
        [moved], HAND, rod(0.013) @ turn.T + shift, table, turn @ EYE + shift, 1
    )
    assert there.hand_pose.position == pytest.approx(turn @ here.hand_pose.position + shift)


@pytest.mark.parametrize(
    ("points", "asked", "cause"),
    [
        (sheet(0.1), candidate([0, 0, 0.1], [0, 0, 1]), "from below"),
        (rod(-0.04), candidate([0, 0, -0.027], [0, 0, -1]), "hit the table"),
        (np.vstack([rod(0.03), sheet(0.07)]), candidate([0, 0, 0.043], [0, 0, -1]), "the scene"),
        (sheet(0.05), candidate([0, 0, 0.05], [0, 0, -1]), "would not close round"),
    ],
)
def test_the_reason_names_the_check_that_left_none(points, asked, cause):
    grasps, reason = feasible_grasps([asked], HAND, points, TABLE, np.array([0, 0, 0.7]), 5)
    assert grasps == [] and cause in reason


def test_a_bare_pose_keeps_its_place_and_gets_a_standoff_that_spares_the_table():
    pose = candidate([0, 0, 0.026], [0, 0, -1])
    grasp = fit_hand(pose, HAND, rod(0.013), TABLE)
    assert grasp.position == pytest.approx(pose.position) and grasp.axes == pytest.approx(pose.axes)
    assert centrelines(pose, HAND, [pose.preshape])[:, 2].min() < HAND.finger_radius
    assert centrelines(grasp, HAND, [grasp.preshape])[:, 2].min() > HAND.finger_radius
    assert fit_hand(pose, HAND, np.empty((0, 3)), TABLE).standoff == HAND.standoff


def test_the_approach_leaves_room_for_the_side_that_the_camera_missed():
    [grasp], _ = feasible_grasps(
        [candidate([0, 0, 0.213], [0, 0, -1])], HAND, rod(0.2), TABLE, EYE, 1
    )
    tip_reach = HAND.finger_profile(grasp.preshape)[-1, 0]
    assert tip_reach - HAND.finger_radius > 0.013 + 0.01
