"""The search's two ways to value a policy: rollouts in the fitted model, and LSTD."""

import math
from functools import partial
from typing import Any

import numpy as np
from numba import njit

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.episode import Episode, Transitions
from mrf_policy_ros.control.model.batched import BatchedModel, leapfrog, sin_cos
from mrf_policy_ros.policies.search import LSTD, Samples
from mrf_policy_ros.policies.search.samples import Value, ValueEstimator
from mrf_policy_ros.tasks.cartpole.cost import Shaping
from mrf_policy_ros.tasks.cartpole.search_basis import basis_force, basis_forces
from mrf_policy_ros.tasks.cartpole.settings import CartPole

# Chosen on the paper's plant, as were the tiles and the settings of LSTD.
ROLLOUTS = 8
LONGEST_ROLLOUT = 10.0  # s
LONGEST_SUBSTEP = 0.035  # s
# Disturbances keep the search from policies that work in the exact model alone.
START_SPREAD = 0.05
FORCE_SPREAD = 0.02  # of the force limit

SECTORS = 6
SPIN_BANDS = (3.5, 7.0)  # rad/s


def samples_of(episode: Episode) -> Samples:
    """With the paper's reward: 1 for a step that ends with the pole above the horizon."""
    steps = Transitions.of([episode])
    rewards = 1.0 * (np.cos(steps.next_states[:, 2]) > 0) * ~steps.terminal
    return Samples(steps.states, steps.actions[:, 0], rewards, steps.next_states, steps.terminal)


def value_estimator(model: BatchedModel | None, rig: CartPole) -> ValueEstimator:
    """By rollouts in `model`, or by LSTD without one."""
    if model is None:
        return LSTD(partial(basis_forces, rig), partial(_tiles, rig), discount=0.85, ridge=0.3)
    return lambda samples, rng: rollout_value(model, rig, rng)


def rollout_value(model: BatchedModel, rig: CartPole, rng: np.random.Generator) -> Value:
    """Reward per step from a hanging start. Every policy meets the same disturbances.

    Rollouts have no brake. They end near a track end or at the speed limit, like a crash.
    """
    steps = round(min(rig.episode_duration, LONGEST_ROLLOUT) / rig.control_period)
    spreads = START_SPREAD * np.array([rig.track_half_length, rig.track_half_length, 1, 1])
    starts = np.array([0, 0, np.pi, 0]) + spreads * rng.standard_normal((ROLLOUTS, 4))
    pushes = FORCE_SPREAD * rig.max_force * rng.standard_normal((steps, ROLLOUTS))
    limits = rig.max_force, rig.track_half_length, rig.max_speed, Shaping.usable_track
    substeps = math.ceil(rig.control_period / LONGEST_SUBSTEP)
    plant = model.arrays, substeps

    def value(weights: Floats) -> Floats:
        columns = np.tile(starts, (len(weights), 1)).T.copy()
        substep = rig.control_period / substeps
        earned = _roll(np.ascontiguousarray(weights), columns, pushes, substep, limits, plant)
        return earned / (steps * ROLLOUTS)

    return value


@njit(cache=True, error_model="numpy")
def _roll(weights: Any, columns: Any, pushes: Any, substep: float, limits: Any, plant: Any) -> Any:
    """The steps above the horizon that each policy earns. `columns` (4, c * r) are the starts."""
    max_force, half_length, max_speed, usable = limits
    arrays, substeps = plant
    x, v, theta, omega = columns[0], columns[1], columns[2], columns[3]
    forces = np.zeros(len(x))
    running, earned = np.ones(len(x), np.bool_), np.zeros(len(weights))
    policy, rollout = np.divmod(np.arange(len(x)), pushes.shape[1])
    for push in pushes:
        for i in np.flatnonzero(running):
            position, sin = x[i] / half_length, sin_cos(theta[i])[0]
            forces[i] = basis_force(weights[policy[i]], position, sin, omega[i], max_force)
            forces[i] += push[rollout[i]]
        leapfrog(arrays, columns, forces, substep, substeps)
        for i in np.flatnonzero(running):
            running[i] = abs(x[i]) < usable * half_length and abs(v[i]) < max_speed
            earned[policy[i]] += running[i] and sin_cos(theta[i])[1] > 0
    return earned


def _tiles(rig: CartPole, states: Floats, forces: Floats) -> Floats:
    """(n, 36) Tiles of the pole's state, mirrored so that it turns forwards, linear in the force.

    Each row is an average, which keeps LSTD stable. Polynomials diverge for some policies, and
    the sampler seeks those out.
    """
    side = np.where(states[:, 3] < 0, -1, 1)
    from_horizon = side * states[:, 2] / (2 * np.pi) + 0.25
    sector = np.floor(SECTORS * from_horizon).astype(int) % SECTORS
    band = np.digitize(np.abs(states[:, 3]), SPIN_BANDS)
    forwards = (1 + side * forces / rig.max_force) / 2
    tiles = np.zeros((len(states), SECTORS, len(SPIN_BANDS) + 1, 2))
    tiles[np.arange(len(states)), sector, band] = np.column_stack([forwards, 1 - forwards])
    return tiles.reshape(len(states), -1)
