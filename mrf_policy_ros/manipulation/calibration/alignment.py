"""From first guesses to within a few millimetres, for a camera that is fixed or carried."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.calibration import first_guess
from mrf_policy_ros.manipulation.calibration.arm_mesh import ArmMesh
from mrf_policy_ros.manipulation.calibration.matching import StillScene, near_mesh, on_mesh
from mrf_policy_ros.manipulation.calibration.postures import Refusal
from mrf_policy_ros.manipulation.calibration.registration import (
    CAMERA,
    Estimate,
    Matcher,
    Matches,
    registered,
)
from mrf_policy_ros.perception.range_image import Pinhole, RangeImage

_LEAST_EXPLAINED = 0.6  # of the moving points
_OFFSET, _SLIDER_OFFSET, _NO_OFFSET = 0.06, 0.005, 1e-6  # the priors, in rad and m: a hobby servo's
_GUESSES, _MOVING_POINTS = 4, 150  # that are registered; of each cloud, for that
_LEAST_IN_VIEW, FEWEST_VIEWS = 0.001, 4  # rad^2 of the arm, in so many postures
_LEAST_TILT = 0.08  # rad, in root mean square, about a moving camera's second axis of turning
# Gates, as shares of the arm's reach, and then in m.
_ROUGH, _CLOSER = (0.2, 0.16, 0.12, 0.1, 0.08, 0.07, 0.06, 0.05), (0.08,) * 4 + (0.05,) * 5
FINE, _WIDE = (0.02, 0.015, 0.012, 0.01, 0.01), (0.12, 0.1, 0.08, 0.06, 0.05, 0.04, 0.03, 0.03)


def prior_of(arm: Arm, is_free: Bools) -> Floats:
    widths = [_SLIDER_OFFSET if joint.kind == "slider" else _OFFSET for joint in arm.chain.movable]
    return np.append(np.full(CAMERA, 0.3), np.where(is_free, widths, _NO_OFFSET))


def find_arm(
    estimate: Estimate, meshes: Sequence[ArmMesh], images: Sequence[RangeImage]
) -> tuple[Estimate, ArmMesh, Matcher]:
    """For a camera that stands still: what moves is the arm."""
    arm, moving = estimate.arm, first_guess.moving_points(images)
    least = _LEAST_IN_VIEW * images[0].camera.focal ** 2
    if (views := sum(len(points) > least for points in moving)) < FEWEST_VIEWS:
        raise Refusal(
            f"the arm is out of view, or the postures are too alike: something moves in {views} of "
            f"the {len(images)} clouds. Bring the arm into the camera's view, in other places"
        )
    clouds = [points[:_MOVING_POINTS] for points in moving]
    near = partial(near_mesh, meshes[0], clouds)
    rigid, free = (prior_of(arm, np.full(len(arm.joints), each)) for each in (False, True))

    tolerance = max(0.015 * arm.reach, 0.008)  # m

    def explained(guess: Estimate) -> float:
        matches = near(guess, _ROUGH[-1] * arm.reach)
        close = sum(np.sum(np.abs(each.distances) < tolerance) for each in matches)
        return float(close / sum(map(len, clouds)))

    normals = [patch.plane.normal for patch in first_guess.large_planes(images[0].points)[:3]]
    best = estimate
    for ups in np.reshape(normals, (-1, 3)), first_guess.all_directions():
        guesses = islice(
            first_guess.fixed_camera_guesses(estimate, meshes[0], clouds, ups), _GUESSES
        )
        rough = [registered(each, near, rigid, np.multiply(_ROUGH, arm.reach)) for each in guesses]
        for each in sorted(rough, key=explained)[-2:]:
            closer = registered(each, near, free, np.multiply(_CLOSER, arm.reach))
            best = max(best, closer, key=explained)
        if explained(best) > 0.75:
            break
    best, mesh = _truest(best, meshes, lambda mesh: partial(on_mesh, mesh, images), free)
    if (share := _share_on_mesh(mesh, best, moving, images[0].camera)) < _LEAST_EXPLAINED:
        raise mismatch(f"its shapes explain only {share:.0%} of what moves", is_fixed=True)
    return best, mesh, partial(on_mesh, mesh, images)


def _share_on_mesh(
    mesh: ArmMesh, estimate: Estimate, clouds: Sequence[Floats], camera: Pinhole
) -> float:
    gaps = [
        mesh.render(camera, poses)[0].ravel()[camera.pixels(cloud)] - cloud @ camera.axes[2]
        for cloud, poses in zip(clouds, estimate.seen_links, strict=True)
    ]
    return float(np.mean(np.abs(np.concatenate(gaps)) < FINE[1]))


def find_scene(
    estimate: Estimate, meshes: Sequence[ArmMesh], images: Sequence[RangeImage]
) -> tuple[Estimate, ArmMesh, Matcher]:
    """For a camera that the arm carries: the scene stands still."""
    ups = estimate.cameras[:, 2, :3]
    if np.linalg.svd(ups - ups.mean(axis=0))[1][1] < _LEAST_TILT * np.sqrt(len(ups)):
        raise Refusal(
            "the postures are too alike: tilt the camera farther, both ahead and sideways"
        )
    patches = [first_guess.large_planes(image.points) for image in images]
    estimate, tables = first_guess.moving_camera_guess(estimate, patches)
    if (views := sum(table is not None for table in tables)) < FEWEST_VIEWS:
        if sum(map(bool, patches)) >= FEWEST_VIEWS:
            raise mismatch("no plane stays level as the camera moves", is_fixed=False)
        raise Refusal(f"the table is out of view: {views} of the {len(images)} clouds show it")
    scene, free = StillScene(images, tables), prior_of(estimate.arm, np.array(True))
    estimate = registered(estimate, scene, free, _WIDE)

    def matcher(mesh: ArmMesh, estimate: Estimate, gate: float) -> list[Matches]:
        return scene(estimate, gate) + on_mesh(mesh, images, estimate, gate)

    estimate, mesh = _truest(estimate, meshes, lambda mesh: partial(matcher, mesh), free)
    return estimate, mesh, partial(matcher, mesh)


def _truest(
    estimate: Estimate,
    meshes: Sequence[ArmMesh],
    matcher: Callable[[ArmMesh], Matcher],
    prior: Floats,
) -> tuple[Estimate, ArmMesh]:
    """The mesh that most points lie close to, once it is registered."""

    def support(fit: tuple[Estimate, ArmMesh]) -> float:
        matches = matcher(fit[1])(fit[0], FINE[-1])
        return sum(each.area * np.exp(-np.abs(each.distances) / 0.002).sum() for each in matches)

    fits = [(registered(estimate, matcher(mesh), prior, FINE[:3]), mesh) for mesh in meshes]
    return max(fits, key=support) if len(fits) > 1 else fits[0]


def mismatch(evidence: str, is_fixed: bool) -> Refusal:
    mount = "A camera on the arm needs" if is_fixed else "Check the link in"
    return Refusal(
        f"the clouds do not match the URDF, which may be another arm's: {evidence}. "
        f"{mount} `camera: {{link: LINK}}`. Only the arm may move between postures"
    )
