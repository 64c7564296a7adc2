"""A cloud as the page shows it: thinned, stood upright, coloured by value, and clicked on."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.manipulation.grasping.grasp import GraspPlan
from mrf_policy_ros.perception.colors import Colors
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.surface import SPACING, Surface
from mrf_policy_ros.recordings.decoding import Cloud

_HEAT = np.array([(120, 30, 220), (255, 40, 140), (255, 225, 0)])  # from no value to the highest
_MOST_POINTS = 80_000  # a quarter of a 640 x 480 cloud
_FAR_POINTS, _HALO = 15_000, 0.015  # so many are drawn of those this many m from every object
_CLICK_ANGLE = 0.006  # rad round a click's ray: about six pixels
_CLICK_RADIUS = 0.004  # m, at least
_THUMBNAIL = 240, 110  # px
_MARGIN = 0.06  # m round the objects
_NEAR = 1.5 * SPACING
_PLAIN = 205


@dataclass(frozen=True, eq=False)
class Framing:
    """Where to look from. The world has the objects' middle as its origin, and z up."""

    to_world: Floats  # (4, 4) from the cloud's frame
    radius: float  # m, that holds the objects
    sensor: Floats  # (3,) in the world

    @classmethod
    def of(cls, points: Floats, sensor: Floats, table: Plane | None) -> "Framing":
        if not len(points):
            points = sensor + np.array([[0, 0, 1.0]])
        middle = np.percentile(points, [2, 98], axis=0).mean(axis=0)
        sight = (middle - sensor) / (np.linalg.norm(middle - sensor) + 1e-9)
        # Without a table, guess: a frame that looks along z is optical, with y down.
        guess = np.array([0.0, -1, 0] if abs(sight[2]) > 0.7 else [0, 0, 1.0])
        up = guess if table is None else table.normal
        right = np.cross(sight - 1e-3 * guess + 1e-6, up)
        right /= np.linalg.norm(right)
        to_world = np.eye(4)
        to_world[:3, :3] = right, np.cross(up, right), up
        to_world[:3, 3] = -to_world[:3, :3] @ middle
        radius = np.percentile(np.linalg.norm(points - middle, axis=1), 98) + _MARGIN
        return cls(to_world, float(radius), to_world[:3] @ np.append(sensor, 1))

    def world(self, points: Floats) -> Floats:
        return points @ self.to_world[:3, :3].T + self.to_world[:3, 3]


