"""The paper's policy class and kernel (section 5.1), scaled to the track and the force limit."""

from typing import Any

import numpy as np
from numba import njit

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.control.model.batched import sin_cos
from mrf_policy_ros.policies.search import FieldPrior, Kernel
from mrf_policy_ros.tasks.cartpole.settings import CartPole

SEGMENTS = 10
WEIGHTS = 3 + SEGMENTS  # for sign(sin theta), sign(omega) and the bump, then the segments
BUMP_WIDTH = 0.3  # of the half length
PRIOR_SPREAD = 2 / 3  # of the force limit


@njit(cache=True, inline="always")
def basis_force(weights: Any, position: float, sin: float, omega: float, limit: float) -> float:
    """The force in N. `position` is x as a share of the half length."""
    segment = int(min(max((position + 1) * SEGMENTS / 2, 0), SEGMENTS - 1))
    bump = np.exp(-0.5 * (position / BUMP_WIDTH) ** 2)
    force = weights[0] * np.sign(sin) + weights[1] * np.sign(omega) + weights[2] * bump
    return min(max(force + weights[3 + segment], -limit), limit)


def basis_forces(rig: CartPole, weights: Floats, states: Floats) -> Floats:
    """The force (c, n) of each policy in `weights` (c, 13) at each of `states` (n, 4)."""
    weights, states = np.ascontiguousarray(weights), np.ascontiguousarray(states)
    return _forces(weights, states, rig.track_half_length, rig.max_force)


@njit(cache=True)
def _forces(weights: Any, states: Any, half_length: float, limit: float) -> Any:
    """`basis_force` for every policy and state."""
    forces = np.empty((len(weights), len(states)))
    for i in range(len(states)):
        position, sin = states[i, 0] / half_length, sin_cos(states[i, 2])[0]
        for c in range(len(weights)):
            forces[c, i] = basis_force(weights[c], position, sin, states[i, 3], limit)
    return forces


def weight_prior(rig: CartPole, coupling: float) -> FieldPrior:
    """Friction changes smoothly along the track, so the field ties neighbouring segments."""
    edges = [(k, k + 1) for k in range(WEIGHTS - SEGMENTS, WEIGHTS - 1)]
    return FieldPrior(np.full(WEIGHTS, PRIOR_SPREAD * rig.max_force), edges, coupling)


def neighbour_kernel(rig: CartPole) -> Kernel:
    """1 within 0.2 m and 5 N on the paper's rig, if the pole leans and turns the same way."""

    def states(some: Floats, others: Floats) -> Bools:
        near = np.abs(some[:, None, 0] - others[:, 0]) <= rig.track_half_length / 5
        same_lean = np.outer(np.sin(some[:, 2]), np.sin(others[:, 2])) >= 0
        return near & same_lean & (np.outer(some[:, 3], others[:, 3]) >= 0)

    def actions(some: Floats, others: Floats) -> Bools:
        return np.abs(some - others) <= rig.max_force / 12

    return Kernel(states, actions)
