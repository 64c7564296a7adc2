"""Image features of a scene's points: a backbone's tokens, in windows of one metric scale."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.perception.backbone import Backbone
from mrf_policy_ros.perception.camera_image import CameraImage, view_axes
from mrf_policy_ros.perception.scene import Scene
from mrf_policy_ros.perception.surface import unit

# Compared on real captures, with each source left out in turn.
_PATCH = 0.012  # m that a token covers: about a mug's handle
_MARGIN = 3  # tokens of context round the points
_WINDOW_TOKENS = 600  # attention's cost grows with their square
_SCENE_TOKENS = 2000  # about 2 s of one core; a fuller table gets coarser tokens
_OVERHEAD = 0.95  # the cosine to the vertical, beyond which the table does not say what is up


@dataclass(frozen=True, eq=False)
class ImageFeatures:
    """The features of n points are `mixes @ tokens`, (n, t) by (t, d); apart, they are smaller."""

    mixes: sparse.csr_matrix
    tokens: Floats

    def of(self, points: Ints) -> "ImageFeatures":
        """Those of some of the points."""
        return replace(self, mixes=self.mixes[points])

    def dense(self) -> Floats:
        return self.mixes @ self.tokens.astype(np.float32)

    def dot(self, weights: Floats) -> Floats:
        return self.mixes @ (self.tokens.astype(np.float32) @ weights.astype(np.float32))


def scene_image(scene: Scene) -> CameraImage:
    """The picture of a scene that has clusters.

    Raises:
        InputError: if it has no colour, or none that shows its objects.
    """
    if scene.cloud is None:
        raise InputError(
            "the cloud has no colour. An rgb field or a colour image, with the extra 'vision', "
            "finds parts that depth misses"
        )
    offsets = scene.points - scene.sensor
    image = CameraImage.of(scene.cloud, scene.sensor, offsets.mean(axis=0))
    if fault := image.fault(offsets):
        raise InputError(f"the cloud's colour is {fault}. Use the colour camera's image")
    return image


def image_features(
    scene: Scene, image: CameraImage, backbone: Backbone, mirrored: bool = False
) -> list[ImageFeatures]:
    """Those of each cluster; `mirrored`, as they would be in a mirror."""
    offsets = [cluster.points - scene.sensor for cluster in scene.clusters]
    up = -np.linalg.pinv(image.projection)[:, 1]
    if scene.table and abs(scene.table.normal @ unit(np.vstack(offsets).mean(axis=0))) < _OVERHEAD:
        up = scene.table.normal
    patch = _PATCH
    while True:
        windows = [_windows(each, np.arange(len(each)), up, patch) for each in offsets]
        count = sum(window.size.prod() for each in windows for window in each)
        if count <= _SCENE_TOKENS or patch > 1.7 * _PATCH:
            break
        patch *= 1.12
    flip, side = -1 if mirrored else 1, backbone.patch
    pictures = [
        image.window(window.to_offsets / [side, side, 1], *(side * window.size).tolist())[:, ::flip]
        for window in itertools.chain(*windows)
    ]
    grids = (grid[:, ::flip] for grid in backbone.tokens(pictures))
    return [_features(each, list(itertools.islice(grids, len(each)))) for each in windows]


@dataclass(frozen=True, eq=False)
class _Window:
    """A view of some of a cluster's points. Its unit is a token.

    Attributes:
        members: (k,) which points.
        places: (k, 2) their columns and rows.
        size: (2,) its width and height.
        to_offsets: (3, 3) from a homogeneous place to its direction from the sensor.
    """

    members: Ints
    places: Floats
    size: Ints
    to_offsets: Floats


def _windows(offsets: Floats, members: Ints, up: Floats, patch: float) -> list[_Window]:
    """One upright window on the points; or, where that is too large, those of its halves."""
    centre = offsets[members].mean(axis=0)
    axes, focal = view_axes(centre, up), np.linalg.norm(centre) / patch
    local = offsets[members] @ axes.T
    places = focal * local[:, :2] / np.maximum(local[:, 2:], np.linalg.norm(centre) / 3 + 1e-9)
    extent, middle = np.ptp(places, axis=0), (places.min(axis=0) + places.max(axis=0)) / 2
    size = np.rint(extent).astype(int) + 2 * _MARGIN
    if size.prod() > _WINDOW_TOKENS:
        first = (places < middle)[:, extent.argmax()]
        return [
            each for half in (first, ~first) for each in _windows(offsets, members[half], up, patch)
        ]
    corner = middle - size / 2
    to_local = np.array([[1, 0, corner[0]], [0, 1, corner[1]], [0, 0, focal + 1e-9]])
    return [_Window(members, places - corner, size, axes.T @ to_local)]


def _features(windows: Sequence[_Window], grids: Sequence[Floats]) -> ImageFeatures:
    tokens = [grid.reshape(-1, grid.shape[-1]) for grid in grids]
    mixes = sparse.block_diag([_bilinear(window) for window in windows], "csr", np.float32)
    order = np.argsort(np.concatenate([window.members for window in windows]))
    return ImageFeatures(mixes[order], np.vstack(tokens))


def _bilinear(window: _Window) -> sparse.csr_matrix:
    """(k, tokens) each point's weights on the four tokens round it."""
    first, share = np.divmod(window.places - 0.5, 1)
    corners = np.array([(0, 0), (1, 0), (0, 1), (1, 1)])
    weights = np.where(corners, share[:, None], 1 - share[:, None]).prod(axis=2)
    columns = (first.astype(int)[:, None] + corners) @ [1, window.size[0]]
    starts = np.arange(0, weights.size + 1, len(corners))
    return sparse.csr_matrix(
        (weights.ravel(), columns.ravel(), starts), (len(first), window.size.prod())
    )
