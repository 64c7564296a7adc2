"""Splits what stands on a table into clusters: objects, or heaps of them, clear of the rest."""

import numpy as np
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.perception.planes import COARSE, Patch
from mrf_policy_ros.perception.room import GAP, Room, is_covered
from mrf_policy_ros.perception.settings import MAX_SURFACE_POINTS, SceneSettings
from mrf_policy_ros.perception.surface import Surface
from mrf_policy_ros.perception.table import HIGHEST_FOOT, TALLEST, stands_clear
from mrf_policy_ros.perception.voxels import EmptyScene, connected_groups, in_workspace

# Chosen on simulated household objects, and checked on real captures.
_HIDDEN, _BODY_RATIO = 0.08, 4  # a piece within this many m of one so many times its size joins it
_SPECK = 10  # the fewest points of a piece
_POINT_AREA = 0.37e-4  # m^2 of a surface, for each of its even points
_LARGEST = 1.5  # m across an object, or a heap of them
_RANGE_MARGIN, _FRAGMENT = 0.01, 0.25  # m: a piece that ends at the range, no deeper, is cut off


def find_clusters(
    points: Floats, flat: Floats, room: Room, sensor: Floats, settings: SceneSettings
) -> tuple[Surface, ...]:
    """Of evenly spaced `points`, the nearest first. Those at `flat` voxels may lie low."""
    is_flat = np.isfinite(cKDTree(flat).query(points, distance_upper_bound=COARSE / 4)[0])
    pieces = [
        points[group]
        for group in connected_groups(points, GAP)
        if _is_piece(points[group], is_flat[group].mean() >= 0.5, room)
        and not _is_cut_off(points[group], sensor, settings.max_range)
    ]
    clusters = [
        cluster
        for cluster in _joined(pieces)
        if len(cluster) * _POINT_AREA >= settings.min_area
        and in_workspace(cluster, settings).any()
        and (room.table is None or _stands_on(cluster, room.table))
    ]
    table = room.table_plane
    return tuple(Surface(cluster, sensor, table) for cluster in _nearest(clusters, sensor))


def _is_piece(points: Floats, is_flat: bool, room: Room) -> bool:
    """False for specks, and for crumbs of planes."""
    if len(points) < _SPECK or np.ptp(points, axis=0).max() > _LARGEST:
        return False
    planes = [*room.walls, room.table] if room.table and not is_flat else room.walls
    return not is_covered(points, room.walls) and all(stands_clear(points, p) for p in planes)


def _is_cut_off(points: Floats, sensor: Floats, max_range: float) -> bool:
    left = max_range - np.linalg.norm(points - sensor, axis=1)
    return bool(left.min() < _RANGE_MARGIN and left.max() < _FRAGMENT)


def _stands_on(points: Floats, table: Patch) -> bool:
    """Well within the table's outline, a thing may also stand in or behind another."""
    highest_foot = TALLEST if table.spans(points, -GAP).all() else HIGHEST_FOOT
    is_low = table.plane.height(points).min() < highest_foot
    return bool(is_low and table.spans(points, 2 * GAP).any())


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
