"""How badly a model explains some motion, in measures that mean the same on any rig."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.model.identification import Identification
from mrf_policy_ros.control.model.likelihood import FilterPass
from mrf_policy_ros.control.model.regression import inertial_efforts
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel, sample_poses
from mrf_policy_ros.control.model.segments import Segment, velocity_noise
from mrf_policy_ros.control.task import Task

# In s. The longer suits a slow rig; over it, a balanced one falls whatever the model.
_HORIZONS = np.array([0.1, 0.3])
_WINDOWS = 25  # in a segment
# Errors that say nothing of the model: deviations of a reading, and shares of the travel, within
# which a joint sticks and slips.
_NOISE, _STICTION = 8.0, np.array([[0.001], [0.004]])
_WORST = 3.0  # times the baseline, so that one knock does not decide
_LEAST_PULL = 2.0  # rad/s² by gravity, below which a hinge is as good as balanced


def relative_errors(fitted: Identification, segments: Sequence[Segment]) -> Floats:
    """(joints,) the model's prediction error, over that of assuming a constant speed or none.

    A sound fit gives 0.01 in simulation, and 0.1 on real rigs with backlash.
    """
    model, errors, baselines = fitted.model, [], []
    noise = fitted.noise
    if segments[0].has_velocities:
        noise = np.vstack([noise, velocity_noise(model.task, segments)[1]])
    for segment in segments:
        stamps, positions = segment.stamps, segment.positions
        states = FilterPass(model, noise, segment).states
        speeds = np.gradient(positions, stamps, axis=0)
        is_read = np.isfinite(segment.readings[5:, 0])
        starts = np.flatnonzero(is_read & (stamps[5:] + _HORIZONS[-1] <= stamps[-1])) + 5
        for row in starts[:: max(len(starts) // _WINDOWS, 1)]:
            ends = np.searchsorted(stamps, stamps[row] + _HORIZONS - 1e-6)
            ahead = model.simulate(
                states[row], stamps[[row, *ends]], segment.sent, segment.commands
            )
            moved = positions[ends] - positions[row]
            errors.append(ahead[1:, ::2] - positions[ends])
            baselines.append([moved, moved - np.outer(stamps[ends] - stamps[row], speeds[row])])
    if not errors:
        return np.zeros(len(model.task.joints))
    floor = _NOISE * fitted.noise[0] + _STICTION * model.task.travel
    baseline = np.abs(baselines).mean(axis=0).min(axis=0) + floor
    return np.fmin(np.abs(errors) / baseline, _WORST).mean(axis=0).min(axis=0)


def frozen_joints(urdf: RigidBodyModel, segments: Sequence[Segment]) -> list[int]:
    """Those that never move, although they are pushed harder than any friction would hold."""
    task = urdf.task
    moved = np.max([np.ptp(segment.positions, axis=0) for segment in segments], axis=0)
    if not (still := moved < 0.002 * task.travel).any():  # a few steps of a coarse encoder
        return []
    loads = np.concatenate([inertial_efforts(urdf, segment) for segment in segments])
    weights = np.abs(urdf.gravity(sample_poses(task))).max(axis=0)
    friction = 0.1 * weights + 0.02 * urdf.typical_efforts + 3 * urdf.friction
    friction[task.driven] += 0.1 * urdf.effort_limits(task)
    pushed = np.ptp(np.percentile(loads, [3, 97], axis=0), axis=0) > 2 * friction
    commands = np.concatenate([segment.commands for segment in segments])
    pushed[task.driven] |= np.ptp(commands, axis=0) > np.where(
        task.servos, 0.05 * task.travel[task.driven], 0.4 * task.command_bounds[:, 1]
    )
    return [*map(int, np.flatnonzero(still & pushed))]


def halted_joints(task: Task, episode: Episode, speed: float) -> list[int]:
    """Those whose reading stops for good, clear of the limits, while another joint goes on.

    It must have had `speed`, in travels a second, just before.
    """
    times, positions, halted = episode.times, episode.states[:, ::2], []
    room = np.minimum(positions[-1] - task.limits[:, 0], task.limits[:, 1] - positions[-1])
    shares = positions / task.travel
    for joint in np.flatnonzero(room > 0.05 * task.travel).tolist():
        last = int(np.flatnonzero(np.diff(shares[:, joint], prepend=np.inf))[-1])
        before, steps = max(last - 4, 0), np.abs(np.diff(shares[:, joint]))
        # The last few steps of a coarse encoder are no speed.
        moved = max(
            abs(shares[last, joint] - shares[before, joint]) - 3 * steps[steps > 0].min(initial=1),
            0,
        )
        is_lasting = times[-1] - times[last] > 0.5 and np.ptp(shares[last:], axis=0).max() > 0.02
        if is_lasting and moved >= speed * (times[last] - times[before]) and (last or not speed):
            halted.append(joint)
    return halted


def rest_offsets(model: RigidBodyModel, urdf: RigidBodyModel) -> Floats:
    """(joints,) in rad, how far from the URDF's each hinge would hang, with the rest at the start.

    Where the URDF does not tell, a passive hinge should hang at the start itself.
    """
    task = model.task
    ours, theirs = _gravity_phasors(model), _gravity_phasors(urdf)
    theirs = np.where(theirs != 0, theirs, task.passive)
    return np.angle(ours * theirs.conj()) * (ours * theirs != 0) * ~task.sliders


def hanging_joints(model: RigidBodyModel) -> Bools:
    """(joints,) the hinges that gravity turns."""
    return (_gravity_phasors(model) != 0) & ~model.task.sliders


def _gravity_phasors(model: RigidBodyModel) -> NDArray[np.complex128]:
    """Gravity's effort on a hinge is a sine of its angle. Its phase is 0 if it hangs at start."""
    start = model.task.start
    turned = np.diag(model.gravity(start + np.pi / 2 * np.eye(len(start))))
    phasors = turned + 1j * model.gravity(start[None])[0]
    return phasors * (np.abs(phasors) > _LEAST_PULL * model.least_inertia)
