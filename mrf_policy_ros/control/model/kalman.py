"""Compiled steps of an extended Kalman filter, for the fit and for the controller.

A row of readings has each joint's position, and may go on with each velocity. NaN is no reading.
`noise` has a column for each joint. Its rows are a position's deviation, the density of unmodelled
efforts per √Hz and, if velocities are read, their deviation.
"""

import math

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.integration import EFFORT, follow, linearize
from mrf_policy_ros.control.model.newton_euler import Bodies, kernel, subroutine
from mrf_policy_ros.control.model.rigid_body import STEP

# s. One linearisation spans no more than the first; slower readings get empty rows in between.
LONGEST_STEP, FILLED_STEP = 0.035, 2 * STEP
OUTLIER = 4.0  # deviations, beyond which an innovation is put down to a knock


@subroutine
def _spread(covariance: Floats, jacobian: Floats, dt: float, noise: Floats, row: Floats) -> None:
    """Carries the covariance through one step. `row` is working space."""
    size = len(covariance)
    for _ in range(2):  # multiplying by the Jacobian's transpose, then transposing
        for i in range(size):
            for j in range(size):
                row[j] = 0.0
                for k in range(size):
                    row[j] += covariance[i, k] * jacobian[j, k]
            for j in range(size):
                covariance[i, j] = row[j]
        for i in range(size):
            for j in range(i):
                covariance[i, j], covariance[j, i] = covariance[j, i], covariance[i, j]
    for joint in range(size // 2):
        variance = noise[1, joint] ** 2 / dt
        for i in range(size):
            for j in range(size):
                covariance[i, j] += variance * jacobian[i, size + joint] * jacobian[j, size + joint]


@subroutine
def _correct(
    state: Floats, covariance: Floats, readings: Floats, dt: float, noise: Floats, update: Floats
) -> float:
    """Takes in each reading in turn, and returns their negative log-likelihood.

    Fills `update` (readings, 2 * joints + 2) with each one's gain, innovation and its deviation,
    which is 0 for a missing one.
    """
    size, cost = len(state), 0.0
    for channel in range(len(readings)):
        is_velocity, joint = divmod(channel, size // 2)
        at, gain = 2 * joint + is_velocity, update[channel]
        if math.isnan(readings[channel]):
            gain[size + 1] = 0.0
            continue
        innovation = readings[channel] - state[at]
        expected = covariance[at, at] + noise[2 * is_velocity, joint] ** 2
        variance = max(expected, (innovation / OUTLIER) ** 2)
        # What the variance must grow by is taken for a jump in this joint's speed.
        covariance[at, at] += variance - expected
        if not is_velocity:
            covariance[at, at + 1] += (variance - expected) / dt
            covariance[at + 1, at] += (variance - expected) / dt
            covariance[at + 1, at + 1] += (variance - expected) / dt**2
        for i in range(size):
            gain[i] = covariance[i, at] / variance
            state[i] += gain[i] * innovation
        for i in range(size):
            for j in range(i + 1):
                reduced = covariance[i, j] - gain[i] * gain[j] * variance
                covariance[i, j] = covariance[j, i] = reduced
        gain[size], gain[size + 1] = innovation, math.sqrt(variance)
        tail = OUTLIER**2 * math.log(variance / expected)
        cost += (innovation**2 / variance + math.log(expected) + tail) / 2
    return cost


@kernel
def run_filter(
    bodies: Bodies,
    step: float,
    rounded: Bodies,
    stamps: Floats,
    readings: Floats,
    times: Floats,
    efforts: Floats,
    noise: Floats,
    covariance: Floats,
    states: Floats,
    predictions: Floats,
    jacobians: Floats,
    updates: Floats,
    work: Floats,
) -> float:
    """Filters a stretch of readings from `states[0]`, and returns its negative log-likelihood.

    It simulates `bodies` in steps of `step`. It linearises `rounded`, whose friction may be softer.
    `predictions`, `jacobians` and `updates` get a row for each step, and `states` for each stamp.
    """
    cost = 0.0
    for row in range(len(stamps) - 1):
        state, start, end = states[row + 1], stamps[row], stamps[row + 1]
        for k in range(len(state)):
            state[k] = states[row, k]
        follow(bodies, state, start, end, times, efforts, step, work)
        linearize(rounded, states[row:], work[EFFORT:], end - start, jacobians[row : row + 1], work)
        _spread(covariance, jacobians[row], end - start, noise, predictions[row])
        for k in range(len(state)):
            predictions[row, k] = state[k]
        cost += _correct(state, covariance, readings[row + 1], end - start, noise, updates[row])
    return cost


@kernel
def differentiate_filter(
    jacobians: Floats, updates: Floats, regressor: Floats, slopes: Floats, space: Floats
) -> None:
    """Fills `slopes` (steps, readings, unknowns) with the derivatives of the scaled innovations.

    `regressor` (steps, joints, unknowns) is the effort that a unit of each takes from each joint.
    The gains count as fixed. `space` is (2, 2 * joints, unknowns), of zeros.
    """
    joints, unknowns = regressor.shape[1:]
    size = 2 * joints
    for row in range(len(jacobians)):
        old, new = space[row % 2], space[1 - row % 2]
        for i in range(size):
            for p in range(unknowns):
                new[i, p] = 0.0
            for k in range(size + joints):
                source = old[k] if k < size else regressor[row, k - size]
                weight = jacobians[row, i, k] if k < size else -jacobians[row, i, k]
                for p in range(unknowns):
                    new[i, p] += weight * source[p]
        for channel in range(slopes.shape[1]):
            slope, deviation = slopes[row, channel], updates[row, channel, size + 1]
            if deviation == 0:
                continue
            is_velocity, joint = divmod(channel, joints)
            for p in range(unknowns):
                slope[p] = -new[2 * joint + is_velocity, p] / deviation
            for i in range(size):
                weight = updates[row, channel, i] * deviation
                for p in range(unknowns):
                    new[i, p] += weight * slope[p]
