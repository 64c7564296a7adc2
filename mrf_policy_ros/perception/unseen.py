"""A guess at the sides of objects that face away from the camera.

What stands on a table mostly falls straight down from the outline of its top. Of those walls, only
the parts that the object itself hides are kept: elsewhere the camera would have seen them.
"""

import numpy as np
from scipy import ndimage

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.perception.camera_image import view_axes
from mrf_policy_ros.perception.geometry import Plane

_CELL = 0.006  # m: just over the points' spacing, so that a surface leaves few cells empty
_BEHIND = 0.012  # m beyond what was seen along a ray: more than a slanted surface spans in a cell
_STEP = 0.015  # m down to a neighbouring column, which makes a wall
_FARTHEST = 1.0  # m from the points' median; it bounds the grids


def unseen_sides(points: Floats, table: Plane | None, sensor: Floats) -> Floats:
    """(k, 3) points behind `points`, (n, 3), which are about 5 mm apart and above `table`."""
    if table is None or len(points) == 0:
        return np.empty((0, 3))
    points = points[np.abs(points - np.median(points, axis=0)).max(axis=1) < _FARTHEST]
    if len(points) == 0:
        return points
    walls = _walls(points, table)
    return walls[_is_hidden(walls - sensor, points - sensor)]


def _walls(points: Floats, table: Plane) -> Floats:
    """Columns of points, from each edge in the map of heights down to what lies beside it."""
    basis, heights = np.linalg.svd(table.normal[None])[2][1:], table.height(points)
    places = points @ basis.T / _CELL
    cells = tuple((places - places.min(axis=0) + 2).astype(int).T)
    tops = np.zeros([axis.max() + 3 for axis in cells])
    np.maximum.at(tops, cells, heights)
    floors = ndimage.grey_erosion(ndimage.grey_closing(tops, 3), 3)[cells]
    edge = np.flatnonzero((heights == tops[cells]) & (heights - floors > _STEP))
    counts = ((heights - floors)[edge] / _CELL).astype(int)
    drops = _CELL * (1 + np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts))
    return points[edge].repeat(counts, axis=0) - drops[:, None] * table.normal


def _is_hidden(offsets: Floats, seen: Floats) -> Bools:
    """Which `offsets` from the sensor lie well behind those that were `seen`, in a depth buffer."""
    middle = seen.mean(axis=0)
    x, y, z = view_axes(middle, np.array([0.0, -1, 0])) @ np.vstack([seen, offsets]).T
    ranges = np.sqrt(x * x + y * y + z * z)
    angles = np.arctan2([x, y], z) * np.linalg.norm(middle) / _CELL
    pixels = (angles - angles.min(axis=1, keepdims=True) + 2).astype(int)
    nearest = np.full(pixels.max(axis=1) + 3, np.inf, np.float32)
    np.minimum.at(nearest, tuple(pixels[:, : len(seen)]), ranges[: len(seen)].astype(np.float32))
    nearest = ndimage.grey_opening(nearest, 2)
    return ranges[len(seen) :] > nearest[tuple(pixels[:, len(seen) :])] + _BEHIND
