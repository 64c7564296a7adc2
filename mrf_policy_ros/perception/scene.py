"""Splits a cloud into the table, the objects on it, and whatever else the hand must avoid."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.perception.colors import ColoredCloud, Colors, checked_colors
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.planes import COARSE, Patch, flat_patches
from mrf_policy_ros.perception.segmentation import object_labels
from mrf_policy_ros.perception.settings import MAX_SURFACE_POINTS, MAX_VOXELS, SceneSettings
from mrf_policy_ros.perception.surface import Surface, even_points
from mrf_policy_ros.perception.table import (
    HIGHEST_FOOT,
    TALLEST,
    WALL_AREA,
    could_not_be_seen,
    flat_things,
    stands_clear,
    supporting_patch,
)
from mrf_policy_ros.perception.threads import one_blas_thread
from mrf_policy_ros.perception.unseen import unseen_sides
from mrf_policy_ros.perception.voxels import (
    EmptyScene,
    cell_means,
    connected_groups,
    sensor_position,
    voxels_in_range,
)

# Chosen on simulated household objects, and checked on real captures.
_GAP = 0.035  # m between two clusters: wider than the holes that a camera leaves in one object
_HIDDEN, _BODY_RATIO = 0.08, 4  # a piece within this many m of one so many times its size joins it
_SPECK, _FEWEST_POINTS = 10, 30  # the fewest points of a piece, and of a cluster: about 11 cm^2
_LARGEST = 1.5  # m across an object, or a heap of them
_SURROUNDINGS = 0.3  # m round the workspace that the features and the hand can reach
_RANGE_MARGIN, _FRAGMENT = (
    0.01,
    0.25,
)  # m: a piece that ends at the range and is no deeper is cut off


@dataclass(frozen=True, eq=False)
class Scene:
    """What a cloud shows, in metres.

    Attributes:
        clusters: Each object, or heap of objects, that stands clear of the rest; the nearest first.
        obstacles: (m, 3) the clusters, the walls and whatever else is above the table.
        cloud: The raw points with their colours, if they have any.
        viewpoint_fault: Why the sensor cannot have been where it is said to be, if so.
    """

    clusters: tuple[Surface, ...]
    obstacles: Floats
    table: Plane | None
    sensor: Floats
    cloud: ColoredCloud | None = None
    viewpoint_fault: str | None = None

    @cached_property
    def points(self) -> Floats:
        """(n, 3) those of all clusters, in their order."""
        return np.vstack([np.empty((0, 3)), *(cluster.points for cluster in self.clusters)])

    @cached_property
    def labels(self) -> Ints:
        """(n,) the object that each of `points` belongs to."""
        labels, count = [np.empty(0, int)], 0
        for cluster in self.clusters:
            labels.append(count + object_labels(cluster))
            count = labels[-1].max() + 1
        return np.concatenate(labels)

    @cached_property
    def objects(self) -> tuple[Floats, ...]:
        """Evenly spaced points, (k, 3), of each object. Those of nearer clusters come first."""
        return tuple(self.points[self.labels == label] for label in np.unique(self.labels))

    @cached_property
    def unseen(self) -> Floats:
        """(k, 3) where the objects' far sides probably are."""
        return unseen_sides(self.points, self.table, self.sensor)

    def why_empty(self) -> str:
        """In words, why there are no objects."""
        if self.table is not None:
            return "no object stands on the table: only planes and specks are in range"
        return (
            f"no object is in range: the {len(self.obstacles):,} points that remain are planes, "
            "specks or cut off by max_range. Check scale and max_range"
        )

    def explained(self, reason: str) -> str:
        """`reason` for a failure, and the viewpoint's fault, which is its likelier cause."""
        return f"{reason}. But {self.viewpoint_fault}" if self.viewpoint_fault else reason


@one_blas_thread()
def read_scene(
    points: Floats, viewpoint: Floats | None, settings: SceneSettings, colors: Colors | None = None
) -> Scene:
    """The scene in raw `points`. It has no clusters where the cloud shows only planes and specks.

    Raises:
        EmptyScene: if no point is in range and in the workspace.
        InputError: if the cloud is too large, is plainly not in metres, or has other colours.
    """
    colors = None if colors is None else checked_colors(colors, points)
    sensor = sensor_position(viewpoint, settings)
    voxels = voxels_in_range(points, sensor, settings)
    room = _Room.find(voxels, sensor, settings)
    loose, is_flat, on_walls = room.divide(voxels)
    pieces = [
        loose[each]
        for each in connected_groups(loose, _GAP)
        if room.is_piece(loose[each], is_flat[each])
    ]
    clusters = [cluster for cluster in _joined(pieces) if room.is_on_table(cluster)]
    table = room.table.plane if room.table else None
    return Scene(
        tuple(Surface(cluster, sensor, table) for cluster in _nearest(clusters, sensor)),
        np.vstack([loose, on_walls]),
        table,
        sensor,
        None if colors is None else ColoredCloud(np.asarray(points), colors, settings.scale),
        room.viewpoint_fault,
    )


def in_workspace(points: Floats, settings: SceneSettings, margin: float = 0.0) -> Bools:
    """Which of `points`, (n, 3), a grasp may lie at, or within `margin` of."""
    if not settings.workspace:
        return np.ones(len(points), bool)
    low, high = np.reshape(settings.workspace, (2, 3))
    return np.all((points >= low - margin) & (points <= high + margin), axis=1)


