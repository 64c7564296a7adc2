"""The search's two ways to value a policy: rollouts in the fitted model, and LSTD."""

import functools
import math
from typing import Any

import numpy as np
from numba import njit

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.policies.search import LSTD, Samples
from mrf_policy_ros.policies.search.samples import Value
from mrf_policy_ros.tasks.cartpole.episode import Episode
from mrf_policy_ros.tasks.cartpole.equations import integrate, sin_cos
from mrf_policy_ros.tasks.cartpole.objective import USABLE_TRACK
from mrf_policy_ros.tasks.cartpole.physics_model import PhysicsModel
from mrf_policy_ros.tasks.cartpole.search_basis import basis_force, basis_forces
from mrf_policy_ros.tasks.cartpole.settings import Task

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
    terminal = np.zeros(len(episode.forces), bool)
    terminal[-1] = episode.crashed
    rewards = (np.cos(episode.states[1:, 2]) > 0) & ~terminal
    return Samples(episode.states[:-1], episode.forces, 1.0 * rewards, episode.states[1:], terminal)


def rollout_value(model: PhysicsModel, task: Task, rng: np.random.Generator) -> Value:
    """Reward per step from a hanging start. Every policy meets the same disturbances.

    Rollouts have no brake. They end near a track end or at the speed limit, like a crash.
    """
    steps = min(task.steps, round(LONGEST_ROLLOUT / task.control_period))
    spreads = START_SPREAD * np.array([task.track_half_length, task.track_half_length, 1, 1])
    starts = np.array([0, 0, np.pi, 0]) + spreads * rng.standard_normal((ROLLOUTS, 4))
    pushes = FORCE_SPREAD * task.max_force * rng.standard_normal((steps, ROLLOUTS))
    limits = task.max_force, task.track_half_length, task.max_speed
    substeps = math.ceil(task.control_period / LONGEST_SUBSTEP)
    plant = np.array(model.body), model.friction, model.half_length, substeps

    def value(weights: Floats) -> Floats:
        columns = np.tile(starts, (len(weights), 1)).T.copy()
        substep = task.control_period / substeps
        earned = _roll(np.ascontiguousarray(weights), columns, pushes, substep, limits, plant)
        return earned / (steps * ROLLOUTS)

    return value


@njit(cache=True, error_model="numpy")
def _roll(weights: Any, columns: Any, pushes: Any, substep: float, limits: Any, plant: Any) -> Any:
    """The steps above the horizon that each policy earns. `columns` (4, c * r) are the starts."""
    max_force, half_length, max_speed = limits
    body, friction, model_half_length, substeps = plant
    x, v, theta, omega = columns[0], columns[1], columns[2], columns[3]
    forces, substep_lengths = np.zeros(len(x)), np.full(len(x), substep)
    running, earned = np.ones(len(x), np.bool_), np.zeros(len(weights))
    policy, rollout = np.divmod(np.arange(len(x)), pushes.shape[1])
    for push in pushes:
        for i in np.flatnonzero(running):
            position, sin = x[i] / half_length, sin_cos(theta[i])[0]
            forces[i] = basis_force(weights[policy[i]], position, sin, omega[i], max_force)
            forces[i] += push[rollout[i]]
        integrate(columns, forces, substep_lengths, body, friction, model_half_length, substeps)
        for i in np.flatnonzero(running):
            running[i] = abs(x[i]) < USABLE_TRACK * half_length and abs(v[i]) < max_speed
            earned[policy[i]] += running[i] and sin_cos(theta[i])[1] > 0
    return earned


def lstd_estimator(task: Task) -> LSTD:
    policy, features = functools.partial(basis_forces, task), functools.partial(_tiles, task)
    return LSTD(policy, features, discount=0.85, ridge=0.3)


def _tiles(task: Task, states: Floats, forces: Floats) -> Floats:
    """(n, 36) Tiles of the pole's state, mirrored so that it turns forwards, linear in the force.

    Each row is an average, which keeps LSTD stable. Polynomials diverge for some policies, and
    the sampler seeks those out.
    """
    side = np.where(states[:, 3] < 0, -1, 1)
    from_horizon = side * states[:, 2] / (2 * np.pi) + 0.25
    sector = np.floor(SECTORS * from_horizon).astype(int) % SECTORS
    band = np.digitize(np.abs(states[:, 3]), SPIN_BANDS)
    forwards = (1 + side * forces / task.max_force) / 2
    tiles = np.zeros((len(states), SECTORS, len(SPIN_BANDS) + 1, 2))
    tiles[np.arange(len(states)), sector, band] = np.column_stack([forwards, 1 - forwards])
    return tiles.reshape(len(states), -1)
