"""Compiled simulation and linearisation of rigid bodies with friction.

A state is (2 * joints,), each position followed by its velocity. `work` is from `working_space`.
`efforts` go through each body's drive, so they are commands where that is no calibrated effort.
"""

import math
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.newton_euler import (
    MAP_CELLS,
    MAX_JOINTS,
    Bodies,
    invert_mass_matrix,
    kernel,
    newton_euler,
    subroutine,
)

# The rows of the working space.
_STILL, _TRIAL, _RATE, _SUM, EFFORT, _SLOPES = range(6)


def working_space() -> Floats:
    return np.zeros((_SLOPES + MAX_JOINTS, 2 * MAX_JOINTS + 1))


@subroutine
def map_cell(body: Any, position: float) -> tuple[int, int, float]:
    """The two cells of the joint's maps on either side of a position, and the second's share."""
    place = (position - body.map_start) / body.map_span
    if body.map_wraps:
        place = (place - np.floor(place)) * MAP_CELLS
    else:
        place = min(place, 1.0) * (MAP_CELLS - 1)
    if not place > 0:  # NaN too
        place = 0.0
    cell = int(place)
    return cell % MAP_CELLS, (cell + 1) % MAP_CELLS, place - cell


@subroutine
def resistance(body: Any, position: float, speed: float) -> float:
    """The effort that a joint loses to dry friction and to its map of loads."""
    low, high, share = map_cell(body, position)
    load = (1 - share) * body.load_map[low] + share * body.load_map[high]
    extra = (1 - share) * body.friction_map[low] + share * body.friction_map[high]
    slip = speed / math.sqrt(speed**2 + body.slip_speed**2)
    return load + max(body.friction + extra, 0.0) * slip


@subroutine
def _motor_effort(body: Any, command: float, position: float, speed: float) -> float:
    """The law that `Drive` states."""
    error = command - body.is_servo * position
    error -= min(max(error, -body.dead_band), body.dead_band)
    return min(max(body.gain * error - body.speed_gain * speed, -body.saturation), body.saturation)


@subroutine
def _differentiate(bodies: Bodies, commands: Floats, work: Floats) -> None:
    """Puts the rate of change of the trial state in its row."""
    joints, state = bodies[-1].joint, work[_TRIAL]
    newton_euler(bodies, state, work[_STILL])
    invert_mass_matrix(bodies)
    for i in range(joints):
        body, speed = bodies[i], state[2 * i + 1]
        body.effort += body.damping * speed + resistance(body, state[2 * i], speed)
        if body.actuator >= 0:
            body.effort -= _motor_effort(body, commands[body.actuator], state[2 * i], speed)
    for i in range(joints):
        acceleration = 0.0
        for j in range(joints):
            acceleration -= bodies[i].mobility[j] * bodies[j].effort
        work[_RATE, 2 * i], work[_RATE, 2 * i + 1] = state[2 * i + 1], acceleration


@subroutine
def advance(bodies: Bodies, state: Floats, efforts: Floats, dt: float, work: Floats) -> None:
    """Moves `state` on by one step of the classical Runge-Kutta method."""
    size = 2 * bodies[-1].joint
    for k in range(size):
        work[_TRIAL, k], work[_SUM, k] = state[k], 0.0
    for weight, reach in ((1.0, 0.5), (2.0, 0.5), (2.0, 1.0), (1.0, 0.0)):
        _differentiate(bodies, efforts, work)
        for k in range(size):
            work[_SUM, k] += weight * work[_RATE, k]
            work[_TRIAL, k] = state[k] + reach * dt * work[_RATE, k]
    for k in range(size):
        state[k] += dt / 6 * work[_SUM, k]


@kernel
def linearize(
    bodies: Bodies, states: Floats, efforts: Floats, dt: float, jacobians: Floats, work: Floats
) -> None:
    """Fills `jacobians` (steps, 2n, 3n): a step's end by its start, then by each joint's effort.

    Each is the exponential's series, of the rates' derivative halfway from one state to the next.
    """
    joints = bodies[-1].joint
    size, nudge = 2 * joints, 1e-6
    for step in range(len(jacobians)):
        for k in range(size):
            work[_TRIAL, k] = (states[step, k] + states[step + 1, k]) / 2
        for k in range(0, size, 2):
            work[_TRIAL, k] += dt / 8 * (states[step, k + 1] - states[step + 1, k + 1])
        for k in range(size + 1):  # each entry nudged, and then one past them, which is unused
            work[_TRIAL, k] += nudge
            _differentiate(bodies, efforts[step], work)
            work[_TRIAL, k] -= nudge
            for i in range(joints):
                work[_SLOPES + i, k] = work[_RATE, 2 * i + 1]
        for i in range(joints):
            for k in range(size):
                work[_SLOPES + i, k] = (work[_SLOPES + i, k] - work[_SLOPES + i, size]) / nudge
        for column in range(size + joints):
            _exponentiate(bodies, column, dt, jacobians[step], work)


