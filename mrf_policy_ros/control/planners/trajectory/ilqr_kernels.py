"""The compiled passes of the iterative linear quadratic regulator (Li and Todorov, 2004).

A path is `states` (steps + 1, 2n) and `efforts` (steps + 1, m), whose row 0 came before the first
state. A step's variables are its state, the previous efforts, and its own: 2n + 2m in all.
`costs` has a record for each state, or one for all.
"""

import math
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.integration import advance, compensate
from mrf_policy_ros.control.model.newton_euler import MAX_JOINTS, Bodies, kernel, subroutine

TERMS = ("time", "effort", "work", "speed", "smoothness", "position", "limits")
_TIME, _EFFORT, _WORK, _SPEED, _SMOOTHNESS, _POSITION, _LIMITS = range(len(TERMS))

_STATE, _ACTION = (float, (2 * MAX_JOINTS,)), (float, (MAX_JOINTS,))
COST = np.dtype(
    [
        ("dt", float),
        ("substeps", np.int64),
        ("compensation", float),  # the share of unplanned friction that feedback cancels
        ("driven", np.int64, (MAX_JOINTS,)),
        ("max_effort", *_ACTION),
        ("target", *_STATE),
        ("target_effort", *_ACTION),
        ("wraps", *_STATE),
        ("lower", *_STATE),  # beyond which the penalty on limits begins
        ("upper", *_STATE),
        # Weights, for a second:
        ("time", float),  # away from the target, where `nearness` says how far that is
        ("nearness", *_STATE),
        ("state", *_STATE),
        ("below", *_STATE),
        ("above", *_STATE),
        ("effort", *_ACTION),
        ("work", *_ACTION),
        ("idle_power", *_ACTION),  # rounds the corner of the absolute power
        ("smoothness", *_ACTION),
        ("follows", np.int64),  # whether `stiffness` counts
        ("stiffness", float, (MAX_JOINTS, MAX_JOINTS)),  # on the positions together
        ("final", float, (2 * MAX_JOINTS, 2 * MAX_JOINTS)),  # of the last state, once
    ],
    align=True,
)


@subroutine
def _error(cost: Any, state: Floats, k: int) -> float:
    error = state[k] - cost.target[k]
    return error - cost.wraps[k] * 2 * math.pi * np.floor(error / (2 * math.pi) + 0.5)


