"""From a depth image and its camera's calibration to an ordered cloud."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.perception.settings import SceneSettings

MILLIMETRE = 0.001
_NEAREST_SCENE = 0.1  # m. A RealSense D405, the shortest-sighted in common use, starts at 0.07.
_UNDISTORTION_STEPS = 20  # an Azure Kinect's wide lens needs about ten


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera, in pixels. `distortion` is OpenCV's k1, k2, p1, p2, k3, k4, k5, k6."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        numbers = [self.fx, self.fy, self.cx, self.cy, *self.distortion]
        if not (np.isfinite(numbers).all() and self.fx > 0 and self.fy > 0):
            raise InputError(
                f"the focal lengths are {self.fx:g} and {self.fy:g}, or a number is not finite: "
                "the camera is not calibrated"
            )


def depth_points(depth: NDArray[Any], calibration: Intrinsics, settings: SceneSettings) -> Floats:
    """(rows, columns, 3) in the optical frame, in units of `settings.scale`; NaN for no reading.

    With the scale left at 1, whole numbers are millimetres and floats are metres, as in REP 118.
    """
    _check_resolution(depth, calibration)
    is_whole = depth.dtype.kind in "iu"
    unit = MILLIMETRE if is_whole and settings.scale == 1 else settings.scale
    with np.errstate(invalid="ignore", over="ignore"):
        is_read = (depth > 0) & (depth < (np.iinfo(np.uint16).max if is_whole else np.inf))
        z = np.where(is_read, depth, np.nan).astype(np.float32) * np.float32(unit / settings.scale)
        _check_unit(depth[is_read], unit, settings.max_range)
        return z[..., None] * _rays(calibration)


def _check_resolution(depth: NDArray[Any], calibration: Intrinsics) -> None:
    rows, columns = depth.shape
    size = f"{columns} x {rows}"
    remedy = "Use the calibration of this stream at this resolution, such as its camera_info"
    if (columns, rows) != (calibration.width, calibration.height):
        raise InputError(
            f"the calibration is for {calibration.width} x {calibration.height} pixels, but the "
            f"depth image has {size}. {remedy}"
        )
    if not (0 <= calibration.cx <= columns and 0 <= calibration.cy <= rows):
        raise InputError(
            f"the calibration's principal point, {calibration.cx:g}, {calibration.cy:g}, lies "
            f"outside the {size} pixels of the depth image. {remedy}"
        )


def _check_unit(readings: NDArray[Any], unit: float, max_range: float) -> None:
    if not len(readings):
        return
    nearest, median = np.percentile(readings[:: 1 + len(readings) // 20_000], [0.5, 50])
    is_far = nearest * unit > max_range
    if median * unit >= _NEAREST_SCENE and not is_far:
        return
    likely = 10.0 ** np.floor(np.log10(2 / median))  # a table is 0.2 to 2 m from its camera
    otherwise = f"; if not, raise max_range from {max_range:g} m" if is_far else ""
    raise InputError(
        f"at {unit:g} m a unit, the depth image's median is {median * unit:.3g} m and its nearest "
        f"readings {nearest * unit:.3g} m, which is implausible. If its unit is another, set scale "
        f"to that, perhaps {likely:g}{otherwise}"
    )


@functools.lru_cache(maxsize=2)
def _rays(camera: Intrinsics) -> NDArray[np.float32]:
    """(rows, columns, 3): the point at a depth of 1 behind each pixel."""
    rows, columns = np.indices((camera.height, camera.width))
    x, y = (columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy
    if any(camera.distortion):
        x, y = _undistorted(x, y, camera.distortion)
    return np.stack([x, y, np.ones_like(x)], axis=-1).astype(np.float32)


def _undistorted(seen_x: Floats, seen_y: Floats, distortion: tuple[float, ...]) -> tuple[Any, Any]:
    """Inverts the Brown-Conrady model by fixed-point iteration."""
    k1, k2, p1, p2, k3, k4, k5, k6 = (*distortion, *[0.0] * 8)[:8]
    x, y = seen_x, seen_y
    for _ in range(_UNDISTORTION_STEPS):
        r2 = x * x + y * y
        radial = np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2)
        shift_x = 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
        shift_y = 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
        x, y = (seen_x - shift_x) / radial, (seen_y - shift_y) / radial
    return x, y