@subroutine
def _exponentiate(bodies: Bodies, column: int, dt: float, jacobian: Floats, work: Floats) -> None:
    """Fills one column, by Horner's rule."""
    joints = bodies[-1].joint
    size = 2 * joints
    for k in range(size):
        jacobian[k, column] = k == column
    for step in (dt / 4, dt / 3, dt / 2, dt):
        for k in range(size):
            work[_SUM, k] = jacobian[k, column]
        for i in range(joints):
            acceleration = bodies[i].mobility[column - size] if column >= size else 0.0
            for k in range(size):
                acceleration += work[_SLOPES + i, k] * work[_SUM, k]
            jacobian[2 * i, column] = (2 * i == column) + step * work[_SUM, 2 * i + 1]
            jacobian[2 * i + 1, column] = (2 * i + 1 == column) + step * acceleration


@kernel
def follow(
    bodies: Bodies,
    state: Floats,
    start: float,
    end: float,
    times: Floats,
    efforts: Floats,
    step: float,
    work: Floats,
) -> None:
    """Moves `state` from `start` to `end`, in steps of at most `step`.

    Each row of `efforts` acts from its entry of `times` to the next, and the first before that too.
    The last step's mean efforts are left in the working space's row EFFORT.
    """
    steps, mean = max(math.ceil((end - start) / step - 0.25), 1), work[EFFORT]
    dt = (end - start) / steps
    row, beyond = 0, len(times)
    while beyond - row > 1:
        middle = (row + beyond) // 2
        row, beyond = (middle, beyond) if times[middle] <= start else (row, middle)
    for number in range(steps if dt > 0 else 0):
        now, stop = start + number * dt, start + (number + 1) * dt
        for a in range(efforts.shape[1]):
            mean[a] = efforts[row, a]
        while row + 1 < len(times) and times[row + 1] < stop:
            row += 1
            share = (stop - max(times[row], now)) / dt
            for a in range(efforts.shape[1]):
                mean[a] += share * (efforts[row, a] - efforts[row - 1, a])
        advance(bodies, state, mean, dt, work)


@kernel
def compensate(
    bodies: Bodies, state: Floats, planned: Floats, share: float, efforts: Floats
) -> None:
    """Adds to `efforts` a share of the resistance that their joints meet beyond the planned."""
    for i in range(bodies[-1].joint):
        body = bodies[i]
        if body.actuator >= 0:
            met = resistance(body, state[2 * i], state[2 * i + 1])
            expected = resistance(body, planned[2 * i], planned[2 * i + 1])
            efforts[body.actuator] += share * (met - expected)


@kernel
def inverse_dynamics(
    bodies: Bodies, states: Floats, accelerations: Floats, efforts: Floats
) -> None:
    """Fills `efforts` (rows, joints) with what the links alone need."""
    for row in range(len(states)):
        newton_euler(bodies, states[row], accelerations[row])
        for i in range(bodies[-1].joint):
            efforts[row, i] = bodies[i].effort


@kernel
def mobilities(bodies: Bodies, states: Floats, inverses: Floats, work: Floats) -> None:
    """Fills `inverses` (rows, joints, joints) with the inverse of each mass matrix."""
    for row in range(len(states)):
        newton_euler(bodies, states[row], work[_STILL])
        invert_mass_matrix(bodies)
        for i in range(bodies[-1].joint):
            for j in range(bodies[-1].joint):
                inverses[row, i, j] = bodies[i].mobility[j]


@kernel
def map_cells(bodies: Bodies, joint: int, positions: Floats, shares: Floats) -> None:
    """Adds to `shares` (rows, MAP_CELLS) how much each cell counts at each position."""
    for row in range(len(positions)):
        low, high, share = map_cell(bodies[joint], positions[row])
        shares[row, low] += 1 - share
        shares[row, high] += share
