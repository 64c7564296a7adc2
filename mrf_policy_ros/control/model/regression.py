"""The fit's first stage: ridge regression of inverse dynamics, which needs no starting point.

Derivatives come from blurred positions, and both sides of the equation are then blurred alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.drive_regression import regress_drives
from mrf_policy_ros.control.model.integration import inverse_dynamics
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.control.model.sampled import BLUR, DELAYS, EDGE, SampledMotion, blurred
from mrf_policy_ros.control.model.segments import Segment
from mrf_policy_ros.control.model.unknowns import Unknowns
from mrf_policy_ros.control.task import states_at

_PASSIVE_DISTRUST = 5.0
_POOR = 0.1  # of what accelerates a joint, left unexplained
_FAR = 10.0  # times the efforts that the URDF calls for


@dataclass(frozen=True, eq=False)
class RidgeSolution:
    unknowns: Unknowns
    vector: Floats
    errors: Floats  # (joints,) the typical effort that is left unexplained
    unexplained: Floats  # (joints,) the same, as a share of what accelerates the joint


def regress(urdf: RigidBodyModel, segments: Sequence[Segment]) -> RidgeSolution:
    """If the URDF is wrong throughout, as when it has no masses, its prior is scaled to suit."""
    motions = [SampledMotion.of(segment) for segment in segments]
    urdf, delay = regress_drives(urdf, motions)
    sent = np.concatenate(
        [urdf.motor_efforts(each.commands[:, delay], each.states)[0] for each in motions]
    )
    peaks, driven = np.abs(sent).max(axis=0), urdf.task.driven
    first = _regress(Unknowns.around(urdf, peaks), motions)
    sprung = [] if segments[0].has_velocities else _unstated_springs(first, peaks, motions)
    around = partial(Unknowns.around, urdf, peaks, sprung=sprung)
    if sprung:
        first = _regress(around(), motions)
    if all(actuator.unknowns for actuator in urdf.task.actuators.values()):
        return first  # whose gains have taken up the scale
    ratios = first.unknowns.model(first.vector).least_inertia / urdf.least_inertia
    scale = np.exp(np.log(ratios[driven]).mean())
    if scale < 1 / 3 or scale > 3:
        first = _regress(around(scale), motions)
    # Masses in grams, or efforts in mA, are too far off for the first regression to find.
    needed = np.concatenate([inertial_efforts(urdf, each) for each in segments])[:, driven]
    pushes = ~urdf.task.following[driven]
    rough = np.sqrt((sent[:, pushes] ** 2).mean() / ((needed[:, pushes] ** 2).mean() + 1e-30))
    if 0 < rough < 1 / _FAR or _FAR < rough < _FAR**8:
        second = _regress(around(rough), motions)
        return min(first, second, key=lambda each: np.log(each.unexplained).sum())
    return first


def _unstated_springs(
    plain: RidgeSolution, peaks: Floats, motions: Sequence[SampledMotion]
) -> list[int]:
    """The joints for which a spring halves what is left unexplained. A map takes a weaker one."""
    urdf = plain.unknowns.guess
    suspects = (plain.unexplained > _POOR) & (urdf.springs[:, 0] == 0) & ~urdf.task.following
    if not suspects.any():
        return []
    trial = _regress(
        Unknowns.around(urdf, peaks, sprung=np.flatnonzero(suspects).tolist()), motions
    )
    restores = trial.unknowns.model(trial.vector).springs[:, 0] > 0
    return np.flatnonzero(
        suspects & restores & (trial.unexplained < plain.unexplained / 2)
    ).tolist()


def inertial_efforts(model: RigidBodyModel, segment: Segment) -> Floats:
    """(rows, joints) roughly what the links alone ask of each joint along the segment."""
    speeds = np.gradient(gaussian_filter1d(segment.positions, 3, axis=0), segment.stamps, axis=0)
    accelerations = np.gradient(speeds, segment.stamps, axis=0)
    efforts = np.empty_like(speeds)
    inverse_dynamics(model.bodies, states_at(segment.positions, speeds), accelerations, efforts)
    edge = min(2 * EDGE, len(efforts) // 3)
    return efforts[edge:-edge]


def _regress(unknowns: Unknowns, motions: Sequence[SampledMotion]) -> RidgeSolution:
    equations = [_equations(unknowns, motion) for motion in motions]
    regressor, targets = map(np.concatenate, zip(*equations, strict=True))
    size, origin = len(unknowns), np.zeros(len(unknowns))
    # Each joint's rows are scaled by their own error, or a passive joint would be ignored.
    errors, weights = 0.05 * unknowns.guess.typical_efforts, np.ones(targets.shape[:2])
    # A passive joint's equation has no effort in it, so it would sooner have no inertia at all.
    distrust = np.full(len(errors), _PASSIVE_DISTRUST)
    distrust[unknowns.guess.task.driven] = 1.0
    for _ in range(4):
        # Blurring makes neighbouring rows say the same.
        scales = weights / errors / distrust / np.sqrt(4 * BLUR)
        design = (regressor * scales[..., None]).reshape(-1, size)
        wanted = (targets * scales[..., None]).reshape(len(design), -1)
        hessian, pulls = design.T @ design + np.eye(size), design.T @ wanted
        costs = (wanted**2).sum(axis=0) - (pulls * np.linalg.solve(hessian, pulls)).sum(axis=0)
        best = int(costs.argmin())
        vector = unknowns.minimum(hessian, -pulls[:, best], origin)
        residuals = regressor @ vector - targets[..., best]
        errors = np.sqrt(np.mean((weights * residuals) ** 2, axis=0))
        errors = np.maximum(errors, 1e-3 * unknowns.guess.typical_efforts)
        weights = 1 / np.hypot(1, residuals / errors / 3)  # for knocks
        while not (unknowns.model(vector).least_inertia > 0).all():
            vector = 0.9 * vector
        shrinkage = unknowns.guess.least_inertia / unknowns.model(vector).least_inertia
        errors *= np.where(distrust > 1, np.clip(shrinkage, 1, 10), 1)
    vector[unknowns.delay_index] = DELAYS[best] / unknowns.spreads[-1]
    joints = np.arange(len(errors))
    accelerations = (
        regressor[:, joints, len(unknowns.directions) + joints] / unknowns.spreads[joints]
    )
    inertial = unknowns.model(vector).least_inertia * (accelerations.std(axis=0) + 1e-6)
    return RidgeSolution(unknowns, vector, errors, residuals.std(axis=0) / inertial + 1e-3)


def _equations(unknowns: Unknowns, motion: SampledMotion) -> tuple[Floats, Floats]:
    """The regressor (rows, joints, unknowns), and what it must explain (rows, joints, delays)."""
    guess, states, accelerations = unknowns.guess, motion.states, motion.accelerations
    efforts = (
        motion.link_efforts(guess) + guess.rotor * accelerations + guess.resistance(states[:, 1::2])
    )
    targets = np.repeat(-efforts[..., None], len(DELAYS), axis=2)
    acting, _ = guess.motor_efforts(motion.commands, states[:, None])
    targets[:, guess.task.driven] += acting.transpose(0, 2, 1)
    return blurred(unknowns.regressor(guess, states, accelerations)), blurred(targets)
