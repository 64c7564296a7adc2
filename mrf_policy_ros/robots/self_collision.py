"""Searches a box of joint positions for poses in which two links' collision shapes meet."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.spatial import ConvexHull

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.robots.inertia import carrier
from mrf_policy_ros.robots.kinematics import link_poses
from mrf_policy_ros.robots.meshes import triangles
from mrf_policy_ros.robots.robot import Robot, Shape

_TOUCHING = 1e-4  # m
_SAMPLES, _LEADS, _FOLLOWERS = 256, 3, 12  # poses at first; the nearest that go on; around each
_RADII = 0.15 * 0.55 ** np.arange(7)  # of the box, in each round

Pair = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Hull:
    vertices: Floats  # (n, 3) in its link's frame
    centre: Floats
    radius: float

    @classmethod
    def of(cls, shape: Shape) -> "Hull":
        points = triangles(shape)[0]
        points = points[ConvexHull(points, qhull_options="QJ").vertices]
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        return cls(points, centre, float(np.linalg.norm(points - centre, axis=1).max()))


class SelfCollisions:
    """Each shape counts as its convex hull. `hulls` has a list for each link that has any."""

    def __init__(self, robot: Robot, hulls: dict[str, list[Hull]]) -> None:
        self._robot, self._hulls = robot, hulls

    def pairs(self, start: Floats) -> Iterator[Pair]:
        """Those that can move apart or together, but for neighbours and any that touch there."""
        robot = self._robot
        for one, other in itertools.combinations(self._hulls, 2):
            is_rigid = carrier(robot, one) == carrier(robot, other)
            above = [joint.parent for joint in robot.chain(other) if joint.parent in self._hulls]
            is_neighbour = is_rigid or above[-1:] == [one]
            if not is_neighbour and self._gaps((one, other), start[None])[0] > _TOUCHING:
                yield one, other

    def contact(self, pair: Pair, low: Floats, high: Floats) -> Floats | None:
        """Positions between `low` and `high` at which the pair meets, if any are found."""
        rng = np.random.default_rng(0)
        # Some lie on the box's faces, where a contact is likeliest.
        shares = rng.uniform(-0.1, 1.1, (_SAMPLES, len(low))).clip(0, 1)
        for radius in _RADII:
            shares = np.unique(shares * (high > low), axis=0)
            gaps = self._gaps(pair, low + shares * (high - low))
            if gaps.min() < _TOUCHING:
                return low + shares[gaps.argmin()] * (high - low)
            leads = shares[np.argsort(gaps)[:_LEADS]]
            around = leads + radius * rng.normal(size=(_FOLLOWERS, *leads.shape))
            shares = np.vstack([leads, *around]).clip(0, 1)
        return None

    def _gaps(self, pair: Pair, positions: Floats) -> Floats:
        """(poses,) in m. A wide gap is only a lower bound, by the hulls' spheres."""
        poses = link_poses(self._robot, positions)
        relative = np.linalg.solve(poses[pair[0]], poses[pair[1]])
        turns, shifts = relative[:, :3, :3], relative[:, :3, 3]
        gaps = np.full(len(positions), np.inf)
        for one, other in itertools.product(self._hulls[pair[0]], self._hulls[pair[1]]):
            apart = np.linalg.norm(turns @ other.centre + shifts - one.centre, axis=1)
            bounds = apart - one.radius - other.radius
            for row in np.flatnonzero(bounds < 0.1 * (one.radius + other.radius)):
                placed = other.vertices @ turns[row].T + shifts[row]
                bounds[row] = _distance(one.vertices, placed)
            gaps = np.minimum(gaps, bounds)
        return gaps


def _distance(one: Floats, other: Floats) -> float:
    """Between two convex hulls: least squares over their vertices' weights, which sum to 1."""
    centre, firmness = one.mean(axis=0), 1e3
    is_first = np.arange(len(one) + len(other)) < len(one)
    design = np.vstack([np.vstack([one - centre, centre - other]).T, [is_first, ~is_first]])
    scales = np.array([1, 1, 1, firmness, firmness])
    return float(nnls(design * scales[:, None], scales * [0, 0, 0, 1, 1], maxiter=1000)[1])
