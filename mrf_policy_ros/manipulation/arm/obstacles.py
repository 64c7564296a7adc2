"""What the camera saw, and what it could not see, in the frame of the arm's root."""

import itertools
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.body import Body
from mrf_policy_ros.manipulation.arm.contacts import Part
from mrf_policy_ros.manipulation.grasping.grasp import GraspPlan
from mrf_policy_ros.manipulation.placing.frames import UP, moved
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.planes import COARSE, flat_patches
from mrf_policy_ros.perception.surface import unit
from mrf_policy_ros.perception.table import WALL_AREA
from mrf_policy_ros.perception.voxels import cell_means, connected_groups

ON_ARM = 0.025  # m: nearer points are the arm itself, given a hand-eye error of a centimetre

_MOST_TILT, _MOST_OFFSET = 15.0, 0.4  # degrees and m between a table and where it should be
_SHADOW_STEP, _LARGE_SHADOW_STEP = 0.01, 0.02  # m between a shadow's points
_LARGE, _DEEPEST = 0.3, 0.5  # m: the width of a large thing, and the depth of any shadow
_RESTING = 0.035  # m between one thing and another on it, since the camera misses where they meet
_TOUCHING = 0.015  # m
_GAP = 0.04  # m between two things that are no objects
_SPACING = 0.01  # m between the points that the grasp planner has left out
_NOISE, _NOISE_GROWTH = 0.012, 0.006  # m over the table; and per m^2 of range, where that is more
_AS_EXPECTED, _LEAST_TABLE = 0.03, 0.015  # m from table_height, at which so many m^2 are enough


class NoTable(InputError):
    """A cloud that does not show the table cannot be trusted to show what stands on it."""


@dataclass(frozen=True, eq=False)
class Obstacles:
    """`seen[i]` and `hidden[i]` belong to the plan's object i. The last of each is all the rest."""

    table: Plane
    seen: tuple[Part, ...] = ()
    hidden: tuple[Part, ...] = ()
    boxes: tuple[Part, ...] = ()
    sensor: Floats = field(default_factory=lambda: np.zeros(3))
    wholes: tuple[tuple[int, ...], ...] = ()  # objects that placing has found to be one thing

    @classmethod
    def expected(cls, arm: Arm) -> "Obstacles":
        """What the arm file alone tells."""
        corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
        boxes = (
            Part.hull_of(f"box {number} of `obstacles`", moved(box.pose, corners * box.size))
            for number, box in enumerate(arm.boxes, start=1)
        )
        return cls(Plane(UP, -float(arm.base[2] + arm.table_height)), boxes=tuple(boxes))

    @classmethod
    def of_points(cls, points: Floats, table: Plane, sensor: Floats) -> "Obstacles":
        seen = Part.of_points("the scene", points)
        hidden = Part.of_points("the space behind it", _shadows(_pieces(points), sensor, table))
        return cls(table, (seen,), (hidden,), sensor=sensor)

    def with_cloud(
        self, voxels: Floats, plan: GraspPlan, to_root: Floats, body: Body, poses: Floats
    ) -> "Obstacles":
        """Every one of `voxels` that the arm could meet, whatever `plan` has made of it.

        `poses` are those of the arm's parts when the cloud was taken: that space is free.

        Raises:
            NoTable: if the cloud shows none.
            InputError: if it lies where no table can, which means a wrong camera pose.
        """
        sensor = moved(to_root, plan.viewpoint)
        voxels, rest = (_in_reach(moved(to_root, each), body) for each in (voxels, _others(plan)))
        table = _table(plan.table and _moved_plane(to_root, plan.table), voxels, sensor, body.arm)
        objects = [moved(to_root, points) for points in plan.objects]
        rest = np.vstack([rest, _left_out(voxels, np.vstack([rest, *objects]), table, sensor)])
        seen = [Part.of_points(f"object {index}", each) for index, each in enumerate(objects)]
        seen.append(Part.of_points("the scene", rest))
        hidden = []
        for thing, pieces in zip(seen, [*([each] for each in objects), _pieces(rest)], strict=True):
            shadow = _shadows(pieces, sensor, table)
            shadow = shadow[~body.covers(shadow, poses, 2 * ON_ARM)]
            hidden.append(Part.of_points(f"the space hidden behind {thing.name}", shadow))
        wholes = tuple({way.held.objects for grasp in plan.grasps for way in grasp.deliveries})
        return Obstacles(table, tuple(seen), tuple(hidden), self.boxes, sensor, wholes)

    def __add__(self, newer: "Obstacles") -> "Obstacles":
        return replace(newer, seen=self.seen + newer.seen, hidden=self.hidden + newer.hidden)

    def without_shadows(self) -> "Obstacles":
        nothing = Part.of_points("", np.empty((0, 3)))
        return replace(self, hidden=(nothing,) * len(self.seen))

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
        return frozenset(pieces.union(*(each for each in self.wholes if index in each)))

    def filled(self, indices: frozenset[int]) -> Floats:
        """(n, 3) objects' points, and their feet on the table: they are solid all the way down."""
        points = np.vstack([self.seen[index].points for index in sorted(indices)])
        return np.vstack([points, points - self.table.height(points)[:, None] * self.table.normal])


