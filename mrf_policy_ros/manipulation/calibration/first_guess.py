"""Where the camera roughly is, from nothing."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.calibration.arm_mesh import ArmMesh
from mrf_policy_ros.manipulation.calibration.matching import EDGE
from mrf_policy_ros.manipulation.calibration.registration import Estimate
from mrf_policy_ros.manipulation.placing.frames import UP
from mrf_policy_ros.perception.camera_image import view_axes
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.planes import COARSE, Patch, flat_patches
from mrf_policy_ros.perception.range_image import RangeImage
from mrf_policy_ros.perception.voxels import cell_means

_IN_FRONT = 0.025  # m by which a thing that has moved stands out of what other postures show there
_TURNS, _VOTERS, _CANDIDATES = 24, 40, 160  # about the vertical; of each cloud; of the mesh
_BIN, _BINS = 0.05, 64  # of the arm's reach, and their number along each axis
_SAME_PLANE = np.cos(np.radians(12))


def large_planes(points: Floats) -> list[Patch]:
    """The flat patches among `points`, (..., 3), which may hold NaN; the largest first."""
    points = points.reshape(-1, 3)
    points = points[np.isfinite(points[:, 0])][::2]
    patches = (
        flat_patches(cell_means(points, COARSE)[0], points, np.zeros(3)) if len(points) else []
    )
    return sorted(patches, key=lambda patch: -patch.area)


def moving_points(images: Sequence[RangeImage]) -> list[Floats]:
    """Each image's points where many others see farther, shuffled: the arm, to a still camera."""
    window, rng = images[0].camera.window(EDGE), np.random.default_rng(0)
    nearest = np.array([ndimage.minimum_filter(image.depth, window) for image in images])
    background = np.sort(nearest, axis=0)[-max(len(images) // 3, 2)]
    masks = (
        image.depth + _IN_FRONT * np.maximum(image.depth, 1) ** 2 < background for image in images
    )
    return [
        rng.permutation(image.points[ndimage.binary_erosion(mask)])
        for image, mask in zip(images, masks, strict=True)
    ]


def all_directions(count: int = 40) -> Floats:
    """(count, 3) spread evenly over the sphere."""
    z, angles = 1 - (2 * np.arange(count) + 1) / count, np.pi * (3 - 5**0.5) * np.arange(count)
    return np.column_stack([np.sqrt(1 - z**2)[:, None] * np.c_[np.cos(angles), np.sin(angles)], z])


def fixed_camera_guesses(
    estimate: Estimate, mesh: ArmMesh, clouds: Sequence[Floats], ups: Floats
) -> Iterator[Estimate]:
    """The likeliest first, by a Hough transform. `ups`, (k, 3), may be up in the camera's frame.

    For each turn about each of them, every pair of a moving point and a point of the mesh in the
    same posture votes for the camera's position.
    """
    samples, size = mesh.samples, _BIN * estimate.arm.reach
    mobility = np.ptp([samples.placed(poses)[0] for poses in estimate.links], axis=0).max(axis=1)
    samples = samples[mobility >= min(_IN_FRONT, np.median(mobility))][: 2 * _CANDIDATES]
    placed = [samples.placed(poses) for poses in estimate.links]
    voters = [cloud[:_VOTERS] for cloud in clouds]
    middle, found = np.vstack(voters).mean(axis=0), []
    for up, angle in itertools.product(ups, np.arange(_TURNS) * 2 * np.pi / _TURNS):
        turn = Rotation.from_rotvec(angle * UP).as_matrix() @ view_axes(
            up, np.array([0.6, 0.7, 0.4])
        )
        votes = [
            (points[normals @ turn @ middle < 0, None] - (cloud - middle) @ turn.T).reshape(-1, 3)
            for (points, normals), cloud in zip(placed, voters, strict=True)
        ]
        count, peak = _peak((np.vstack(votes) - estimate.arm.base) / size)
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = turn, estimate.arm.base + size * peak - turn @ middle
        found.append((count, pose))
    from_root = np.linalg.inv(estimate.links[0, estimate.index(estimate.link)])
    given: list[Floats] = []
    for _, pose in sorted(found, key=lambda each: -each[0]):
        if all(np.trace(pose[:3, :3].T @ other[:3, :3]) < 2.7 for other in given):  # 30 degrees
            given.append(pose)
            yield replace(estimate, camera=from_root @ pose)


def _peak(votes: Floats) -> tuple[int, Floats]:
    """The most votes in a block of 2 x 2 x 2 unit cubes, and its middle."""
    x, y, z = np.clip(votes + _BINS / 2, 0, _BINS - 1).astype(np.int32).T
    counts = np.bincount((x * _BINS + y) * _BINS + z, minlength=_BINS**3).astype(np.int16)
    for stride in (1, _BINS, _BINS**2):
        counts = counts[:-stride] + counts[stride:]
    best = int(counts.argmax())
    return counts[best], np.array(np.unravel_index(best, (_BINS,) * 3)) + 1 - _BINS / 2


def moving_camera_guess(
    estimate: Estimate, patches: Sequence[Sequence[Patch]]
) -> tuple[Estimate, list[Plane | None]]:
    """From the level plane that most postures show among their `patches`; and each one's plane.

    Its normals give the camera's orientation, and its distances the position, by least squares.
    """
    links = estimate.links[:, estimate.index(estimate.link)]
    ups = links[:, 2, :3]  # in the link's frame
    best: tuple[float, list[list[Patch]]] = -1.0, []
    for i, j in itertools.combinations(range(len(links)), 2):
        for one, other in itertools.product(patches[i][:2], patches[j][:2]):
            turn = _aligning(ups[[i, j]], np.array([one.plane.normal, other.plane.normal]))
            level = [
                [patch for patch in own if up @ turn @ patch.plane.normal > _SAME_PLANE]
                for up, own in zip(ups, patches, strict=True)
            ]
            support = sum(1 + own[0].area for own in level if own)
            best = max(best, (support, level), key=lambda each: each[0])
    tables = [_highest(own) for own in best[1]]
    seen = [
        (up, link[2, 3], table)
        for up, link, table in zip(ups, links, tables, strict=False)
        if table
    ]
    if len(seen) < 3:
        return estimate, []
    camera = np.eye(4)
    ups, normals = np.array([[up, table.normal] for up, _, table in seen]).swapaxes(0, 1)
    camera[:3, :3] = _aligning(ups, normals)
    rows = np.column_stack([ups, -np.ones(len(ups))])
    distances, weights = np.array([table.offset - z for _, z, table in seen]), np.ones(len(ups))
    for _ in range(20):  # reweighted, since some may be the floor
        damping = np.diag([0.01, 0.01, 0.01, 0])
        solution = np.linalg.solve(rows.T * weights @ rows + damping, rows.T * weights @ distances)
        weights = 1 / np.hypot(1, (rows @ solution - distances) / 0.02) ** 2 + 1e-6
    camera[:3, 3] = solution[:3]
    return replace(estimate, camera=camera), tables


def _aligning(targets: Floats, sources: Floats) -> Floats:
    """(3, 3) the rotation that best takes the rows of `sources` to those of `targets` (Kabsch)."""
    u, _, vt = np.linalg.svd(targets.T @ sources)
    return u @ np.diag([1, 1, np.linalg.det(u @ vt)]) @ vt


def _highest(level: Sequence[Patch]) -> Plane | None:
    """Of the larger ones: a table, and not the floor round it or the top of a box."""
    planes = [patch.plane for patch in level if patch.area > level[0].area / 4]
    return min(planes, key=lambda plane: plane.offset, default=None)
