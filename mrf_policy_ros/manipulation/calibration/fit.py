"""From postures to the camera's pose and the joints' offsets, or to why there are none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.manipulation.arm.arm import Arm, CameraMount
from mrf_policy_ros.manipulation.calibration import accuracy
from mrf_policy_ros.manipulation.calibration.alignment import (
    FEWEST_VIEWS,
    FINE,
    find_arm,
    find_scene,
    mismatch,
    prior_of,
)
from mrf_policy_ros.manipulation.calibration.arm_mesh import arm_meshes
from mrf_policy_ros.manipulation.calibration.matching import (
    Overlay,
)
from mrf_policy_ros.manipulation.calibration.postures import Posture, Refusal, usable
from mrf_policy_ros.manipulation.calibration.registration import (
    CAMERA,
    Equations,
    Estimate,
    registered,
)
from mrf_policy_ros.manipulation.calibration.table import seen_table
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.range_image import Pinhole, RangeImage
from mrf_policy_ros.perception.threads import one_blas_thread

_SIGNIFICANT = 3.0  # standard deviations, of an offset that the data call for
_NEGLIGIBLE, _WORTHWHILE = 0.0002, 0.0015  # m at the hand, of an offset
_MOST_OFFSET = 0.3  # rad
_MOST_ERROR = 0.005  # m at the hand. The true error is about a third of it in simulation
_IF_STIFF = 1.5  # times that, if no offset shows: most of it is then the offsets' wide prior
_MOST_STRETCH = 0.008  # m at the hand, when lengths are fitted too: twice what noise has given
_MOST_LEFT_OUT = 0.003  # m, in the median posture
_MOST_SEEN_THROUGH = 0.1  # of the mesh's pixels


@dataclass(frozen=True, eq=False)
class HandEye:
    """What calibration found. Lengths are in m.

    Attributes:
        arm: With its camera, its joints' offsets and its table.
        left_out: (postures,) how far each cloud lies from where the other postures put it. NaN for
            one that shows nothing to judge by.
        hand_error: The standard deviation of the hand's position, across the workspace.
        overlays: The arm over each posture's cloud.
    """

    arm: Arm
    shows_table: bool
    left_out: Floats
    hand_error: float
    overlays: list[Overlay]

    def describe(self) -> str:
        camera, errors = self.arm.camera, 1000 * self.left_out
        assert camera is not None
        offsets = ", ".join(f"{name} {x:.4f}" for name, x in self.arm.joint_offsets.items())
        place = ", ".join(f"{x:.4f}" for x in camera.pose[:3, 3])
        table = (
            f"{self.arm.table_height:.4f} m over the base" if self.shows_table else "not in view"
        )
        return (
            f"The camera is at {place} m in {camera.link}, from {len(errors)} postures\n"
            f"Joint offsets: {offsets or 'none are called for'}\n"
            f"The table is {table}\n"
            f"Error on postures left out: {np.nanmedian(errors):.1f} mm in the median, "
            f"{np.nanmax(errors):.1f} mm at most\n"
            f"Expected error of the hand across the workspace: {1000 * self.hand_error:.1f} mm"
        )


class TooUncertain(Refusal):
    """The postures fit, but leave the hand's position open. `rough` is enough to find others by."""

    def __init__(self, message: str, rough: HandEye) -> None:
        super().__init__(message)
        self.rough = rough


