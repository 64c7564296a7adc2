"""Compiled steps of an extended Kalman filter on positions, for the fit and for the controller.

`noise` is (2, joints): each reading's deviation, then the density of unmodelled efforts, per √Hz.
"""

import math

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.integration import EFFORT, follow, linearize
from mrf_policy_ros.control.model.newton_euler import Bodies, kernel, subroutine
from mrf_policy_ros.control.model.rigid_body import STEP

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
    state: Floats, covariance: Floats, positions: Floats, dt: float, noise: Floats, update: Floats
) -> float:
    """Takes in each joint's reading in turn, and returns their negative log-likelihood.

    Fills `update` (joints, 2 * joints + 2) with each one's gain, innovation and its deviation.
    """
    size, cost = len(state), 0.0
    for joint in range(size // 2):
        at, gain = 2 * joint, update[joint]
        innovation = positions[joint] - state[at]
        expected = covariance[at, at] + noise[0, joint] ** 2
        variance = max(expected, (innovation / OUTLIER) ** 2)
        # What the variance must grow by is taken for a jump in this joint's speed.
        covariance[at, at] += variance - expected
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
    stamps: Floats,
    positions: Floats,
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

    `predictions`, `jacobians` and `updates` get a row for each step, and `states` for each stamp.
    """
    cost = 0.0
    for row in range(len(stamps) - 1):
        state, start, end = states[row + 1], stamps[row], stamps[row + 1]
        for k in range(len(state)):
            state[k] = states[row, k]
        follow(bodies, state, start, end, times, efforts, STEP, work)
        linearize(bodies, states[row:], work[EFFORT:], end - start, jacobians[row : row + 1], work)
        _spread(covariance, jacobians[row], end - start, noise, predictions[row])
        for k in range(len(state)):
            predictions[row, k] = state[k]
        cost += _correct(state, covariance, positions[row + 1], end - start, noise, updates[row])
    return cost


@kernel
def differentiate_filter(
    jacobians: Floats, updates: Floats, regressor: Floats, slopes: Floats, space: Floats
) -> None:
    """Fills `slopes` (steps, joints, unknowns) with the derivatives of the scaled innovations.

    `regressor`, of that shape too, is the effort that a unit of each unknown takes from each joint.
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
        for joint in range(joints):
            slope, deviation = slopes[row, joint], updates[row, joint, size + 1]
            for p in range(unknowns):
                slope[p] = -new[2 * joint, p] / deviation
            for i in range(size):
                weight = updates[row, joint, i] * deviation
                for p in range(unknowns):
                    new[i, p] += weight * slope[p]
