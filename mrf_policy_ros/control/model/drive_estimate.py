"""A first estimate of each motor's strength and of the delay, within moments of its first motion.

For each motor and each delay, it regresses the effort that the URDF's links needed on the command,
dry friction, damping and a constant load. Second differences stand in for accelerations.
"""

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.integration import inverse_dynamics
from mrf_policy_ros.control.model.local import DriveEstimate
from mrf_policy_ros.control.model.rigid_body import MAX_DELAY, STEP, RigidBodyModel
from mrf_policy_ros.control.task import states_at

_DELAYS = np.linspace(0, MAX_DELAY + 0.02, 18)  # s
_USUAL_DELAY = 0.04  # s, the mean of the prior
_MEMORY = 2.5  # s
_SLIDING = 0.001  # of a joint's travel in one span: less may be stiction, or noise
_LEAST_SPANS = 3.0  # of sliding, before a motor is judged


def estimate_drives(
    model: RigidBodyModel, times: Floats, positions: Floats, commands: Floats, span: float
) -> DriveEstimate:
    """From the last rows of a record. `span`, in s, is short beside the commands' changes.

    A strength errs on the high side, since feedback that is too soft is at least stable.
    """
    task, dt = model.task, max(model.task.control_period, STEP)
    lag = max(round(span / dt), 1)
    grid = np.arange(max(times[0], times[-1] - _MEMORY), times[-1] + 1e-9, dt)
    strengths, variances = np.full((2, len(task.driven), len(_DELAYS)), np.nan)
    log_odds = -_DELAYS / _USUAL_DELAY
    if len(grid) > 4 * lag:
        positions = np.column_stack([np.interp(grid, times, each) for each in positions.T])
        before, after = np.diff(
            [positions[: -2 * lag], positions[lag:-lag], positions[2 * lag :]], axis=0
        )
        speeds, accelerations = (
            (before + after) / (2 * lag * dt),
            (after - before) / (lag * dt) ** 2,
        )
        needed = np.empty_like(speeds)
        inverse_dynamics(
            model.bodies, states_at(positions[lag:-lag], speeds), accelerations, needed
        )
        needed += model.rotor * accelerations
        for actuator, joint in enumerate(task.driven):
            moved = np.abs(before[:, joint]) + np.abs(after[:, joint])
            rows = moved > 2 * _SLIDING * task.travel[joint]
            if rows.sum() >= max(_LEAST_SPANS * lag, 6):
                sent = _mean_commands(times, commands[:, actuator], grid[lag:-lag][rows], lag * dt)
                slip = (before + after)[rows, joint] / moved[rows]
                others = np.column_stack([slip, speeds[rows, joint], np.ones(len(slip))])
                strengths[actuator], variances[actuator], evidence = _regress(
                    sent, others, needed[rows, joint], rows.sum() / lag
                )
                log_odds = log_odds + evidence
    odds = np.exp(log_odds - log_odds.max())
    odds /= odds.sum()
    mean = strengths @ odds
    spread = np.sqrt((variances + (strengths - mean[:, None]) ** 2) @ odds)
    with np.errstate(invalid="ignore"):
        return DriveEstimate(np.where(mean > 2 * spread, mean + spread, np.nan), odds @ _DELAYS)


def _mean_commands(times: Floats, commands: Floats, centres: Floats, span: float) -> Floats:
    """(centres, delays), under the triangular window by which a second difference averages."""
    fine = np.arange(centres[0] - span - _DELAYS[-1], centres[-1] + span + STEP, STEP / 2)
    held = np.append(commands, 0.0)[times.searchsorted(fine + STEP / 4, "right") - 1]
    speeds = np.cumsum(held)
    path = np.append(0.0, np.cumsum(speeds - held / 2)[:-1]) * (STEP / 2) ** 2
    early, middle, late = (
        np.interp(centres[:, None] - _DELAYS + shift, fine, path) for shift in (-span, 0, span)
    )
    return (early - 2 * middle + late) / span**2


def _regress(
    sent: Floats, others: Floats, needed: Floats, independent: float
) -> tuple[Floats, Floats, Floats]:
    """For each delay: the command's coefficient, its variance, and the log-likelihood."""
    both = np.column_stack([sent, needed])
    both -= others @ np.linalg.lstsq(others, both, rcond=1e-6)[0]
    sent, needed = both[:, :-1], both[:, -1]
    energy = (sent**2).sum(axis=0) + 1e-300
    slope = np.maximum(needed @ sent / energy, 0.0)
    left = needed @ needed - slope**2 * energy + 1e-300
    return slope, left / energy / independent, -independent / 2 * np.log(left)
