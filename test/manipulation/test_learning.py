"""Features, gradients and the MDP, each against a direct calculation."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from mrf_policy_ros.fields import knn_edges
from mrf_policy_ros.manipulation.grasping import mdp, paper_features
from mrf_policy_ros.manipulation.grasping.network import Perceptron, action_probabilities
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.teaching import paper_training
from mrf_policy_ros.manipulation.teaching.examples import Example
from mrf_policy_ros.perception.shape_features import Surroundings, mirror_orders
from mrf_policy_ros.perception.surface import Surface, rotated_about_z
from support.grasp_clouds import sheet

SITE, FRAME = np.array([[0.0, 0, 0.5]]), np.eye(3)[None]
JAWS = Hand(
    finger_offsets=(0, 0),
    finger_sides=(1, -1),
    inner_rest=np.pi / 2,
    inner_coupling=0,
    outer_rest=0,
    outer_coupling=0,
    knuckle_slide=0.03,
)


@pytest.mark.parametrize("hand", [Hand(), JAWS])
def test_collision_bits_match_a_sweep_of_the_fingers(hand):
    points = SITE + np.random.default_rng(0).uniform(-0.06, 0.06, (40, 3))
    bits = paper_features.collision_features(points, SITE, FRAME, hand)[0]
    paths = hand.finger_profile(np.linspace(hand.sweep_start, hand.sweep_end, 200))
    for angle, found in zip(paper_features.ORIENTATIONS, bits, strict=True):
        x, y, z = ((points - SITE) @ rotated_about_z(FRAME[0], angle)).T
        gaps = []
        for offset, side in zip(hand.finger_offsets, hand.finger_sides, strict=True):
            flat = np.column_stack([side * y, z + hand.standoff])
            flat = flat[abs(x - offset) < hand.finger_width / 2]
            distances = np.linalg.norm(flat[:, None, None] - paths, axis=-1)
            gaps += list(distances.min(axis=(0, 1), initial=1) - hand.finger_radius)
        clear = np.abs(gaps) > 0.0025  # the table's cells are 3 mm
        assert np.array_equal(found[clear], np.less(gaps, 0)[clear])
    assert 0.05 < bits.mean() < 0.95


def test_mirroring_the_frame_permutes_the_shape_features():
    points = SITE + np.random.default_rng(0).uniform(-0.05, 0.05, (100, 3))
    plain = Surroundings(points).features(SITE, FRAME)[0, 0].astype(int)
    for order, flip in zip(mirror_orders()[1:], [(1, -1, 1), (-1, 1, 1), (-1, -1, 1)], strict=True):
        mirrored = Surroundings(points).features(SITE, FRAME * flip)[0, 0]
        assert np.abs(mirrored - plain[order]).max() <= 1 < np.abs(mirrored - plain).max()


def test_the_approach_points_into_a_model_whose_origin_is_inside():
    directions = np.random.default_rng(0).standard_normal((1500, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    frames = Surface(0.04 * directions, np.zeros(3)).frames(0.04 * directions)
    assert (frames[:, :, 2] * directions).sum(axis=1).max() < -0.95
    assert np.linalg.det(frames) == pytest.approx(1)


def test_the_networks_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    start = Perceptron.random((4, 5, 3), rng)
    network = Perceptron(
        tuple(each.astype(float) for each in start.weights),
        tuple(rng.normal(size=each.shape) for each in start.biases),
    )
    inputs, taken = rng.normal(size=(6, 3, 4)).astype(np.float32), rng.dirichlet(np.ones(4), 6)

    def loss():
        grasps = action_probabilities(network(inputs))
        return -(taken * np.log(np.column_stack([grasps, 1 - grasps.sum(axis=1)]))).sum() / 6

    gradients = network.gradients(inputs, taken[:, :3])
    for array, gradient in zip(network.parameters, gradients, strict=True):
        before, step = loss(), 1e-7 * rng.normal(size=array.shape)
        array += step
        assert loss() - before == pytest.approx((gradient * step).sum(), rel=1e-3)


@pytest.mark.parametrize("neighbours", [0, 6])
def test_the_papers_gradients_match_finite_differences(neighbours):
    loss = paper_training._loss
    rng = np.random.default_rng(0)
    edges = knn_edges(rng.random((12, 3)), neighbours)
    views = [paper_training._Labelled(rng.normal(size=(12, 4, 3)), rng.random((12, 5)), edges)]
    at = rng.uniform(0.2, 0.8, 5)
    numeric = approx_fprime(at, lambda x: loss(x, views)[0], 1e-4)
    assert loss(at, views)[1] == pytest.approx(numeric, rel=0.01, abs=0.02)


def test_the_field_drops_a_lone_point_and_aligns_a_stray_one():
    points = sheet(0.1, 0.03)
    handle, lone, stray = points[:, 0] < -0.001, len(points) - 15, 20
    rewards = np.full((len(points), 8), -4.0)
    rewards[handle, 2], rewards[lone, 2], rewards[stray, 6] = 4.0, 0.5, 4.5
    edges = knn_edges(points, 6)

    labels, values = mdp.solve(rewards, edges, 0.0)
    assert (labels[lone], labels[stray]) == (2, 6)
    assert values == pytest.approx(rewards.max(axis=1, initial=0), abs=1e-5)

    labels, values = mdp.solve(rewards, edges, 1.0)
    assert np.array_equal(labels, np.where(handle, 2, mdp.RESTART))
    assert values == pytest.approx(4.0 * handle, abs=1e-5)


def test_the_rest_of_a_grasped_bar_is_not_taken_for_a_refusal():
    bar, blade = sheet(0.2, 0.02), sheet(0.1, 0.1) + np.array([0.15, 0, 0])
    surface = Surface(np.vstack([bar, blade]), np.zeros(3))
    example = Example(surface, np.array([[-0.05, 0, 0.5]]), np.array([[1.0, 0, 0]]))
    restarts = surface.points[example.with_parts_unlabelled(0.16).split(0.01, 0.025)[1], 0]
    assert not np.any((restarts > -0.07) & (restarts < 0.06))
    assert np.sum(restarts > 0.099) == len(blade)
