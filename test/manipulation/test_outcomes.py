from dataclasses import replace

import numpy as np

from mrf_policy_ros.manipulation.grasping.grasp import Delivery, Grasp, GraspPlan, Whole
from mrf_policy_ros.manipulation.outcomes import Outcomes
from mrf_policy_ros.manipulation.placing.frames import UP, shifted
from mrf_policy_ros.perception.geometry import Plane

HANDLE = np.mgrid[0:0.3:0.005, 0:0.02:0.005, 0.02:0.021].reshape(3, -1).T
HEAD = np.mgrid[0:0.04:0.005, -0.05:0.07:0.005, 0.03:0.031].reshape(3, -1).T
PLAN = GraspPlan(table=Plane(np.array([0, 0, 1.0]), 0.0), objects=(np.vstack([HANDLE, HEAD]),))
FAR, MIDDLE, NEAR = GRASPS = [
    Grasp(np.array([x, 0.01, 0.02]), np.array([1.0, 0, 0, 0]), 0.9, 0.1, 0.0, 0.08)
    for x in (0.28, 0.2, 0.1)
]


def test_successes_change_nothing():
    assert Outcomes().with_attempt(NEAR, PLAN, failed=False).ranked(GRASPS, PLAN) == GRASPS


def test_what_failed_goes_last_but_stays_ahead_of_a_fallback():
    outcomes = Outcomes().with_attempt(FAR, PLAN, True).with_attempt(NEAR, PLAN, False)
    fallback = replace(NEAR, taught=False)
    ranked = Outcomes.load(outcomes.to_bytes()).ranked([*GRASPS, fallback], PLAN)
    assert ranked == [NEAR, MIDDLE, FAR, fallback]


def test_one_failure_is_enough_to_try_elsewhere():
    assert Outcomes().with_attempt(FAR, PLAN, failed=True).ranked(GRASPS, PLAN)[0] is not FAR


def test_a_failure_never_sends_the_hand_further_from_the_weight():
    outcomes = Outcomes().with_attempt(NEAR, PLAN, True).with_attempt(FAR, PLAN, False)
    assert outcomes.ranked([NEAR, MIDDLE, FAR], PLAN)[0] is NEAR


def test_a_placing_that_failed_gives_way_to_the_grasps_other_one():
    low, high = (
        Delivery(shifted(np.outer([rise + 0.05, rise], UP)), Whole((0,), HANDLE), None)
        for rise in (0.1, 0.2)
    )
    grasp = replace(NEAR, deliveries=(low, high))
    (ranked,) = Outcomes().with_attempt(grasp, PLAN, True, low).ranked([grasp], PLAN)
    assert ranked.deliveries == (high, low)