@dataclass(frozen=True, eq=False)
class Picture:
    """The points in range, (n, 3), in metres in the cloud's frame."""

    points: Floats
    colors: Colors | None
    sensor: Floats

    @classmethod
    def of(cls, cloud: Cloud, sensor: Floats, max_range: float) -> "Picture":
        is_ordered = cloud.points.ndim == 3 and min(cloud.points.shape[:2]) > 1
        stride = math.ceil(math.sqrt(cloud.points.size / 3 / _MOST_POINTS)) if is_ordered else 1
        grid = (slice(None, None, stride),) * (cloud.points.ndim - 1)
        points = cloud.points[grid].reshape(-1, 3)
        with np.errstate(over="ignore", invalid="ignore"):
            offsets = points - sensor
            (kept,) = np.nonzero(np.einsum("ij,ij->i", offsets, offsets) < max_range**2)
        kept = kept[_share(kept, _MOST_POINTS)]
        colors = None if cloud.colors is None else cloud.colors[grid].reshape(-1, 3)[kept]
        return cls(points[kept].astype(np.float32), colors, sensor)

    def layers(self, objects: Floats) -> tuple[Bools, Bools]:
        """The points near `objects`, (k, 3), and a sample of the others.

        Without a GPU, a browser would take a second to draw them all.
        """
        near = np.zeros(len(self.points), bool)
        if len(objects):
            gaps = cKDTree(objects[::4]).query(self.points, distance_upper_bound=_HALO)[0]
            near = np.isfinite(gaps)
        return near, _share(np.arange(len(near)), _FAR_POINTS) & ~near

    @cached_property
    def middle(self) -> Floats:
        return np.median(self.points[::20], axis=0) if len(self.points) else self.sensor

    def holds(self, plan: GraspPlan) -> bool:
        """Whether most of the plan's points are still seen."""
        if not len(plan.points):
            return True
        _, nearest = self._on_objects(plan)
        return len(np.unique(nearest)) > len(plan.points) / 2

    def painted(self, plan: GraspPlan | None) -> Colors:
        """(n, 3) the camera's colours, paled, and the plan's values wherever they are above 0."""
        if self.colors is None:
            distances = np.linalg.norm(self.points - self.sensor, axis=1, keepdims=True)
            colors = (_PLAIN - 120 + 80 * np.minimum(distances, 1.5)).repeat(3, axis=1)
        else:
            colors = 0.5 * self.colors + 0.35 * self.colors.mean(axis=1, keepdims=True) + 35
        if plan is None or not len(plan.points):
            return colors.astype(np.uint8)
        on_objects, nearest = self._on_objects(plan)
        if self.colors is None:
            colors[:] = _PLAIN
            colors[on_objects] = self._shaded(plan.points)[nearest]
        shares = plan.values[nearest] / max(plan.values.max(), 1e-9)
        heat = np.column_stack([np.interp(shares, (0, 0.5, 1), channel) for channel in _HEAT.T])
        colors[on_objects[shares > 0]] = heat[shares > 0]
        return colors.astype(np.uint8)

    def hit(self, origin: Floats, direction: Floats) -> Floats | None:
        """(3,) the first point on a ray whose `direction` has unit length."""
        offsets = self.points - origin
        along = offsets @ direction
        aside = np.linalg.norm(offsets - along[:, None] * direction, axis=1)
        (near,) = np.nonzero(
            (along > 0) & (aside < np.maximum(_CLICK_ANGLE * along, _CLICK_RADIUS))
        )
        return self.points[near[along[near].argmin()]].astype(float) if len(near) else None

    def thumbnail(self, framing: Framing, plan: GraspPlan | None) -> Colors:
        """The sensor's view of the objects, with a ring at the best grasp."""
        (width, height), eye = _THUMBNAIL, framing.sensor
        ahead = -eye / np.linalg.norm(eye)
        axes = np.array([[1, 0, 0], np.cross(ahead, [1, 0, 0]), ahead])
        focal = 0.65 * height * np.linalg.norm(eye) / framing.radius

        def project(points: Floats) -> tuple[Floats, Floats]:
            seen = (framing.world(points) - eye) @ axes.T
            depths = np.maximum(seen[:, 2:], 1e-3)
            return focal * seen[:, :2] / depths + (width / 2, height / 2), depths[:, 0]

        places, depths = project(self.points)
        (inside,) = np.nonzero(((places >= 0) & (places < _THUMBNAIL)).all(axis=1))
        inside = inside[np.argsort(-depths[inside])]  # the nearest is drawn last
        columns, rows = places[inside].astype(int).T
        pixels, colors = np.full((height + 1, width + 1, 3), 255, np.uint8), self.painted(plan)
        for down, across in ((1, 1), (0, 1), (1, 0), (0, 0)):  # a sparse cloud leaves no holes
            pixels[rows + down, columns + across] = colors[inside]
        image = Image.fromarray(pixels[:height, :width])
        if plan and plan.grasps:
            x, y = project(plan.grasps[0].position[None])[0][0]
            ImageDraw.Draw(image).ellipse((x - 9, y - 9, x + 9, y + 9), outline="#00b341", width=3)
        return np.asarray(image)

    def _on_objects(self, plan: GraspPlan) -> tuple[Ints, Ints]:
        """Which points have one of the plan's near them, and which of the plan's that is."""
        low, high = plan.points.min(axis=0) - _NEAR, plan.points.max(axis=0) + _NEAR
        (boxed,) = np.nonzero(((self.points > low) & (self.points < high)).all(axis=1))
        gaps, nearest = cKDTree(plan.points).query(self.points[boxed], distance_upper_bound=_NEAR)
        return boxed[np.isfinite(gaps)], nearest[np.isfinite(gaps)]

    def _shaded(self, points: Floats) -> Floats:
        """(k, 3) lit from the sensor, so that a shape can be made out with no colour."""
        normals = Surface(points, self.sensor).frames(points)[:, :, 2]
        sight = points - self.sensor
        facing = np.einsum("ij,ij->i", normals, sight) / np.linalg.norm(sight, axis=1)
        return np.outer(0.35 + 0.65 * facing**2, (135, 160, 190))


def spacing_of(points: Floats) -> float:
    """In m, from most of `points`, (n, 3), to their fourth neighbours."""
    if len(points) < 5:
        return SPACING
    tree = cKDTree(points, balanced_tree=False, compact_nodes=False)
    gaps = tree.query(points[:: 1 + len(points) // 300], 5)[0][:, -1]
    return float(np.clip(np.percentile(gaps, 70), 0.001, 0.02))


def _share(indices: Ints, count: int) -> Bools:
    """About `count` of them. The golden ratio leaves no stripes in a camera's rows."""
    return indices * 0.6180339887 % 1 < count / max(len(indices), 1)
