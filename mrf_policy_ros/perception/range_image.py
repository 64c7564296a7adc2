"""Any cloud as a pinhole camera's picture, and a mesh as that camera would see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from scipy import ndimage

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.perception.surface import unit

_FINEST = 260.0  # px of focal length: half that of a VGA depth camera, whose noise is no finer
_POINTS_A_PIXEL = 2.0  # on average; fewer leave pixels empty
_WIDEST = 2.0  # the tangent of half the field of view
_NEAREST = 0.02  # m


@dataclass(frozen=True, eq=False)
class Pinhole:
    """A camera at the origin. `axes`, (3, 3), has the rows right, down and forward.

    `corner`, (2,), is where its first pixel starts, in pixels from the forward axis.
    """

    axes: Floats
    focal: float
    corner: Floats
    shape: tuple[int, int]

    @classmethod
    def covering(cls, clouds: Sequence[Floats]) -> "Pinhole":
        """One that sees all `clouds`, each (n, 3), with no gaps between their points."""
        sample = np.vstack([cloud[:: 1 + len(cloud) // 5000] for cloud in clouds])
        sight = unit(sample).mean(axis=0)
        along = int(np.abs(sight).argmax())
        forward = np.sign(sight[along]) * np.eye(3)[along]
        down = np.array([0, 1.0, 0] if along == 2 else [0, 0, -1.0])
        axes = np.array([np.cross(down, forward), down, forward])
        local = sample @ axes.T
        slopes = np.clip(local[:, :2] / np.maximum(local[:, 2:], _NEAREST), -_WIDEST, _WIDEST)
        focal, fullest = _FINEST, max(clouds, key=len)
        while True:
            corner = np.floor(focal * slopes.min(axis=0))
            columns, rows = (focal * slopes.max(axis=0) - corner).astype(int) + 1
            camera = cls(axes, focal, corner, (int(rows), int(columns)))
            counts = np.bincount(camera.pixels(fullest) + 1)[1:]
            if counts.sum() >= _POINTS_A_PIXEL * np.count_nonzero(counts) or focal < _FINEST / 8:
                return camera
            focal /= 1.25

    def project(self, points: Floats) -> Floats:
        """(n, 3) the column, the row and the depth."""
        local = points @ self.axes.T
        local[:, :2] = self.focal * local[:, :2] / np.maximum(local[:, 2:], _NEAREST) - self.corner
        return local

    def pixels(self, points: Floats) -> Ints:
        """(n,) flat indices; -1 for a point that is out of view."""
        (x, y, depth), (rows, columns) = self.project(points).T, self.shape
        is_seen = (depth > _NEAREST) & (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
        return np.where(is_seen, y.astype(int) * columns + x.astype(int), -1)

    def render(self, vertices: Floats, faces: Ints) -> tuple[Floats, Ints]:
        """At each pixel, the nearest triangle's depth and index; or infinity and -1."""
        return _rasterise(self.project(vertices), faces, *self.shape)

    def window(self, angle: float) -> int:
        """An odd number of pixels that spans about `angle`, in rad, to either side."""
        return 1 + 2 * max(round(angle * self.focal), 1)


@dataclass(frozen=True, eq=False)
class RangeImage:
    """`points`, (rows, columns, 3), has the mean of a cloud's points in each pixel, or NaN."""

    camera: Pinhole
    points: Floats

    @classmethod
    def of(cls, cloud: Floats, camera: Pinhole) -> "RangeImage":
        pixels, size = camera.pixels(cloud) + 1, 1 + camera.shape[0] * camera.shape[1]
        sums = np.column_stack([np.bincount(pixels, axis, size) for axis in cloud.T])
        with np.errstate(invalid="ignore"):
            means = sums / np.bincount(pixels, minlength=size)[:, None]
        return cls(camera, means[1:].reshape(*camera.shape, 3))

    @cached_property
    def depth(self) -> Floats:
        """(rows, columns) infinite where there is no reading."""
        return np.nan_to_num(self.points @ self.camera.axes[2], nan=np.inf)

    @cached_property
    def normals(self) -> Floats:
        """(rows, columns, 3) of either sign; NaN near a hole."""
        smooth = ndimage.correlate(
            self.points, np.full((3, 3, 1), 1 / 9), cval=np.nan, mode="constant"
        )
        down, across = (np.roll(smooth, -1, k) - np.roll(smooth, 1, k) for k in (0, 1))
        return unit(np.cross(down, across))


def is_smooth(depth: Floats, camera: Pinhole, angle: float) -> Bools:
    """The pixels with no edge or hole within `angle`. Near those, cameras smear their depth."""
    finite = np.minimum(depth, 1e3)
    step = ndimage.maximum_filter(finite, 2) - ndimage.minimum_filter(finite, 2)
    is_edge = step > 4 * finite / camera.focal + 0.004  # steeper than 70 degrees, or noise
    return np.isfinite(depth) & ~ndimage.maximum_filter(is_edge, camera.window(angle))


@njit(cache=True)
def _rasterise(projected: Floats, faces: Ints, rows: int, columns: int) -> tuple[Floats, Ints]:
    """A z-buffer, in which the inverse depth is linear across each triangle."""
    depth, seen = np.full((rows, columns), np.inf), np.full((rows, columns), -1)
    for face in range(len(faces)):
        i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, az = projected[i, 0] - 0.5, projected[i, 1] - 0.5, projected[i, 2]
        bx, by, bz = projected[j, 0] - 0.5, projected[j, 1] - 0.5, projected[j, 2]
        cx, cy, cz = projected[k, 0] - 0.5, projected[k, 1] - 0.5, projected[k, 2]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if min(az, bz, cz) <= _NEAREST or area == 0:
            continue
        left, right = int(np.ceil(min(ax, bx, cx))), int(np.floor(max(ax, bx, cx)))
        top, bottom = int(np.ceil(min(ay, by, cy))), int(np.floor(max(ay, by, cy)))
        for y in range(max(top, 0), min(bottom + 1, rows)):
            for x in range(max(left, 0), min(right + 1, columns)):
                u = ((bx - x) * (cy - y) - (by - y) * (cx - x)) / area
                v = ((cx - x) * (ay - y) - (cy - y) * (ax - x)) / area
                if min(u, v, 1 - u - v) >= 0:
                    z = 1 / (u / az + v / bz + (1 - u - v) / cz)
                    if z < depth[y, x]:
                        depth[y, x], seen[y, x] = z, face
    return depth, seen
