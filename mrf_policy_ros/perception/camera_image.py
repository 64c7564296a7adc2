"""A cloud's colours as a picture, which can be looked at in any direction from the sensor."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.perception.colors import ColoredCloud, Colors
from mrf_policy_ros.perception.surface import unit

_FITTED = 2000  # pixels that an ordered cloud's projection is fitted to
_MISFIT = 3.0  # pixels: more than a lens distorts, so the rows are no picture's
_SPLATTED, _WIDEST = 2_000_000, 1.7  # points of an unordered cloud; the tangent of 60 degrees
_SIDES = (128, 1280)  # pixels, of a picture made of them
# Real captures have a contrast above 12, and under 0.15 of their variance in the finest detail.
_LEAST_CONTRAST, _LEAST_SATURATION, _MOST_DETAIL = 4.0, 0.5, 0.3


@dataclass(frozen=True, eq=False)
class CameraImage:
    """`projection`, (3, 3), takes an offset from the sensor to a homogeneous column and row."""

    pixels: Colors
    projection: Floats

    @classmethod
    def of(cls, cloud: ColoredCloud, sensor: Floats, towards: Floats) -> "CameraImage":
        """An ordered cloud's own picture; or else its points as seen along `towards`, (3,)."""
        if cloud.points.ndim == 3 and (projection := _fitted_projection(cloud, sensor)) is not None:
            return cls(cloud.colors, projection)
        return cls(*_splatted(cloud, sensor, towards))

    def fault(self, offsets: Floats) -> str | None:
        """Why the picture round `offsets`, (n, 3), says nothing of the objects, if so."""
        places = offsets @ self.projection.T
        places = np.clip(places[:, 1::-1] / places[:, 2:], 0, np.array(self.pixels.shape[:2]) - 1)
        (top, left) = places.min(axis=0).astype(int)
        (bottom, right) = places.max(axis=0).astype(int)
        part = self.pixels[max(top - 16, 0) : bottom + 17, max(left - 16, 0) : right + 17]
        planes = np.moveaxis(part, -1, 0).astype(np.float32, order="C")
        variance = planes.var(axis=(1, 2)).mean()
        if variance < _LEAST_CONTRAST**2:
            return "blank"
        if np.abs(np.diff(planes, axis=0)).mean() < _LEAST_SATURATION:
            return "grey, as an infrared image with a projector's pattern is"
        detail = planes - ndimage.uniform_filter(planes, (1, 5, 5))
        if np.mean(detail**2) > _MOST_DETAIL * variance:
            return "speckled, as a projector's pattern is"
        return None

    def window(self, to_offsets: Floats, width: int, height: int) -> Colors:
        """(height, width, 3) the view of a pinhole, which takes pixels `to_offsets`, (3, 3)."""
        # Pillow counts from a pixel's corner. Sampling twice as finely avoids aliasing.
        from_corner = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
        matrix = from_corner @ self.projection @ to_offsets @ np.diag([0.5, 0.5, 1])
        fine = Image.fromarray(
            np.ascontiguousarray(self.pixels)
        ).transform(
            (2 * width, 2 * height),
            Image.PERSPECTIVE,  # type: ignore[attr-defined]
            tuple((matrix / matrix[2, 2]).ravel()[:8]),
            Image.BILINEAR,  # type: ignore[attr-defined]
            fillcolor=(120, 115, 105),
        )
        return np.asarray(fine.reduce(2))


def view_axes(forward: Floats, up: Floats) -> Floats:
    """(3, 3) the rows right, down and forward of a camera that keeps `up` upright."""
    right = np.cross(forward, up)
    right = unit(right) if right.any() else np.linalg.svd(forward[None])[2][1]
    return np.array([right, np.cross(unit(forward), right), unit(forward)])


def _offsets(cloud: ColoredCloud, sensor: Floats, most: int) -> tuple[Floats, np.ndarray]:
    """From the sensor to at most `most` of the valid points, (k, 3); and their flat indices."""
    points = cloud.points.reshape(-1, 3)
    index = np.arange(0, len(points), 1 + 2 * (len(points) // (2 * most)))
    with np.errstate(over="ignore", invalid="ignore"):
        offsets = cloud.scale * points.take(index, axis=0).astype(float) - sensor
        squares = np.einsum("ij,ij->i", offsets, offsets)
    valid = (squares > 1e-4) & (squares < 1e4) & points.take(index, axis=0).any(axis=1)
    return offsets[valid], index[valid]


def _fitted_projection(cloud: ColoredCloud, sensor: Floats) -> Floats | None:
    """By the direct linear transform, so it needs no calibration and suits any frame."""
    offsets, index = _offsets(cloud, sensor, 5 * _FITTED)
    if len(index) < 20 or min(cloud.points.shape[:2]) < _SIDES[0] // 4:
        return None
    rays, size = unit(offsets), max(cloud.points.shape)
    rows, columns = np.array(np.divmod(index, cloud.points.shape[1]))[:, :, None] / size
    system = np.block([[rays, 0 * rays, -columns * rays], [0 * rays, rays, -rows * rays]])
    projection = np.linalg.eigh(system.T @ system)[1][:, 0].reshape(3, 3)
    u, v, w = projection @ rays.T
    misfit = size * np.median(np.hypot(u / w - columns[:, 0], v / w - rows[:, 0]))
    return np.sign(w[0]) * projection * [[size], [size], [1]] if misfit < _MISFIT else None


def _splatted(cloud: ColoredCloud, sensor: Floats, towards: Floats) -> tuple[Colors, Floats]:
    """A picture with about a pixel for each point. A hole takes the nearest colour."""
    axes = view_axes(towards, np.array([0.0, -1, 0]))
    offsets, index = _offsets(cloud, sensor, _SPLATTED)
    x, y, z = axes @ offsets.T
    ahead = np.flatnonzero(np.maximum(np.abs(x), np.abs(y)) < _WIDEST * z)
    if len(ahead) == 0:
        return np.zeros((1, 1, 3), np.uint8), axes
    ahead = ahead[np.argsort(-z[ahead])]  # the nearest point is drawn last
    slopes = np.array([x[ahead], y[ahead]]) / z[ahead]
    low, extent = slopes.min(axis=1), np.ptp(slopes, axis=1) + 1e-6
    focal = np.clip(np.sqrt(1.3 * len(ahead) / extent.prod()), *np.array(_SIDES) / extent.max())
    columns, rows = np.rint(focal * (slopes - low[:, None])).astype(int)
    drawn = np.full((rows.max() + 1, columns.max() + 1), -1)
    drawn[rows, columns] = index[ahead]
    nearest = ndimage.distance_transform_edt(drawn < 0, return_distances=False, return_indices=True)
    intrinsics = np.array([[focal, 0, -focal * low[0]], [0, focal, -focal * low[1]], [0, 0, 1]])
    return cloud.colors.reshape(-1, 3)[drawn[tuple(nearest)]], intrinsics @ axes
