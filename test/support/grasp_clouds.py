"""Clouds for the tests of grasping."""

import numpy as np

from mrf_policy_ros.experiments.grasp_scenes import view_of_handle
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.sim.tabletop.objects import make_item

UNFILTERED = PlanSettings(unfiltered=True)


def pictured(kind, seed=0, table=True):
    rng = np.random.default_rng(seed)
    item = make_item(kind, rng)
    return item, view_of_handle(item, rng, table=table)


def sheet(length, width, depth=0.5, step=0.005):
    """A flat rectangle that faces a sensor at the origin, with its length along x."""
    x, y = np.mgrid[-length / 2 : length / 2 : step, -width / 2 : width / 2 : step]
    return np.column_stack([x.ravel(), y.ravel(), np.full(x.size, depth)])