@dataclass(frozen=True, eq=False)
class _Room:
    """The planes of a scene, which tell objects from the rest. `walls` includes the floor."""

    table: Patch | None
    walls: list[Patch]
    sensor: Floats
    settings: SceneSettings
    viewpoint_fault: str | None

    @classmethod
    def find(cls, voxels: Floats, sensor: Floats, settings: SceneSettings) -> "_Room":
        if not in_workspace(voxels, settings).any():
            raise EmptyScene(f"no point in range lies in the workspace {settings.workspace}")
        coarse = cell_means(voxels, COARSE)[0]
        patches = flat_patches(coarse, voxels, sensor)
        walls = [patch for patch in patches if patch.area > WALL_AREA]
        loose = coarse[~_held(walls, coarse) & in_workspace(coarse, settings, _SURROUNDINGS)]
        groups = [
            group
            for group in (loose[each] for each in connected_groups(loose, _GAP) if len(each) > 2)
            if in_workspace(group, settings, COARSE).any() and not _is_covered(group, walls)
        ]
        table, fault = supporting_patch(patches, groups), None
        if (table or walls) and could_not_be_seen(table or walls[0], loose, sensor):
            fault = (
                f"the viewpoint, {', '.join(f'{x:.3g}' for x in sensor)}, is implausible: it lies "
                "in the table's plane or under it. If the cloud was moved to another frame, set "
                "viewpoint to the sensor's position there"
            )
        return cls(table, [wall for wall in walls if wall is not table], sensor, settings, fault)

    def divide(self, voxels: Floats) -> tuple[Floats, Bools, Floats]:
        """Even points of what is on no plane; which of them are of flat things; the walls."""
        if self.settings.workspace:
            voxels = voxels[in_workspace(voxels, self.settings, _SURROUNDINGS)]
        flat = voxels[:0]
        if self.table is not None:
            is_flat = flat_things(voxels, self.table, self.sensor)
            is_above = self.table.plane.height(voxels) > self.table.thickness
            flat, voxels = voxels[is_flat], voxels.compress(is_flat | is_above, axis=0)
        on_wall = _held(self.walls, voxels)
        if (count := np.sum(~on_wall)) > MAX_VOXELS:
            raise EmptyScene(
                f"the scene has {count:,} voxels that lie on no plane; the limit is "
                f"{MAX_VOXELS:,}. Lower max_range, or set a workspace"
            )
        loose = even_points(voxels[~on_wall])
        to_flat = cKDTree(flat).query(loose, distance_upper_bound=COARSE / 4)[0]
        return loose, np.isfinite(to_flat), voxels[on_wall]

    def is_piece(self, points: Floats, is_flat: Bools) -> bool:
        """False for specks, for crumbs of planes, and for what the end of the range cuts off."""
        if len(points) < _SPECK or np.ptp(points, axis=0).max() > _LARGEST:
            return False
        left = self.settings.max_range - np.linalg.norm(points - self.sensor, axis=1)
        if left.min() < _RANGE_MARGIN and left.max() < _FRAGMENT:
            return False
        if self.table and is_flat.mean() < 0.5 and not stands_clear(points, self.table):
            return False
        return not _is_covered(points, self.walls) and all(
            stands_clear(points, wall) for wall in self.walls
        )

    def is_on_table(self, points: Floats) -> bool:
        if len(points) < _FEWEST_POINTS or not in_workspace(points, self.settings).any():
            return False
        table = self.table
        if table is None:
            return True
        # Well within the table's outline, a thing may also stand in or behind another.
        highest_foot = TALLEST if table.spans(points, -_GAP).all() else HIGHEST_FOOT
        return bool(
            table.spans(points, 2 * _GAP).any() and table.plane.height(points).min() < highest_foot
        )


def _held(patches: list[Patch], points: Floats) -> Bools:
    held = np.zeros(len(points), bool)
    for patch in patches:
        held |= patch.holds(points)
    return held


def _is_covered(group: Floats, walls: list[Patch]) -> bool:
    """Whether it lies under a large plane, as a table's leg does, which is so like a handle."""
    return any(
        np.mean((wall.plane.height(group) < 0) & wall.spans(group, 2 * _GAP)) > 0.8
        for wall in walls
    )


def _joined(pieces: list[Floats]) -> list[Floats]:
    """Gives a spout or a handle whose root is hidden back to its body."""
    wholes: list[list[Floats]] = []
    trees: list[cKDTree] = []
    for piece in sorted(pieces, key=len, reverse=True):
        gaps = [
            tree.query(piece, distance_upper_bound=_HIDDEN)[0].min()
            if tree.n > _BODY_RATIO * len(piece)
            else np.inf
            for tree in trees
        ]
        if np.isfinite(gaps).any():
            wholes[np.argmin(gaps)].append(piece)
        else:
            wholes.append([piece])
            trees.append(cKDTree(piece))
    return [np.vstack(whole) for whole in wholes]


def _nearest(clusters: list[Floats], sensor: Floats) -> tuple[Floats, ...]:
    """As many clusters as `MAX_SURFACE_POINTS` allows."""
    kept, room = [], MAX_SURFACE_POINTS
    for points in sorted(clusters, key=lambda each: np.linalg.norm(each - sensor, axis=1).min()):
        if len(points) <= room:
            kept.append(points)
            room -= len(points)
    if clusters and not kept:
        raise EmptyScene(
            f"the scene is one heap of {min(map(len, clusters)):,} surface points or more; "
            f"the limit is {MAX_SURFACE_POINTS:,}. Lower max_range, or set a workspace"
        )
    return tuple(kept)
