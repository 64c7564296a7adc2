"""What the camera saw, and what it could not see, in the frame of the arm's root."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.body import Body
from mrf_policy_ros.manipulation.arm.contacts import Part
from mrf_policy_ros.manipulation.grasping.grasp import GraspPlan
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.surface import unit
from mrf_policy_ros.perception.voxels import cell_means, connected_groups

UP = np.array([0.0, 0.0, 1.0])
ON_ARM = 0.025  # m: nearer points are the arm itself, given a hand-eye error of a centimetre

_MOST_TILT, _MOST_OFFSET = 15.0, 0.4  # degrees and m between a table and where it should be
_SHADOW_STEP, _LARGE_SHADOW_STEP = 0.01, 0.02  # m between a shadow's points
_LARGE, _DEEPEST = 0.3, 0.5  # m: the width of a large thing, and the depth of any shadow
_RESTING = 0.035  # m between one thing and another on it, since the camera misses where they meet
_TOUCHING = 0.015  # m
_GAP = 0.04  # m between two things that are no objects


@dataclass(frozen=True, eq=False)
class Obstacles:
    """`seen[i]` and `hidden[i]` belong to the plan's object i. The last of each is all the rest."""

    table: Plane
    seen: tuple[Part, ...] = ()
    hidden: tuple[Part, ...] = ()

    @classmethod
    def from_plan(cls, plan: GraspPlan, to_root: Floats, body: Body, poses: Floats) -> "Obstacles":
        """`poses` are those of the arm's parts when the cloud was taken: that space is free."""
        table = checked_table(plan.table, to_root, body.arm)
        sensor = moved(to_root, plan.viewpoint)
        rest = moved(to_root, _others(plan))
        rest = rest[np.linalg.norm(rest - body.arm.base, axis=1) < _extent(body)]
        things = [[moved(to_root, points)] for points in plan.objects]
        things.append([rest[group] for group in connected_groups(rest, _GAP)])
        seen, hidden = [], []
        for index, groups in enumerate(things):
            name = f"object {index}" if index < len(plan.objects) else "the scene"
            shadow = _stacked([_shadow(group, sensor, table) for group in groups])
            shadow = shadow[~body.covers(shadow, poses, 2 * ON_ARM)]
            seen.append(Part.of_points(name, _stacked(groups)))
            hidden.append(Part.of_points(f"the space hidden behind {name}", shadow))
        return cls(table, tuple(seen), tuple(hidden))

    def with_load(self, index: int) -> frozenset[int]:
        """An object, and the pieces that come along: one object may have been cut in two.

        They are those on top of it, and those that touch it where one of the two hangs in the air.
        """
        own = self.seen[index].points
        tree, heights, pieces = cKDTree(own), self.table.height(own), {index}
        for other, piece in enumerate(self.seen[:-1]):
            gap, foot = tree.query(piece.points)[0].min(), self.table.height(piece.points).min()
            is_on_top = foot > heights.max() - _RESTING and gap < 2 * _RESTING
            if max(foot, heights.min()) > _RESTING and (is_on_top or gap < _TOUCHING):
                pieces.add(other)
        return frozenset(pieces)

    def filled(self, indices: frozenset[int]) -> Floats:
        """(n, 3) objects' points, and their feet on the table: they are solid all the way down."""
        points = np.vstack([self.seen[index].points for index in sorted(indices)])
        return np.vstack([points, points - self.table.height(points)[:, None] * self.table.normal])


def expected_table(arm: Arm) -> Plane:
    return Plane(UP, -float(arm.base[2] + arm.table_height))


def checked_table(seen: Plane | None, to_root: Floats, arm: Arm) -> Plane:
    """The table in the root's frame. One that cannot be there shows a wrong camera pose."""
    if seen is None:
        return expected_table(arm)
    normal = to_root[:3, :3] @ seen.normal
    table = Plane(normal, float(seen.offset - normal @ to_root[:3, 3]))
    tilt, height = np.degrees(np.arccos(np.clip(normal @ UP, -1, 1))), -table.height(arm.base)
    if tilt > _MOST_TILT or abs(height - arm.table_height) > _MOST_OFFSET:
        raise InputError(
            f"the table lies nowhere near the arm's base: it is {abs(height):.2f} m "
            f"{'above' if height > 0 else 'below'} it, and tilted by {tilt:.0f} degrees. Check the "
            "camera's pose in the arm file, or set table_height there"
        )
    return table


def moved(pose: Floats, points: Floats) -> Floats:
    return points @ pose[:3, :3].T + pose[:3, 3]


def _extent(body: Body) -> float:
    """m from the base, beyond which neither the arm nor what it holds can come."""
    chain = body.arm.chain.movable
    slides = sum(joint.upper - joint.lower for joint in chain if joint.kind == "slider")
    return float(body.levers.max() + slides + _DEEPEST)


def _others(plan: GraspPlan) -> Floats:
    if not plan.objects or len(plan.obstacles) == 0:
        return plan.obstacles
    distances, _ = cKDTree(np.vstack(plan.objects)).query(plan.obstacles, distance_upper_bound=4e-3)
    return plan.obstacles[np.isinf(distances)]


def _shadow(points: Floats, sensor: Floats, table: Plane) -> Floats:
    """Points that fill the space behind a thing, about as deep as the thing is wide."""
    across = unit(np.cross(points.mean(axis=0) - sensor, table.normal))
    depth = min(np.ptp(points @ across), _DEEPEST)
    step = _SHADOW_STEP if depth < _LARGE else _LARGE_SHADOW_STEP
    fronts = cell_means(points, step)[0]
    depths = np.arange(step, depth + step, step)[:, None, None]
    behind = (fronts + depths * unit(fronts - sensor)).reshape(-1, 3)
    return behind[table.height(behind) > 0]


def _stacked(groups: list[Floats]) -> Floats:
    return np.vstack([np.empty((0, 3)), *groups])
