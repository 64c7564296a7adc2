"""What each point of a cloud is matched with: the arm's mesh, or the scene in another posture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.manipulation.calibration.arm_mesh import ArmMesh
from mrf_policy_ros.manipulation.calibration.registration import Estimate, Matches
from mrf_policy_ros.manipulation.placing.frames import moved
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.range_image import RangeImage, is_smooth
from mrf_policy_ros.perception.surface import unit

EDGE = 0.008
"""In rad from an edge, within which a camera's depth is not used: 4 pixels of a VGA camera."""
_STEEPEST = 0.35  # the cosine between a ray and the normal of a surface that it is trusted on
_MOST_ON_ARM, _MOST_IN_SCENE, _NEIGHBOURS = 3000, 500, 9  # points; points; postures
_ON_TABLE = 0.008  # m


@dataclass(frozen=True, eq=False)
class Overlay:
    """The arm's mesh over one cloud, pixel by pixel, as `ArmMesh.render` gives it."""

    image: RangeImage
    depth: Floats
    faces: Ints
    inside: Bools  # well within the arm's outline, and with a reading

    @classmethod
    def of(cls, mesh: ArmMesh, image: RangeImage, poses: Floats) -> "Overlay":
        depth, faces = mesh.render(image.camera, poses)
        return cls(image, depth, faces, is_smooth(depth, image.camera, EDGE) & (image.depth < 1e3))

    @property
    def gaps(self) -> Floats:
        """(k,) how far the cloud lies behind the mesh at the pixels `inside`, in m."""
        return self.image.depth[self.inside] - self.depth[self.inside]


def on_mesh(
    mesh: ArmMesh, images: Sequence[RangeImage], estimate: Estimate, gate: float
) -> list[Matches]:
    """Each point with the triangle on its own ray, which depth noise cannot bias."""
    matches = []
    for index, (image, poses) in enumerate(zip(images, estimate.seen_links, strict=True)):
        overlay = Overlay.of(mesh, image, poses)
        pixels = np.flatnonzero(overlay.inside)[np.abs(overlay.gaps) < gate]
        stride = 1 + len(pixels) // _MOST_ON_ARM
        points = image.points.reshape(-1, 3)[pixels[::stride]]
        planes = mesh.planes[overlay.faces.ravel()[pixels[::stride]]]
        anchors, normals = planes.placed(poses)
        kept = np.abs(np.sum(normals * unit(points), axis=1)) > _STEEPEST
        found = points[kept], (anchors[kept], normals[kept]), planes.links[kept]
        matches.append(Matches.of(estimate, (index, index), *found, stride / image.camera.focal**2))
    return matches


def near_mesh(
    mesh: ArmMesh, clouds: Sequence[Floats], estimate: Estimate, gate: float
) -> list[Matches]:
    """Each point with the nearest that faces the camera. Coarse, but it draws from afar."""
    matches = []
    for index, (cloud, poses) in enumerate(zip(clouds, estimate.seen_links, strict=True)):
        anchors, normals = mesh.samples.placed(poses)
        facing = np.flatnonzero(np.sum(anchors * normals, axis=1) < 0)
        gaps, nearest = cKDTree(anchors[facing]).query(cloud, distance_upper_bound=gate)
        points, chosen = cloud[np.isfinite(gaps)], facing[nearest[np.isfinite(gaps)]]
        # From afar, the way to the surface; from near by, its normal.
        offsets = points - anchors[chosen]
        sides = np.sign(np.sum(offsets * normals[chosen], axis=1, keepdims=True))
        planes = anchors[chosen], unit(offsets + gate / 3 * sides * normals[chosen])
        links = mesh.samples.links[chosen]
        matches.append(Matches.of(estimate, (index, index), points, planes, links, 1.0))
    return matches


class StillScene:
    """Matches the clouds of a moving camera with each other. `tables` has each one's, or None."""

    def __init__(self, images: Sequence[RangeImage], tables: Sequence[Plane | None]) -> None:
        self._camera, rng = images[0].camera, np.random.default_rng(0)
        self._points = [image.points.reshape(-1, 3) for image in images]
        self._normals, self._samples = [], []
        for image, points, table in zip(images, self._points, tables, strict=True):
            normals = image.normals.reshape(-1, 3).copy()
            is_clean = is_smooth(image.depth, self._camera, EDGE).ravel()
            is_clean &= np.abs(np.sum(normals * unit(points), axis=1)) > _STEEPEST
            is_table = np.zeros(len(points), bool)
            if table is not None:  # noise in its normals would seem to keep it from sliding
                is_table = np.abs(table.height(points)) < _ON_TABLE
                normals[is_table] = table.normal
            normals[~is_clean] = np.nan
            self._normals.append(normals)
            kinds = (np.flatnonzero(is_clean & (is_table == kind)) for kind in (True, False))
            self._samples.append([_sample(pixels, rng) for pixels in kinds])

    def __call__(self, estimate: Estimate, gate: float) -> list[Matches]:
        count = len(self._points)
        others = min(count - 1, _NEIGHBOURS)
        return [
            self._between(estimate, (own, (own + ahead) % count), pixels, share / others, gate)
            for own, samples in enumerate(self._samples)
            for ahead in range(1, 1 + others)
            for pixels, share in samples
        ]

    def _between(
        self, estimate: Estimate, pair: tuple[int, int], pixels: Ints, share: float, gate: float
    ) -> Matches:
        (own, other), cameras = pair, estimate.cameras
        points, back = self._points[own][pixels], np.linalg.inv(cameras[own]) @ cameras[other]
        there = self._camera.pixels(moved(np.linalg.inv(back), points))
        anchors = moved(back, self._points[other][there])
        normals = self._normals[other][there] @ back[:3, :3].T
        is_parallel = np.abs(np.sum(normals * self._normals[own][pixels], axis=1)) > 0.8
        kept = (there >= 0) & is_parallel & (np.linalg.norm(points - anchors, axis=1) < gate)
        planes, area = (anchors[kept], normals[kept]), share / self._camera.focal**2
        return Matches.of(estimate, pair, points[kept], planes, None, area)


def _sample(pixels: Ints, rng: np.random.Generator) -> tuple[Ints, float]:
    """Some of `pixels`, and how many each stands for."""
    chosen = rng.permutation(pixels)[:_MOST_IN_SCENE]
    return chosen, len(pixels) / max(len(chosen), 1)
