"""From a raw cloud to voxels in range, and from voxels to connected groups."""

import numpy as np
from numba import njit
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.perception.settings import MAX_POINTS, SceneSettings

VOXEL = 0.004  # m
_IMPLAUSIBLE_EXTENT = 15.0  # m
_SAMPLE = 500  # points that stand for a cloud's extent


class EmptyScene(Exception):
    """A step left nothing to grasp. The text says which step, and what to change."""


def sensor_position(viewpoint: Floats | None, settings: SceneSettings) -> Floats:
    """(3,) in m: the setting, or else the cloud's own `viewpoint`, or else the origin."""
    if settings.viewpoint:
        return np.array(settings.viewpoint)
    own = np.zeros(3) if viewpoint is None else np.asarray(viewpoint, dtype=float)
    if own.shape != (3,) or not np.isfinite(own).all():
        raise InputError(f"the viewpoint is {viewpoint}, but must be three finite numbers")
    return settings.scale * own


def voxels_in_range(points: Floats, sensor: Floats, settings: SceneSettings) -> Floats:
    """(n, 3) in m, from raw `points`, (..., 3), which may hold NaN and infinity."""
    raw = np.asarray(points)
    if raw.size == 0:
        raise EmptyScene("the cloud is empty")
    if raw.ndim < 2 or raw.shape[-1] != 3:
        raise InputError(f"the cloud has shape {raw.shape}, but must be (n, 3)")
    raw = raw.reshape(-1, 3)
    if len(raw) > MAX_POINTS:
        raise InputError(f"the cloud has {len(raw):,} points; the limit is {MAX_POINTS:,}")
    # Single precision is exact enough near the sensor, wherever the frame's origin may be.
    with np.errstate(over="ignore", invalid="ignore"):
        local = settings.scale * raw - sensor if sensor.any() else settings.scale * raw
        local = np.ascontiguousarray(local, dtype=np.float32)
    voxels, _ = _average_in_cells(local, VOXEL, settings.max_range)
    if len(voxels) < _SAMPLE:
        _check_units(local)
    if len(voxels) == 0:
        raise _nothing_in_range(local, settings)
    return voxels + sensor


def in_workspace(points: Floats, settings: SceneSettings, margin: float = 0.0) -> Bools:
    """Which of `points`, (n, 3), a grasp may lie at, or within `margin` of."""
    if not settings.workspace:
        return np.ones(len(points), bool)
    low, high = np.reshape(settings.workspace, (2, 3))
    return np.all((points >= low - margin) & (points <= high + margin), axis=1)


def cell_means(points: Floats, size: float) -> tuple[Floats, Ints]:
    """The mean, (k, 3), of the points in each occupied cube, and each point's cube, (n,)."""
    corner = np.array([column.min() for column in points.T]) - size / 2
    means, cells = _average_in_cells((points - corner).astype(np.float32), size, np.inf)
    return means + corner, cells


def connected_groups(points: Floats, gap: float) -> list[Ints]:
    """The indices of each group of points that lies about `gap` clear of all others."""
    if len(points) == 0:
        return []
    means, cells = cell_means(points, gap / 2)
    pairs = cKDTree(means, balanced_tree=False).query_pairs(gap, output_type="ndarray")
    graph = sparse.coo_matrix((np.ones(len(pairs), bool), pairs.T), shape=(len(means),) * 2)
    groups = connected_components(graph, directed=False)[1][cells]
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])


def _valid(points: Floats) -> Floats:
    return points[np.isfinite(points).all(axis=1) & points.any(axis=1)].astype(float)


def _check_units(local: Floats) -> None:
    seen = _valid(local)
    if len(seen) == 0:
        raise EmptyScene(f"all {len(local):,} points of the cloud are NaN, infinite or zero")
    extent = np.ptp(np.percentile(seen[:: 1 + len(seen) // _SAMPLE], [5, 95], axis=0), axis=0).max()
    if extent > _IMPLAUSIBLE_EXTENT:
        raise InputError(
            f"the cloud's extent, {extent:,.0f} m, is implausible. "
            "If it is in millimetres, set scale to 0.001"
        )


def _nothing_in_range(local: Floats, settings: SceneSettings) -> EmptyScene:
    seen = _valid(local)
    return EmptyScene(
        f"no point is within max_range, {settings.max_range:g} m, of the sensor; the nearest is "
        f"{np.linalg.norm(seen, axis=1).min():.2f} m away. Set viewpoint, or raise max_range"
    )


@njit(cache=True)
def _average_in_cells(points: Floats, size: float, reach: float) -> tuple[Floats, Ints]:
    """Hashes points into cubes. Zero, NaN and whatever is beyond `reach` get the cube -1."""
    bits = int(np.log2(len(points) + 1)) + 2
    slots = np.full(1 << bits, -1, np.int32)
    keys, sums = np.empty(len(points), np.int64), np.empty((len(points), 4))
    cells = np.full(len(points), -1, np.int32)
    count = 0
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        if not 0 < x * x + y * y + z * z <= reach * reach:
            continue
        key = (int(np.floor(x / size)) << 40) + (int(np.floor(y / size)) << 20)
        key += int(np.floor(z / size))
        slot = (key * 0x1E3779B97F4A7C15 >> (63 - bits)) & (len(slots) - 1)
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], keys[count], sums[count] = count, key, 0.0
            count += 1
        cells[i] = cell = slots[slot]
        sums[cell, 0] += x
        sums[cell, 1] += y
        sums[cell, 2] += z
        sums[cell, 3] += 1
    means = np.empty((count, 3))
    for cell in range(count):
        for axis in range(3):
            means[cell, axis] = sums[cell, axis] / sums[cell, 3]
    return means, cells