@subroutine
def _state_cost(cost: Any, state: Floats, slopes: Floats, terms: Floats) -> None:
    """Adds to each term, and sets the state's gradient and curvature in the rows of `slopes`."""
    distance = 0.0
    for k in range(len(state)):
        distance += cost.nearness[k] * _error(cost, state, k) ** 2
    terms[_TIME] += cost.time * distance / (1 + distance)
    for k in range(len(state)):
        error = _error(cost, state, k)
        weight = cost.state[k] + cost.time * cost.nearness[k] / (1 + distance) ** 2
        excess = max(state[k] - cost.upper[k], 0.0) + min(state[k] - cost.lower[k], 0.0)
        barrier = cost.above[k] * (excess > 0) + cost.below[k] * (excess < 0)
        terms[_SPEED if k % 2 else _POSITION] += cost.state[k] * error**2
        terms[_LIMITS] += barrier * excess**2
        slopes[0, k], slopes[1, k] = weight * error + barrier * excess, weight + barrier
    for i in range(cost.follows * len(state) // 2):
        for j in range(len(state) // 2):
            pull = cost.stiffness[i, j] * _error(cost, state, 2 * j)
            slopes[0, 2 * i] += pull
            terms[_POSITION] += pull * _error(cost, state, 2 * i)


@subroutine
def _effort_cost(
    cost: Any, state: Floats, previous: Floats, efforts: Floats, slopes: Floats, terms: Floats
) -> None:
    """Likewise for the efforts. Every derivative is halved, here and in the backward pass."""
    for a in range(len(efforts)):
        before, own, moved = len(state) + a, len(state) + len(efforts) + a, 2 * cost.driven[a] + 1
        extra, change = efforts[a] - cost.target_effort[a], efforts[a] - previous[a]
        effort, speed, smoothness = efforts[a], state[moved], cost.smoothness[a] / cost.dt**2
        power = math.sqrt((effort * speed) ** 2 + cost.idle_power[a] ** 2)
        terms[_EFFORT] += cost.effort[a] * extra**2
        terms[_SMOOTHNESS] += smoothness * change**2
        terms[_WORK] += cost.work[a] * (power - cost.idle_power[a])
        work = cost.work[a] / power
        slopes[0, before], slopes[1, before] = -smoothness * change, smoothness
        slopes[0, own] = cost.effort[a] * extra + smoothness * change + work * effort * speed**2 / 2
        slopes[1, own] = cost.effort[a] + smoothness + work * speed**2 / 2
        slopes[0, moved] += work * effort**2 * speed / 2
        slopes[1, moved] += work * effort**2 / 2


@kernel
def forward(
    bodies: Bodies,
    costs: Any,
    planned_states: Floats,
    planned_efforts: Floats,
    gains: Floats,
    stride: float,
    states: Floats,
    efforts: Floats,
    slopes: Floats,
    terms: Floats,
    work: Floats,
) -> float:
    """Follows a plan from row 0 of `states` and `efforts`, fills the rest, and returns its cost.

    `gains` (steps, m, variables + 1) end in a change of effort, of which `stride` is taken.
    `slopes` is (steps + 1, 2, variables), and `terms` (steps, TERMS) is for a second of each step.
    """
    size, actuators, total = states.shape[1], efforts.shape[1], 0.0
    for step in range(len(gains)):
        cost = costs[min(step, len(costs) - 1)]
        state, action = states[step + 1], efforts[step + 1]
        for k in range(size):
            state[k] = states[step, k]
        for a in range(actuators):
            effort = planned_efforts[step + 1, a] + stride * gains[step, a, size + 2 * actuators]
            for k in range(size):
                effort += gains[step, a, k] * (state[k] - planned_states[step, k])
            for k in range(actuators + a):
                row, column = step + k // actuators, k % actuators
                change = efforts[row, column] - planned_efforts[row, column]
                effort += gains[step, a, size + k] * change
            action[a] = effort
        if cost.compensation:
            compensate(bodies, state, planned_states[step], cost.compensation, action)
        for a in range(actuators):
            action[a] = min(max(action[a], -cost.max_effort[a]), cost.max_effort[a])
        for k in range(terms.shape[1]):
            terms[step, k] = 0.0
        _state_cost(cost, state, slopes[step], terms[step])
        _effort_cost(cost, state, efforts[step], action, slopes[step], terms[step])
        for k in range(terms.shape[1]):
            total += cost.dt * terms[step, k]
        for _ in range(cost.substeps):
            advance(bodies, state, action, cost.dt / cost.substeps, work)
    cost, last = costs[len(costs) - 1], len(gains)
    for i in range(size):
        slopes[last, 0, i] = 0.0
        for k in range(size):
            slopes[last, 0, i] += cost.final[i, k] * _error(cost, states[last], k)
        total += slopes[last, 0, i] * _error(cost, states[last], i)
    return total


@subroutine
def _expand(
    cost: Any, jacobian: Floats, slopes: Floats, value: Floats, q: Floats, product: Floats
) -> None:
    """Sets `q` to the step's cost plus the next `value`. The last column of each is a gradient."""
    size, carried, variables = len(jacobian), len(value), len(q)
    actuators = carried - size
    for i in range(carried):
        for j in range(variables):
            product[i, j] = 0.0
        for j in range(size + actuators):
            column = j if j < size else size + cost.driven[j - size]
            entry = 0.0 if j < size else value[i, j]
            for k in range(size):
                entry += value[i, k] * jacobian[k, column]
            product[i, j if j < size else j + actuators] = entry
        product[i, variables] = value[i, carried]
    for i in range(variables):
        for j in range(variables + 1):
            q[i, j] = product[i - actuators, j] if i >= carried else 0.0
        if i < size or i >= carried:
            column = i if i < size else size + cost.driven[i - carried]
            for k in range(size):
                for j in range(variables + 1):
                    q[i, j] += jacobian[k, column] * product[k, j]
        q[i, i] += cost.dt * slopes[1, i]
        q[i, variables] += cost.dt * slopes[0, i]
    for i in range(cost.follows * size // 2):
        for j in range(size // 2):
            q[2 * i, 2 * j] += cost.dt * cost.stiffness[i, j]
    for a in range(actuators):
        q[size + a, carried + a] -= cost.smoothness[a] / cost.dt
        q[carried + a, size + a] -= cost.smoothness[a] / cost.dt


@kernel
def backward(
    costs: Any,
    efforts: Floats,
    jacobians: Floats,
    slopes: Floats,
    damping: float,
    gains: Floats,
    values: Floats,
    space: Floats,
) -> None:
    """Fills `gains`, and `values` (steps + 1, 2n + m, 2n + m + 1): the cost to go, as a quadratic.

    Actuators are eliminated one at a time, so that one at its limit simply has no feedback.
    `space` is (2, variables, variables + 1).
    """
    cost, size, carried, q = costs[len(costs) - 1], jacobians.shape[1], values.shape[1], space[0]
    variables, last = len(q), len(gains)
    for i in range(size):
        for j in range(size):
            values[last, i, j] = cost.final[i, j]
        values[last, i, carried] = slopes[last, 0, i]
    for step in range(last - 1, -1, -1):
        cost = costs[min(step, len(costs) - 1)]
        _expand(cost, jacobians[step], slopes[step], values[step + 1], q, space[1])
        for a in range(carried - size - 1, -1, -1):
            own, gain, effort = carried + a, gains[step, a], efforts[step + 1, a]
            curvature = q[own, own] + damping * cost.dt / cost.max_effort[a] ** 2
            wanted = effort - q[own, variables] / curvature
            allowed = min(max(wanted, -cost.max_effort[a]), cost.max_effort[a])
            gain[variables] = allowed - effort
            for i in range(own):
                gain[i] = -q[own, i] / curvature if allowed == wanted else 0.0
                for j in range(i + 1):
                    q[i, j] = q[j, i] = q[i, j] + gain[i] * q[own, j]
                q[i, variables] += q[own, i] * gain[variables]
        for i in range(carried):
            for j in range(carried):
                values[step, i, j] = q[i, j]
            values[step, i, carried] = q[i, variables]
