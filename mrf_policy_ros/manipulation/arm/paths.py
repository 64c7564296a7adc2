"""Collision-free paths in joint space, by OMPL's RRT-Connect."""

from functools import cache
from typing import Any

import numpy as np
from ompl import base, geometric, util

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.collisions import Checker
from mrf_policy_ros.manipulation.arm.trajectory import rounded

_MOST_EDGES = 250  # of one search. A count, so that a busy computer finds the same paths.
_LONGEST_EDGE = 1.5  # rad
_KNOT_SPACINGS = (1.0, 0.3, 0.08, 0.02)  # rad: ever tighter roundings of a path's corners


class _Edges(base.MotionValidator):
    """Checks a whole edge in one call, where OMPL would ask posture by posture."""

    def __init__(self, information: Any, checker: Checker) -> None:
        super().__init__(information)
        self.checker, self.size, self.count = checker, information.getStateDimension(), 0

    def checkMotion(self, start: Any, end: Any) -> bool:
        self.count += 1
        return self.checker.is_path_free(np.array([end[0 : self.size], start[0 : self.size]]))


def find_path(checker: Checker, start: Floats, goal: Floats) -> Floats | None:
    """(k, joints) waypoints between two free postures, through which a spline is free too."""
    corners: Floats | None = np.array([start, goal])
    assert corners is not None
    if checker.is_path_free(corners):
        return corners
    if (corners := _search(checker, start, goal)) is None:
        return None
    for spacing in _KNOT_SPACINGS:
        path, (low, high) = rounded(corners, spacing), checker.body.arm.limits
        if ((low <= path) & (path <= high)).all() and checker.is_path_free(path):
            return path
    return None


def _search(checker: Checker, start: Floats, goal: Floats) -> Floats | None:
    _configure()
    size, limits = len(start), checker.body.arm.limits
    # Half a turn beyond either end is room enough, and keeps endless joints from winding up.
    bounds, space = base.RealVectorBounds(size), base.RealVectorStateSpace(size)
    for index, (first, last) in enumerate(np.sort([start, goal], axis=0).T):
        bounds.setLow(index, min(first, max(limits[0, index] + 0.05, first - np.pi / 2)))
        bounds.setHigh(index, max(last, min(limits[1, index] - 0.05, last + np.pi / 2)))
    space.setBounds(bounds)
    setup = geometric.SimpleSetup(space)
    information = setup.getSpaceInformation()
    setup.setStateValidityChecker(lambda _: True)  # an edge's check includes its ends
    edges = _Edges(information, checker)
    information.setMotionValidator(edges)
    ends = space.allocState(), space.allocState()
    ends[0][0:size], ends[1][0:size] = start.tolist(), goal.tolist()
    setup.setStartAndGoalStates(*ends)
    planner = geometric.RRTConnect(information)
    planner.setRange(_LONGEST_EDGE)
    setup.setPlanner(planner)
    setup.solve(base.PlannerTerminationCondition(lambda: edges.count > _MOST_EDGES))
    if not setup.haveExactSolutionPath():
        return None
    path, simplifier = setup.getSolutionPath(), geometric.PathSimplifier(information)
    simplifier.reduceVertices(path)
    simplifier.partialShortcutPath(path, 15, 15)
    simplifier.reduceVertices(path)
    return np.array([path.getState(index)[0:size] for index in range(path.getStateCount())])


@cache
def _configure() -> None:
    """OMPL takes one seed for the whole process."""
    util.setLogLevel(util.LOG_NONE)
    util.RNG.setSeed(1)
