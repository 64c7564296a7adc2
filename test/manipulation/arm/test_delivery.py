import numpy as np
import pytest

from mrf_policy_ros.manipulation.arm.delivery import why_not_there
from mrf_policy_ros.manipulation.arm.obstacles import Obstacles
from mrf_policy_ros.manipulation.grasping.grasp import Delivery, Whole
from mrf_policy_ros.manipulation.placing.frames import UP, shifted
from mrf_policy_ros.perception.geometry import Plane

SHEET = np.mgrid[0:0.1:0.005, 0:1:2, 0:0.1:0.005].reshape(3, -1).T
PLACE = np.array([0, 0.4, 0.14])


@pytest.mark.parametrize(
    ("start", "sunk", "is_there"),
    [
        ((0.08, 0, 0.03), 0.095, True),  # it has swung down on its peg
        ((0.08, 0, 0.03), 0.135, False),  # it lies on the table beneath
        ((0, 0, 0.04), 0.01, True),
        ((0, 0, 0.04), 0.07, False),  # it has slid off its seat
    ],
)
def test_the_look_afterwards_allows_a_hung_object_its_swing(start, sunk, is_there):
    way = Delivery(shifted(np.array([PLACE + start, PLACE])), Whole((0,), SHEET), None)
    before, after = (
        Obstacles.of_points(each, Plane(UP, 0.0), np.ones(3))
        for each in (SHEET, SHEET + PLACE - sunk * UP)
    )
    assert (not why_not_there(way, before, after)) == is_there