def _moved_plane(pose: Floats, plane: Plane) -> Plane:
    normal = pose[:3, :3] @ plane.normal
    return Plane(normal, float(plane.offset - normal @ pose[:3, 3]))


def _table(planned: Plane | None, voxels: Floats, sensor: Floats, arm: Arm) -> Plane:
    """The grasp planner's; but that may be a wall, or be cut off by max_range or the workspace."""
    if planned and not _misplacement(planned, arm):
        return planned
    patches = flat_patches(cell_means(voxels, COARSE)[0], voxels, sensor) if len(voxels) else []
    for patch in patches:
        is_as_expected = abs(patch.plane.height(arm.base) + arm.table_height) < _AS_EXPECTED
        is_large = patch.area > (_LEAST_TABLE if is_as_expected else WALL_AREA)
        if is_large and not _misplacement(patch.plane, arm):
            return patch.plane
    if planned:
        raise InputError(
            f"the cloud shows no table, or the table lies nowhere near the arm's base: "
            f"{_misplacement(planned, arm)}. Check the camera's pose in the arm file, or set "
            "table_height there"
        )
    raise NoTable("the cloud shows no table, so the arm cannot tell what is in its way")


def _misplacement(table: Plane, arm: Arm) -> str:
    tilt = np.degrees(np.arccos(np.clip(table.normal @ UP, -1, 1)))
    height = -table.height(arm.base)
    if tilt <= _MOST_TILT and abs(height - arm.table_height) <= _MOST_OFFSET:
        return ""
    side = "above" if height > 0 else "below"
    return f"it is {abs(height):.2f} m {side} it, and tilted by {tilt:.0f} degrees"


def _in_reach(points: Floats, body: Body) -> Floats:
    """Those to which the arm, or what it holds, can come."""
    chain = body.arm.chain.movable
    slides = sum(joint.upper - joint.lower for joint in chain if joint.kind == "slider")
    extent = body.levers.max() + slides + _DEEPEST
    return points[np.linalg.norm(points - body.arm.base, axis=1) < extent]


def _left_out(voxels: Floats, known: Floats, table: Plane, sensor: Floats) -> Floats:
    """What stands above the table, and is not among the `known` points."""
    noise = np.maximum(_NOISE_GROWTH * ((voxels - sensor) ** 2).sum(axis=1), _NOISE)
    above = voxels[table.height(voxels) > noise]
    if len(above) == 0:
        return above
    points = cell_means(above, _SPACING)[0]
    return points[np.isinf(cKDTree(known).query(points, distance_upper_bound=_SPACING)[0])]


def _others(plan: GraspPlan) -> Floats:
    if not plan.objects or len(plan.obstacles) == 0:
        return plan.obstacles
    distances, _ = cKDTree(np.vstack(plan.objects)).query(plan.obstacles, distance_upper_bound=4e-3)
    return plan.obstacles[np.isinf(distances)]


def _pieces(points: Floats) -> list[Floats]:
    return [points[each] for each in connected_groups(points, _GAP)]


def _shadows(pieces: list[Floats], sensor: Floats, table: Plane) -> Floats:
    return np.vstack([np.empty((0, 3)), *(_shadow(piece, sensor, table) for piece in pieces)])


def _shadow(points: Floats, sensor: Floats, table: Plane) -> Floats:
    """Points that fill the space behind a thing, about as deep as the thing is wide."""
    across = unit(np.cross(points.mean(axis=0) - sensor, table.normal))
    depth = min(np.ptp(points @ across), _DEEPEST)
    step = _SHADOW_STEP if depth < _LARGE else _LARGE_SHADOW_STEP
    fronts = cell_means(points, step)[0]
    depths = np.arange(step, depth + step, step)[:, None, None]
    behind = (fronts + depths * unit(fronts - sensor)).reshape(-1, 3)
    return behind[table.height(behind) > 0]
