"""Whether one cloud agrees with the arm file: the table's plane, and the arm's own body."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.planner import Observation
from mrf_policy_ros.manipulation.calibration.arm_mesh import ArmMesh, arm_meshes
from mrf_policy_ros.manipulation.calibration.matching import Overlay, on_mesh
from mrf_policy_ros.manipulation.calibration.postures import Posture
from mrf_policy_ros.manipulation.calibration.registration import (
    CAMERA,
    Equations,
    Estimate,
    registered,
)
from mrf_policy_ros.manipulation.calibration.table import refitted, within_reach
from mrf_policy_ros.manipulation.placing.frames import moved
from mrf_policy_ros.perception.range_image import Pinhole, RangeImage
from mrf_policy_ros.perception.threads import one_blas_thread
from mrf_policy_ros.robots.kinematics import cross_matrix

_DEGREES_A_METRE = 100.0  # of the tolerance: a tenth of a degree for each millimetre
_LEAST_TABLE = 0.05  # m, as a standard deviation across it. The noise would tilt a narrower one
_LEAST_BODY = 0.002  # rad^2 in view: a finger at arm's reach
_GATES = (0.06, 0.05, 0.04, 0.03, 0.02, 0.015, 0.015)  # m
_SEEN_THROUGH, _MOST_SEEN_THROUGH = 0.03, 0.3  # m behind the mesh; of its pixels
_OBSERVABLE = 0.04  # of a motion's square that must lie along the normals, for depth to show it
_SURE = 2.5  # standard deviations
_WHOLE = 0.12  # of the arm's reach, as the spread of what is seen, which shows a turn


class WrongCalibration(InputError):
    """The camera is not where the arm file has it, so no motion would be where it is planned."""


@dataclass(frozen=True)
class _Finding:
    """`fault` and `unchecked` are in words. It `vouches` if it shows the whole pose to be right."""

    fault: str = ""
    unchecked: str = ""
    vouches: bool = False


class CalibrationCheck:
    """`tolerance` is in m. To look for the body, a check needs the `joints`."""

    def __init__(self, arm: Arm, tolerance: float, looks_for_body: bool = True) -> None:
        self._arm, self._tolerance = arm, tolerance
        self._most_angle = np.radians(_DEGREES_A_METRE * tolerance)
        self._meshes = arm_meshes(arm, (*arm.joints, *arm.gripper.joints)) if looks_for_body else []

    @one_blas_thread()
    def __call__(
        self, seen: Observation, cloud: Floats, joints: Mapping[str, float] | None = None
    ) -> str:
        """What could not be checked, in words; or nothing. `cloud`, in m, is that of `seen`.

        Raises:
            WrongCalibration: if the table or the body is off by more than the tolerance.
        """
        posture = Posture.seen_from(joints or {}, cloud, seen.plan.viewpoint)
        camera = seen.to_root.copy()
        camera[:3, 3] = moved(camera, posture.sensor)
        table = self._table(seen, moved(camera, posture.points[::5]))
        body = self._body(posture, camera) if self._meshes else _Finding(unchecked="not looked for")
        if table.fault and body.vouches:
            return f"{table.fault}; but the arm's body is in its place, so the table has moved"
        if faults := [each.fault for each in (body, table) if each.fault]:
            remedy = "" if body.fault else ". Or, if the camera is right, mend table_height there"
            raise WrongCalibration(
                "the camera's calibration is wrong, or it has been knocked: "
                f"{'; and '.join(faults)}. Run `mrf-policy calibrate`, for a new arm file{remedy}"
            )
        gaps = [f"the table's tilt, as {table.unchecked}"] * bool(table.unchecked)
        if body.unchecked:
            gaps.append(
                "a shift of the camera along the table or a turn about the vertical, as the arm's "
                f"body is {body.unchecked}"
            )
        return f"the calibration could not be checked for {'; nor for '.join(gaps)}" if gaps else ""

    def _table(self, seen: Observation, points: Floats) -> _Finding:
        arm, reached = self._arm, within_reach(self._arm, points)
        plane, near = refitted(seen.scene.obstacles.table, reached)
        if len(near) < 10:
            return _Finding(unchecked="too little of it is in the arm's reach")
        normal = arm.table_normal
        excess = float((near.mean(axis=0) - arm.base) @ normal / normal[2] - arm.table_height)
        tilt = float(np.arccos(np.clip(plane.normal @ normal, -1, 1)))
        is_wide = np.linalg.eigvalsh(np.cov(near.T))[1] > _LEAST_TABLE**2
        faults = []
        if abs(excess) > self._tolerance:
            side, height = "higher" if excess > 0 else "lower", arm.table_height + excess
            faults.append(f"{1000 * abs(excess):.0f} mm {side} (at table_height {height:.3f})")
        if tilt > self._most_angle * (1 if is_wide else 4):
            faults.append(f"tilted by {np.degrees(tilt):.1f} degrees")
        fault = f"the table is {' and '.join(faults)}, against the arm file" if faults else ""
        return _Finding(fault, "" if is_wide else "too little of it is in view")

    def _body(self, posture: Posture, camera: Floats) -> _Finding:
        arm = self._arm
        image = RangeImage.of(posture.points, Pinhole.covering([posture.points]))
        positions, offsets = posture.all_positions(arm)[None], np.zeros(len(arm.joints))
        stated = Estimate(arm, arm.robot.root, positions, camera, offsets)
        findings = []
        for mesh in self._meshes:
            findings.append(self._against(mesh, image, stated))
            if not findings[-1].fault:
                return findings[-1]
        return findings[0]

    def _against(self, mesh: ArmMesh, image: RangeImage, stated: Estimate) -> _Finding:
        prior = np.append(np.full(CAMERA, 0.02), np.full(len(stated.offsets), 1e-6))
        least, hidden = _LEAST_BODY * image.camera.focal**2, _Finding(unchecked="out of view")
        if np.sum(Overlay.of(mesh, image, stated.seen_links[0]).gaps > -_GATES[0]) < least:
            return hidden
        matcher = partial(on_mesh, mesh, [image])
        fitted = registered(stated, matcher, prior, _GATES)
        gaps = Overlay.of(mesh, image, fitted.seen_links[0]).gaps
        equations = Equations.of(matcher(fitted, _GATES[-1]))
        (matches,), through = equations.matches, np.sum(gaps > _SEEN_THROUGH)
        if through > max(_MOST_SEEN_THROUGH * np.sum(gaps > -_SEEN_THROUGH), least / 2):
            lost = _Finding("the arm's body is not where the camera should see it")
            return lost if self._tolerance < _GATES[0] else _Finding(unchecked="not found")
        if len(matches.points) * matches.area < _LEAST_BODY / 2:
            return hidden
        shift, angle, is_whole = _observed(stated, fitted, equations, prior)
        is_wide = np.linalg.norm(matches.points.std(axis=0)) > _WHOLE * self._arm.reach
        noise = np.sqrt(np.trace(equations.covariance(prior)[3:CAMERA, 3:CAMERA]))
        is_turned = is_wide and angle > max(self._most_angle, _SURE * noise)
        is_turned &= shift > 0.4 * self._tolerance
        if shift > self._tolerance or is_turned:
            off = f"{1000 * shift:.0f} mm and {np.degrees(angle):.1f} degrees"
            return _Finding(f"the arm's body is {off} from where the camera should see it")
        is_true = shift < self._tolerance / 2 and angle < self._most_angle / 2
        return _Finding(
            "", "" if is_whole else "hardly in view", bool(is_whole and is_wide and is_true)
        )


def _observed(
    stated: Estimate, fitted: Estimate, equations: Equations, prior: Floats
) -> tuple[float, float, bool]:
    """The body's shift, in m, and turn, in rad, as far as depth shows them; and if it shows all.

    A cylinder that slides along its axis looks the same, so such motions are taken out.
    """
    motion, (matches,) = np.linalg.inv(stated.camera) @ fitted.camera, equations.matches
    twist = np.append(motion[:3, 3], Rotation.from_matrix(motion[:3, :3]).as_rotvec())
    moves = np.array([np.hstack([np.eye(3), -cross_matrix(p)]) for p in matches.points[::5]])
    whole = np.einsum("nia,nib->ab", moves, moves) / len(moves) + 1e-9 * np.eye(CAMERA)
    slopes = matches.slopes[:, :CAMERA]
    shares, modes = linalg.eigh(slopes.T @ slopes / len(slopes), whole)
    to_modes, spread = np.linalg.inv(modes), equations.covariance(prior)[:CAMERA, :CAMERA]
    amounts = to_modes @ twist  # each in m, as a root mean square over the points
    noise = np.sqrt(np.diag(to_modes @ spread @ to_modes.T))
    is_observable = shares > _OBSERVABLE
    amounts *= is_observable & (np.abs(amounts) > _SURE * noise)
    angle = np.linalg.norm((modes @ amounts)[3:])
    return float(np.linalg.norm(amounts)), float(angle), bool(is_observable.all())
