"""Splits a cloud into the table, the objects on it, and whatever else the hand must avoid."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.perception.colors import Colors, checked_colors
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.planes import Patch, flat_patches
from mrf_policy_ros.perception.settings import MAX_SURFACE_POINTS, MAX_VOXELS, SceneSettings
from mrf_policy_ros.perception.surface import even_points
from mrf_policy_ros.perception.voxels import (
    EmptyScene,
    connected_groups,
    sensor_position,
    voxels_in_range,
)

_WALL_AREA = 0.12  # m^2: a larger flat patch is no part of an object
_ROUGHEST = 0.008  # m: a small patch that is thicker is a slice through something curved
_SAMPLE = 20_000  # voxels that decide which patch is the table
_GAP = 0.035  # m between two objects
_HIDDEN, _BODY_RATIO = 0.08, 4  # a piece within this many m of one so many times its size joins it
_SPECK, _FEWEST_POINTS = 10, 40  # the fewest points of a piece, and of an object: about 15 cm^2
_LARGEST = 1.5  # m across an object, or a heap of them
_LOWEST_TOP = 0.005  # m that an object rises out of a plane's noise
_HIGHEST_FOOT = 0.1  # m between the table and the lowest point seen of an object on it
_SURROUNDINGS = 0.3  # m round the workspace that the features and the hand can reach
_RANGE_MARGIN = 0.01  # m


@dataclass(frozen=True, eq=False)
class Scene:
    """What a cloud shows, in metres.

    Attributes:
        objects: Evenly spaced points, (n, 3), of each object, the nearest first.
        obstacles: (m, 3) the objects, the walls and whatever else is above the table.
    """

    objects: tuple[Floats, ...]
    obstacles: Floats
    table: Plane | None
    sensor: Floats

    def why_empty(self) -> str:
        """In words, why there are no objects."""
        if self.table is not None:
            return "no object stands on the table: only planes and specks are in range"
        return (
            f"no object is in range: the {len(self.obstacles):,} points that remain are planes, "
            "specks or cut off by max_range. Check scale and max_range"
        )


def read_scene(
    points: Floats, viewpoint: Floats | None, settings: SceneSettings, colors: Colors | None = None
) -> Scene:
    """The scene in raw `points`. It has no objects where the cloud shows only planes and specks.

    Raises:
        EmptyScene: if no point is in range and in the workspace.
        InputError: if the cloud is too large, or is plainly not in metres.
    """
    if colors is not None:
        checked_colors(colors, points)
    sensor = sensor_position(viewpoint, settings)
    voxels = voxels_in_range(points, sensor, settings)
    if not in_workspace(voxels, settings).any():
        raise EmptyScene(f"no point in range lies in the workspace {settings.workspace}")
    patches = flat_patches(voxels, sensor)
    walls = [patch for patch in patches if patch.area > _WALL_AREA]
    voxels = voxels[in_workspace(voxels, settings, _SURROUNDINGS)]
    on_wall = _held(walls, voxels)
    if (count := np.sum(~on_wall)) > MAX_VOXELS:
        raise EmptyScene(
            f"the scene has {count:,} voxels that lie on no plane; the limit is {MAX_VOXELS:,}. "
            "Lower max_range, or set a workspace"
        )
    table = _table(patches, walls, voxels[~on_wall], settings)
    if table is not None:
        above = table.plane.height(voxels) > table.thickness
        voxels, on_wall = voxels[above], on_wall[above]
    loose = even_points(voxels[~on_wall])
    groups = [loose[group] for group in connected_groups(loose, _GAP)]
    pieces = [group for group in groups if _is_piece(group, table, walls, sensor, settings)]
    objects = [whole for whole in _joined(pieces) if _is_object(whole, table, settings)]
    return Scene(
        _nearest(objects, sensor),
        np.vstack([loose, voxels[on_wall]]),
        None if table is None else table.plane,
        sensor,
    )


def in_workspace(points: Floats, settings: SceneSettings, margin: float = 0.0) -> Bools:
    """Which of `points`, (n, 3), a grasp may lie at, or within `margin` of."""
    if not settings.workspace:
        return np.ones(len(points), bool)
    low, high = np.reshape(settings.workspace, (2, 3))
    return np.all((points >= low - margin) & (points <= high + margin), axis=1)


def _held(patches: list[Patch], points: Floats) -> Bools:
    held = np.zeros(len(points), bool)
    for patch in patches:
        held |= patch.holds(points)
    return held


def _table(
    patches: list[Patch], walls: list[Patch], voxels: Floats, settings: SceneSettings
) -> Patch | None:
    """The patch that most things stand on. A box's face or a pan's floor carries too little."""
    loose = voxels[:: 1 + len(voxels) // _SAMPLE]
    groups = [loose[group] for group in connected_groups(loose, _GAP)]
    groups = [
        group
        for group in groups
        if len(group) >= _SPECK
        and in_workspace(group, settings).any()
        and not _is_covered(group, walls)
    ]
    loads = [_load(patch, groups, patch in walls) for patch in patches]
    return patches[int(np.argmax(loads))] if any(loads) else None


def _load(patch: Patch, groups: list[Floats], is_large: bool) -> float:
    """How many points of `groups` stand on `patch`; a little for a large one that is bare."""
    standing = others = 0
    for group in groups:
        heights = patch.plane.height(group)
        if np.abs(heights).min() > _HIGHEST_FOOT:
            continue
        above = heights > patch.thickness
        spanned = patch.spans(group, 0.0 if is_large else -0.005)
        carried = int(np.sum(above & spanned))
        beneath = int(np.sum(heights < -patch.thickness))
        standing += carried if carried > 4 * beneath else 0
        others += int(np.sum(above & ~spanned)) + beneath
    if is_large:
        return standing + patch.area
    is_flat = patch.thickness < _ROUGHEST
    return standing if is_flat and standing > max(others, _FEWEST_POINTS) else 0


def _is_piece(
    group: Floats, table: Patch | None, walls: list[Patch], sensor: Floats, settings: SceneSettings
) -> bool:
    """False for specks, for crumbs of planes, and for whatever the end of the range cuts off."""
    if len(group) < _SPECK or np.ptp(group, axis=0).max() > _LARGEST:
        return False
    if _is_covered(group, walls):
        return False
    if np.linalg.norm(group - sensor, axis=1).max() > settings.max_range - _RANGE_MARGIN:
        return False
    return all(
        np.percentile(np.abs(patch.plane.height(group)), 90) > patch.thickness + _LOWEST_TOP
        for patch in (walls if table is None else [table, *walls])
    )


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


def _is_object(points: Floats, table: Patch | None, settings: SceneSettings) -> bool:
    if len(points) < _FEWEST_POINTS or not in_workspace(points, settings).any():
        return False
    if table is None:
        return True
    return bool(
        table.spans(points, _GAP).any() and table.plane.height(points).min() < _HIGHEST_FOOT
    )


def _nearest(objects: list[Floats], sensor: Floats) -> tuple[Floats, ...]:
    """As many objects as `MAX_SURFACE_POINTS` allows."""
    kept, room = [], MAX_SURFACE_POINTS
    for points in sorted(objects, key=lambda each: np.linalg.norm(each - sensor, axis=1).min()):
        if len(points) <= room:
            kept.append(points)
            room -= len(points)
    if objects and not kept:
        raise EmptyScene(
            f"the scene is one heap of {min(map(len, objects)):,} surface points or more; "
            f"the limit is {MAX_SURFACE_POINTS:,}. Lower max_range, or set a workspace"
        )
    return tuple(kept)
