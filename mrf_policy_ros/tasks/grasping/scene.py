"""Splits a cloud into the table, the objects on it, and whatever else the hand must avoid."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.tasks.grasping.planes import Patch, flat_patches
from mrf_policy_ros.tasks.grasping.settings import SceneSettings
from mrf_policy_ros.tasks.grasping.surface import even_points
from mrf_policy_ros.tasks.grasping.types import Plane
from mrf_policy_ros.tasks.grasping.voxels import (
    NothingLeft,
    connected_groups,
    sensor_position,
    voxels_in_range,
)

_WALL_AREA = 0.12  # m^2: a larger flat patch is no part of an object
_ROUGHEST = 0.008  # m: a small patch that is thicker is a slice through something curved
_GAP = 0.035  # m between two objects
_HIDDEN, _BODY_RATIO = 0.08, 4  # a piece within this many m of one so many times its size joins it
_SPECK, _FEWEST_POINTS = 10, 40  # the fewest points of a piece, and of an object: about 15 cm^2
_LARGEST = 1.5  # m across an object, or a heap of them
_LOWEST_TOP = 0.005  # m that an object rises out of a plane's noise
_HIGHEST_FOOT = 0.1  # m between the table and the lowest point seen of an object on it
_RANGE_MARGIN = 0.01  # m


@dataclass(frozen=True, eq=False)
class Scene:
    """What a cloud shows, in metres.

    Attributes:
        objects: Evenly spaced points, (n, 3), of each object, the largest first.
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


def read_scene(points: Floats, viewpoint: Floats | None, settings: SceneSettings) -> Scene:
    """The scene in raw `points`. It has no objects where the cloud shows only planes and specks.

    Raises:
        NothingLeft: if no point is in range and in the workspace.
        InputError: if the cloud is too large, or is plainly not in metres.
    """
    sensor = sensor_position(viewpoint, settings)
    voxels = voxels_in_range(points, sensor, settings)
    if not in_workspace(voxels, settings).any():
        raise NothingLeft(f"no point in range lies in the workspace {settings.workspace}")
    patches = flat_patches(voxels, sensor)
    walls = [patch for patch in patches if patch.area > _WALL_AREA]
    table = _table(patches, walls, voxels, settings)
    if table is not None:
        voxels = voxels[table.plane.height(voxels) > table.thickness]
    walls = [wall for wall in walls if wall is not table]
    on_wall = _held(walls, voxels)
    loose = even_points(voxels[~on_wall])
    groups = [loose[group] for group in connected_groups(loose, _GAP)]
    pieces = [group for group in groups if _is_piece(group, table, walls, sensor, settings)]
    return Scene(
        tuple(whole for whole in _joined(pieces) if _is_object(whole, table, settings)),
        np.vstack([loose, voxels[on_wall]]),
        None if table is None else table.plane,
        sensor,
    )


def in_workspace(points: Floats, settings: SceneSettings) -> Bools:
    """Which of `points`, (n, 3), a grasp may lie at."""
    if not settings.workspace:
        return np.ones(len(points), bool)
    return np.all((points >= settings.workspace[:3]) & (points <= settings.workspace[3:]), axis=1)


def _held(patches: list[Patch], points: Floats) -> Bools:
    held = np.zeros(len(points), bool)
    for patch in patches:
        held |= patch.holds(points)
    return held


def _table(
    patches: list[Patch], walls: list[Patch], voxels: Floats, settings: SceneSettings
) -> Patch | None:
    """The patch that most things stand on. A box's face or a pan's floor carries too little."""
    sample = voxels[:: 1 + len(voxels) // 40_000]
    loose = sample[~_held(walls, sample)]
    groups = [loose[group] for group in connected_groups(loose, _GAP)]
    groups = [group for group in groups if in_workspace(group, settings).any()]
    loads = [_load(patch, groups, patch in walls) for patch in patches]
    return patches[int(np.argmax(loads))] if any(loads) else None


def _load(patch: Patch, groups: list[Floats], is_large: bool) -> float:
    """How many points of `groups` stand on `patch`; a little for a large one that is bare."""
    standing = others = 0
    for group in groups:
        heights = patch.plane.height(group)
        if len(group) < 10 or np.abs(heights).min() > _HIGHEST_FOOT:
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
    if np.linalg.norm(group - sensor, axis=1).max() > settings.max_range - _RANGE_MARGIN:
        return False
    return all(
        np.percentile(np.abs(patch.plane.height(group)), 90) > patch.thickness + _LOWEST_TOP
        for patch in (walls if table is None else [table, *walls])
    )


def _joined(pieces: list[Floats]) -> list[Floats]:
    """Gives a spout or a handle whose root is hidden back to its body. The largest come first."""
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
