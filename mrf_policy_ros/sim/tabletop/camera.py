"""A noisy 640 x 480 depth camera. Its frame is optical: x right, y down, z forward."""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.random import Generator
from scipy import ndimage

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.sim.tabletop.depth_sensor import SENSORS, DepthSensor
from mrf_policy_ros.sim.tabletop.items import Item
from mrf_policy_ros.sim.tabletop.shapes import Solid, block, transform

WIDTH, HEIGHT, FOCAL_LENGTH = 640, 480, 525.0  # pixels
TABLE = block((-0.6, -0.6, -0.04), (0.6, 0.6, 0.0))

_GRAZING = float(np.cos(np.radians(80)))  # a surface seen more obliquely gives no return
_DISTANCES, _ELEVATIONS = (0.6, 0.8), np.radians([20, 60])
RAYS = np.stack(
    np.broadcast_arrays(
        (np.arange(WIDTH) - (WIDTH - 1) / 2) / FOCAL_LENGTH,
        (np.arange(HEIGHT)[:, None] - (HEIGHT - 1) / 2) / FOCAL_LENGTH,
        1.0,
    ),
    axis=-1,
).astype(np.float32)


@dataclass(frozen=True, eq=False)
class View:
    """One picture: `image`, (480, 640, 3), has each pixel's point in the camera's frame, or NaN.

    `camera_pose`, (4, 4), takes the camera's frame to the world's.
    """

    image: Floats
    camera_pose: Floats

    @property
    def points(self) -> Floats:
        """The pixels that gave a return, (n, 3)."""
        return self.image[np.isfinite(self.image[..., 2])]


def random_view(
    item: Item, rng: Generator, *, table: bool = True, sensor: DepthSensor = SENSORS["plain"]
) -> View:
    """A picture of `item` from any side, which may hide its handle."""
    pose = random_camera_pose(item.solid.bounds.mean(axis=0), rng)
    return capture(item.solid + TABLE if table else item.solid, pose, rng, sensor)


def random_camera_pose(centre: Floats, rng: Generator) -> Floats:
    """A pose that looks at `centre` from any side, 0.6 to 0.8 m away and 20 to 60 degrees up."""
    azimuth, elevation = rng.uniform(0, 2 * np.pi), rng.uniform(*_ELEVATIONS)
    direction = np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)])
    return look_at(centre + rng.uniform(*_DISTANCES) * np.cos(elevation) * direction, centre)


def look_at(eye: Floats, target: Floats) -> Floats:
    """The pose, (4, 4), of a level camera at `eye`, which is not straight above `target`."""
    forward = (target - eye) / np.linalg.norm(target - eye)
    right = np.cross(forward, [0, 0, 1])
    right /= np.linalg.norm(right)
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(forward, right), forward, eye])
    return pose


def capture(
    scene: Solid, camera_pose: Floats, rng: Generator, sensor: DepthSensor = SENSORS["plain"]
) -> View:
    """A noisy picture of any scene, such as `mug.solid + TABLE`."""
    depth = _depth(scene, camera_pose)
    for window in ndimage.find_objects(np.isfinite(depth).astype(np.uint8)):
        depth[window] = sensor.measure(depth[window], rng)
    return View(depth[..., None] * RAYS, camera_pose)


def share_of_handle_shown(item: Item, camera_pose: Floats) -> float:
    """From 0 to 1, for the scripted teacher and for reports. No view is chosen by it here."""
    if item.handle is None:
        return 1.0
    samples = item.handle.samples(20)
    x, y, z = transform(np.linalg.inv(camera_pose), samples).T
    rows = np.clip(FOCAL_LENGTH * y / z + HEIGHT / 2, 0, HEIGHT - 1).astype(int)
    columns = np.clip(FOCAL_LENGTH * x / z + WIDTH / 2, 0, WIDTH - 1).astype(int)
    depth = _depth(item.solid, camera_pose)[rows, columns]
    return float(np.mean(np.abs(depth - z) < 2 * item.handle.radius))


def _depth(scene: Solid, camera_pose: Floats) -> Floats:
    return rasterise(transform(np.linalg.inv(camera_pose), scene.vertices), scene.faces)[0]


@numba.njit(cache=True)
def rasterise(vertices: Floats, faces: Ints) -> tuple[Floats, Ints]:
    """At each pixel, the nearest triangle's depth (NaN if missing or grazed) and index (or -1).

    A ray meets a triangle where it is a positive mix of the corners. That test needs no
    projection, so triangles that reach behind the camera need no clipping.
    """
    nearest = np.full((HEIGHT, WIDTH), np.inf, dtype=np.float32)
    depth = np.full((HEIGHT, WIDTH), np.nan, dtype=np.float32)
    seen = np.full((HEIGHT, WIDTH), -1, dtype=np.int32)
    for face, (i, j, k) in enumerate(faces):
        a, b, c = vertices[i], vertices[j], vertices[k]
        p, q, r = _cross(b, c), _cross(c, a), _cross(a, b)
        volume = a[0] * p[0] + a[1] * p[1] + a[2] * p[2]
        if volume == 0 or max(a[2], b[2], c[2]) <= 0:
            continue
        area = (p[0] + q[0] + r[0]) ** 2 + (p[1] + q[1] + r[1]) ** 2 + (p[2] + q[2] + r[2]) ** 2
        columns = _pixel_span(a, b, c, 0, WIDTH)
        for row in range(*_pixel_span(a, b, c, 1, HEIGHT)):
            y = (row - (HEIGHT - 1) / 2) / FOCAL_LENGTH
            for column in range(*columns):
                x = (column - (WIDTH - 1) / 2) / FOCAL_LENGTH
                u = p[0] * x + p[1] * y + p[2]
                v = q[0] * x + q[1] * y + q[2]
                w = r[0] * x + r[1] * y + r[2]
                if min(u * volume, v * volume, w * volume) < 0 or u + v + w == 0:
                    continue
                z = volume / (u + v + w)
                if z < nearest[row, column]:
                    nearest[row, column], seen[row, column] = z, face
                    facing = (u + v + w) ** 2 >= _GRAZING**2 * area * (x * x + y * y + 1)
                    depth[row, column] = z if facing else np.nan
    return depth, seen


@numba.njit(cache=True)
def _cross(a: Floats, b: Floats) -> tuple[float, float, float]:
    """The cross product, without allocating."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@numba.njit(cache=True)
def _pixel_span(a: Floats, b: Floats, c: Floats, axis: int, size: int) -> tuple[int, int]:
    """The range of pixels along one axis of the image that a triangle may cover."""
    if min(a[2], b[2], c[2]) < 1e-3:
        return 0, size
    slopes = a[axis] / a[2], b[axis] / b[2], c[axis] / c[2]
    low, high = FOCAL_LENGTH * min(slopes) + size / 2, FOCAL_LENGTH * max(slopes) + size / 2
    return max(int(low), 0), min(int(high) + 1, size)