@one_blas_thread()
def calibrate(arm: Arm, postures: Sequence[Posture]) -> HandEye:
    """The camera rides on the link of `arm.camera`, whose pose is not used; with none, it is fixed.

    Raises:
        Refusal: if the postures are too few or too alike, or do not show this arm.
    """
    postures = usable(postures, arm)
    camera = Pinhole.covering([each.points for each in postures])
    images = [RangeImage.of(each.points, camera) for each in postures]
    meshes = arm_meshes(arm, set.intersection(*(set(each.joints) for each in postures)))
    positions = np.array([each.all_positions(arm) for each in postures])
    link = _carrier(arm, postures[0].frame)
    estimate = Estimate(arm, link, positions, np.eye(4), np.zeros(len(arm.joints)))

    is_fixed = np.ptp(estimate.cameras, axis=0).max() < 0.01
    estimate, mesh, matcher = (find_arm if is_fixed else find_scene)(estimate, meshes, images)
    prior = prior_of(arm, np.ones(len(arm.joints), bool))
    estimate = registered(estimate, matcher, prior, FINE[1:])
    equations = Equations.of(matcher(estimate, FINE[-1]))
    spread = accuracy.covariance(equations, estimate, prior)
    slopes = accuracy.hand_slopes(estimate, camera)
    steps = accuracy.leave_one_out(equations, estimate, prior)
    left_out = [accuracy.cloud_shift(equations, k, step) for k, step in enumerate(steps)]

    stretch = accuracy.effect_of_lengths(estimate, matcher, prior, camera, FINE[0])

    called_for = _called_for(estimate.offsets, spread, slopes)
    estimate = estimate.moved(equations.step(estimate, prior_of(arm, called_for)))
    overlays = [Overlay.of(mesh, *each) for each in zip(images, estimate.seen_links, strict=True)]
    table = seen_table(arm, images, estimate.cameras)
    found = _calibrated(estimate, called_for, postures[0], table)
    error = accuracy.hand_error(slopes, spread)
    result = HandEye(found, table is not None, np.array(left_out), error, overlays)
    _require_match(result, estimate, stretch, is_fixed)
    if error > _MOST_ERROR * (1 if called_for.any() else _IF_STIFF):
        joint = arm.joints[accuracy.least_known_joint(slopes, spread)]
        raise TooUncertain(
            "the postures are too alike: they leave the hand's position open by "
            f"{1000 * error:.0f} mm. Add some that turn {joint} farther, with "
            f"{'the hand in view, near the camera' if is_fixed else 'things on the table in view'}",
            result,
        )
    return result


def _carrier(arm: Arm, frame: str) -> str:
    if arm.camera:
        return arm.camera.link
    return frame if any(link.name == frame for link in arm.robot.links) else arm.robot.root


def _called_for(offsets: Floats, spread: Floats, slopes: Floats) -> Bools:
    """Which offsets to keep: none, unless one is sure and matters; then all that are likely."""
    sigmas = np.abs(offsets) / np.sqrt(np.diag(spread)[CAMERA:])
    levers = np.sqrt(np.mean(np.sum(slopes[:, :, CAMERA:] ** 2, axis=1), axis=0))
    effects, is_sure = np.abs(offsets) * np.maximum(levers, 0.05), sigmas > _SIGNIFICANT
    is_needed = (is_sure & (effects > _WORTHWHILE)).any()
    return is_needed & (effects > _NEGLIGIBLE) & (sigmas > 0.5)


def _calibrated(
    estimate: Estimate, called_for: Bools, posture: Posture, table: Plane | None
) -> Arm:
    arm, pose = estimate.arm, estimate.camera.copy()
    pose[:3, 3] -= pose[:3, :3] @ posture.sensor
    totals = arm.offsets(arm.joints) + estimate.offsets
    changed: Mapping[str, float] = {
        name: float(total)
        for name, total, is_new in zip(arm.joints, totals, called_for, strict=True)
        if is_new
    }
    mount = CameraMount(estimate.link, pose, posture.frame)
    arm = replace(arm, camera=mount, joint_offsets={**arm.joint_offsets, **changed})
    if table is None:
        return arm
    height = float(-table.height(arm.base) / table.normal[2])
    return replace(arm, table_height=height, table_normal=table.normal)


def _require_match(result: HandEye, estimate: Estimate, stretch: float, is_fixed: bool) -> None:
    gaps = np.concatenate([each.gaps for each in result.overlays])
    through = np.mean(gaps > 0.02) if is_fixed and len(gaps) else 0
    if through > _MOST_SEEN_THROUGH:
        raise mismatch(f"the camera sees through {through:.0%} of its shapes", is_fixed)
    if (worst := np.abs(estimate.offsets).max()) > _MOST_OFFSET:
        joint = estimate.arm.joints[np.abs(estimate.offsets).argmax()]
        raise mismatch(f"{joint} would have to read {worst:.2f} rad off", is_fixed)
    judged = result.left_out[np.isfinite(result.left_out)]
    if len(judged) < FEWEST_VIEWS:
        raise Refusal(f"the arm is out of view: only {len(judged)} clouds show enough of it")
    if (error := np.median(judged)) > _MOST_LEFT_OUT:
        raise mismatch(f"a posture that is left out is {1000 * error:.0f} mm off", is_fixed)
    if stretch > _MOST_STRETCH * max(result.hand_error / _MOST_ERROR, 1):
        cause = f"links of other lengths fit better, and move the hand by {1000 * stretch:.0f} mm"
        raise mismatch(cause, is_fixed)
