"""The network that ranks a jaw's grasps, and the trials that teach it."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mrf_policy_ros.experiments.lift_network import fit_lift_network, labelled_features
from mrf_policy_ros.experiments.lift_trials import any_item, lift_trials
from mrf_policy_ros.manipulation.grasping.lift_chance import reranked
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.sim.tabletop.jaw import JAW


@pytest.fixture(scope="module")
def trials():
    """On a seed that the packaged network was not trained on."""
    every = lift_trials(default_model(), any_item, np.random.default_rng(77))
    return list(islice((each for each in every if each.grasps), 5))


def chance(grasp, scene):
    return reranked([grasp], scene, JAW, weight=1)[0].score


def test_grasps_that_lifted_had_the_better_chance(trials):
    chances = np.array([chance(grasp, each.scenes[0]) for each in trials for grasp in each.grasps])
    lifted = np.concatenate([each.lifted for each in trials])
    assert (chances[lifted, None] > chances[~lifted]).mean() > 0.75


def test_a_jaw_that_is_turned_half_round_has_the_same_chance(trials):
    grasp, scene = trials[0].grasps[0], trials[0].scenes[0]
    turned = Rotation.from_quat(grasp.orientation) * Rotation.from_euler("z", np.pi)
    assert chance(replace(grasp, orientation=turned.as_quat()), scene) == pytest.approx(
        chance(grasp, scene), abs=1e-3
    )


def test_a_hand_that_curls_keeps_its_scores(trials):
    grasps = sorted(trials[0].grasps, key=lambda grasp: -grasp.score)
    ranked = reranked(grasps, trials[0].scenes[0], Hand(), weight=1)
    assert [grasp.score for grasp in ranked] == [grasp.score for grasp in grasps]


def test_the_recipe_learns_its_trials(trials):
    features, lifted = labelled_features(trials)
    network = fit_lift_network(features, lifted, np.random.default_rng(0))
    odds = network(features[:, None])[:, 0]
    assert (odds[lifted > 0, None] > odds[lifted == 0]).mean() > 0.9
