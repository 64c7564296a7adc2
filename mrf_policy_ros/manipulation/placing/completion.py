"""Guesses an object's unseen sides from its symmetry, wherever the camera does not refute them.

Two views of one mug share few points, but their completed shapes are alike. Points are in the
table's frame.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy import ndimage
from scipy.spatial import ConvexHull, cKDTree

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.manipulation.placing.frames import UP
from mrf_policy_ros.manipulation.placing.seats import middle_of
from mrf_policy_ros.perception.camera_image import view_axes
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.surface import SPACING, ball_moments, unit
from mrf_policy_ros.perception.unseen import unseen_sides
from mrf_policy_ros.perception.voxels import cell_means, connected_groups

# Chosen on simulated household objects.
_PIXEL, _DEPTH_NOISE = 0.005, 0.008  # m
_SECTORS, _LEAST_SECTORS = 24, 4  # round the axis; in which a circle of the body must be seen
_MOST_REFUTED = 0.13  # of such a circle
_ROUND = 0.55  # of the steep surface lies on such circles, in a body of revolution
_STEEP = 0.8  # the largest vertical part of such a surface's normal
_THICKNESS = 0.004  # m that a handle or a peg is taken to reach behind what was seen
_SAME_RAY, _SMEAR = 0.004, 0.012  # m beside a point, and behind it
_STANDS_OUT, _LONGEST_ROOT = 0.008, 0.04  # m from a body to its handle
_FLAT_FOOT = 80  # points of a low piece that is no crumb
_CRUMB, _SPECK = 0.015, 5  # m over the table, and from the rest; points
_FOOT = 0.006  # m over the lowest point
_OPENING, _EDGE_ON = 0.025, np.cos(np.radians(20))  # m round a box's middle; of a wall to a ray


@dataclass(frozen=True, eq=False)
class Shape:
    """A whole surface, (n, 3). If its body is round, `axis`, (2,), is where that stands."""

    points: Floats
    axis: Floats | None = None

    @property
    def base(self) -> Floats:
        """(3,) the middle of what it stands on."""
        foot = self.points[self.points[:, 2] < self.points[:, 2].min() + 1e-3, :2]
        return np.append(foot.mean(axis=0) if self.axis is None else self.axis, 0.0)

    @property
    def has_handle(self) -> bool:
        """Whether something stands out from its body, so that its turn shows."""
        radii = np.linalg.norm((self.points - self.base)[:, :2], axis=1)
        return bool(radii.max() > 1.15 * np.quantile(radii, 0.85))


class DepthBuffer:
    """What a sensor saw of `points`, (n, 3), around `centre`. Silhouettes are a pixel too wide.

    A hole among them refutes nothing: a surface that is dark or seen edge-on gives no return.
    """

    def __init__(self, points: Floats, sensor: Floats, centre: Floats) -> None:
        self._sensor, self._axes = sensor, view_axes(centre - sensor, np.array([0.0, -1, 0]))
        self._scale = np.linalg.norm(centre - sensor) / _PIXEL
        self._nearest = np.full((256, 256), np.inf)
        pixels, ranges = self._project(points)
        np.minimum.at(self._nearest, pixels, ranges)
        is_seen = ndimage.binary_closing(np.isfinite(self._nearest), np.ones((2, 2)))
        self._nearest[ndimage.binary_fill_holes(is_seen) & ~is_seen] = 0.0
        self._nearest = ndimage.minimum_filter(self._nearest, 3)

    def refutes(self, points: Floats) -> Bools:
        """Which of `points`, (n, 3), the sensor saw through."""
        pixels, ranges = self._project(points)
        return ranges < self._nearest[pixels] - _DEPTH_NOISE

    def hides(self, points: Floats) -> Bools:
        pixels, ranges = self._project(points)
        return ranges > self._nearest[pixels] + 2 * _DEPTH_NOISE

    def _project(self, points: Floats) -> tuple[tuple[Ints, ...], Floats]:
        x, y, z = self._axes @ (points - self._sensor).T
        pixels = np.clip(np.arctan2([x, y], z) * self._scale + 128, 0, 255).astype(int)
        return tuple(pixels), np.sqrt(x * x + y * y + z * z)


def completed(seen: Floats, scene: Floats, sensor: Floats) -> Shape:
    """The object of which `seen`, (n, 3), are points. `scene` has all that was seen."""
    view, seen = DepthBuffer(scene, sensor, seen.mean(axis=0)), _without_fringes(seen, sensor)
    axis = _best_axis(seen)
    profile = np.column_stack([np.linalg.norm(seen[:, :2] - axis, axis=1), seen[:, 2]])
    on_body = _is_on_body(seen, profile, axis, view)
    normals = np.linalg.eigh(ball_moments(seen, seen, 2.5 * SPACING).scatters)[1][:, :, 0]
    is_steep = np.abs(normals[:, 2]) < _STEEP
    is_round = on_body.any() and on_body[is_steep].sum() >= _ROUND * is_steep.sum()
    if is_round:
        rest, guessed = seen[~on_body], _revolved(profile[on_body], axis)
        rest = np.vstack([rest, *_hidden_roots(rest, guessed, axis, view)])
    else:
        rest, guessed = seen[is_steep], unseen_sides(seen, Plane(UP, 0.0), sensor)
        guessed = np.vstack([guessed, _half_turned(seen, view), _edge_on_walls(seen, sensor)])
    behind = rest + _THICKNESS * unit(rest - sensor)
    points = np.vstack([seen, guessed, behind])
    points = np.vstack([points, _underside(guessed if is_round else points)])
    return Shape(np.asarray(cell_means(points, SPACING)[0], float), axis if is_round else None)


def _without_fringes(seen: Floats, sensor: Floats) -> Floats:
    """A stereo camera smears an edge along its rays, and leaves crumbs on the table behind it."""
    ranges = np.linalg.norm(seen - sensor, axis=1)
    rays = (seen - sensor) * (ranges.mean() / ranges)[:, None]
    one, other = cKDTree(rays).query_pairs(_SAME_RAY, output_type="ndarray").T
    is_kept, steps = np.ones(len(seen), bool), ranges[one] - ranges[other]
    is_kept[one[steps > _SMEAR]] = is_kept[other[steps < -_SMEAR]] = False
    if (is_high := is_kept & (seen[:, 2] > _CRUMB)).sum() < len(seen) / 4:  # it is a flat thing
        return seen
    gaps = cKDTree(seen[is_high]).query(seen, distance_upper_bound=_CRUMB)[0]
    low = np.flatnonzero(is_kept & np.isinf(gaps))
    for piece in connected_groups(seen[low], 2 * SPACING) if len(low) else ():
        is_kept[low[piece]] = len(piece) >= _FLAT_FOOT
    pieces = connected_groups(seen[is_kept], _CRUMB)
    is_solid = [each for each in pieces if len(each) >= min(_SPECK, max(map(len, pieces)))]
    return seen[is_kept][np.concatenate(is_solid)]


def _best_axis(points: Floats) -> Floats:
    """(2,) the vertical about which the points' radii and heights fall most nearly on a curve."""
    points = np.ascontiguousarray(points[:: 1 + len(points) // 800])
    low, high = points[:, :2].min(axis=0) - 0.02, points[:, :2].max(axis=0) + 0.02
    for step in (max(0.007, (high - low).max() / 40), 0.003, 0.001):
        centres = np.mgrid[low[0] : high[0] : step, low[1] : high[1] : step].reshape(2, -1).T.copy()
        best = centres[np.argmax(_concentrations(points, centres, max(step, 0.004)))]
        low, high = best - 1.5 * step, best + 1.5 * step
    return best


@njit(cache=True, fastmath=True)
def _concentrations(points: Floats, centres: Floats, cell: float) -> Floats:
    """For each centre, the sum of squares of a histogram over radius and height."""
    counts = np.empty((int(max(points[:, 2].max(), 0) / cell) + 2, 64))
    sums = np.empty(len(centres))
    for k in range(len(centres)):
        counts[:] = 0
        for n in range(len(points)):
            x, y = points[n, 0] - centres[k, 0], points[n, 1] - centres[k, 1]
            radius = np.sqrt(x * x + y * y) / cell
            row, ring = int(max(points[n, 2], 0) / cell), int(radius)
            if ring < 63:
                counts[row, ring] += 1 + ring - radius
                counts[row, ring + 1] += radius - ring
        sums[k] = np.sum(counts * counts)
    return sums


def _is_on_body(seen: Floats, profile: Floats, axis: Floats, view: DepthBuffer) -> Bools:
    """Which points' circles about `axis` are seen in several sectors, and hardly seen through."""
    angles = np.linspace(0, 2 * np.pi, _SECTORS, endpoint=False)
    circles = _on_circles(profile[:, None], angles, axis).reshape(-1, 3)
    refuted = view.refutes(circles).reshape(-1, _SECTORS).mean(axis=1)
    distances = cKDTree(seen).query(circles, distance_upper_bound=0.9 * SPACING)[0]
    confirmed = np.isfinite(distances).reshape(-1, _SECTORS).sum(axis=1)
    return (refuted <= _MOST_REFUTED) & (confirmed >= _LEAST_SECTORS)


def _on_circles(profile: Floats, angles: Floats, axis: Floats) -> Floats:
    radii, heights = profile[..., 0], profile[..., 1]
    x, y = axis[0] + radii * np.cos(angles), axis[1] + radii * np.sin(angles)
    return np.stack(np.broadcast_arrays(x, y, heights), axis=-1)


def _revolved(profile: Floats, axis: Floats) -> Floats:
    rings = cell_means(np.insert(profile, 1, 0.0, axis=1), SPACING)[0][:, ::2]
    counts = 1 + (2 * np.pi * rings[:, 0] / SPACING).astype(int)
    angles = np.concatenate([np.linspace(0, 2 * np.pi, n, endpoint=False) for n in counts])
    return _on_circles(rings.repeat(counts, axis=0), angles, axis)


def _hidden_roots(rest: Floats, body: Floats, axis: Floats, view: DepthBuffer) -> Iterator[Floats]:
    """Level bars from both ends of each handle to the `body`, where that hides them."""
    tree = cKDTree(body)
    rest = rest[tree.query(rest)[0] > _STANDS_OUT]
    for piece in (rest[each] for each in connected_groups(rest, _CRUMB) if len(each) > _SPECK):
        heights = piece[:, 2]
        for is_at_end in heights > heights.max() - _FOOT, heights < heights.min() + _FOOT:
            end = piece[is_at_end]
            end = end[np.linalg.norm(end[:, :2] - axis, axis=1).argmin()]
            inwards = unit(np.append(axis - end[:2], 0))
            bar = end + np.arange(0, _LONGEST_ROOT, SPACING / 2)[:, None] * inwards
            bar = bar[: np.argmax(tree.query(bar)[0] < SPACING)]
            if len(bar) and not view.refutes(bar).any():
                yield bar


def _half_turned(seen: Floats, view: DepthBuffer) -> Floats:
    """A box or an oval bottle, turned about the middle of its top. Nothing, if that is refuted."""
    middle = middle_of(seen[seen[:, 2] > seen[:, 2].max() - 2 * _FOOT, :2])
    turned = np.column_stack([2 * middle - seen[:, :2], seen[:, 2]])
    return turned[view.hides(turned) & (view.refutes(turned).mean() < _MOST_REFUTED / 4)]


def _edge_on_walls(seen: Floats, sensor: Floats) -> Floats:
    """The sides of an open box that run along the line of sight, and so are not seen."""
    top = np.quantile(seen[:, 2], 0.98)
    rim = seen[seen[:, 2] > top - 2 * _FOOT, :2]
    is_inside = np.linalg.norm(seen[:, :2] - middle_of(rim), axis=1) < _OPENING
    walls = [seen[:0]]
    if len(rim) < 3 or (seen[is_inside, 2] > top / 2).any():
        return walls[0]
    corners = rim[ConvexHull(rim, qhull_options="QJ").vertices]
    for start, end in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        length = np.linalg.norm(end - start)
        if length > 2 * _OPENING and abs(unit(start - sensor[:2]) @ unit(end - start)) > _EDGE_ON:
            line = np.linspace(start, end, int(length / SPACING))
            walls += [np.insert(line, 2, z, axis=1) for z in np.arange(top, 0, -SPACING)]
    return np.vstack(walls)


def _underside(points: Floats) -> Floats:
    """The outline of the lowest points, filled in on the table, where no camera sees it."""
    foot = points[points[:, 2] < max(points[:, 2].min(), _FOOT) + _FOOT, :2]
    corners = np.vstack([foot, foot[0] + 1e-3 * np.eye(2)])  # never on one line
    (x0, y0), (x1, y1) = corners.min(axis=0), corners.max(axis=0)
    step = 1.4 * SPACING
    grid = np.mgrid[x0:x1:step, y0:y1:step].reshape(2, -1).T
    edges = ConvexHull(corners).equations
    inside = grid[(grid @ edges[:, :2].T + edges[:, 2] <= 0).all(axis=1)]
    return np.insert(np.vstack([inside, foot]), 2, 0.0, axis=1)
