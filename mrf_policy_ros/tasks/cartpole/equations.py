"""The cart-pole's equations of motion, with stiction, for many states at once.

A state is (x, v, theta, omega), with theta = 0 upright and rising towards +x.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from mrf_policy_ros.arrays import Floats

GRAVITY = 9.81


class Body(NamedTuple):
    """A cart with a point mass on a rod. Any rigid pole is equivalent to one such."""

    cart_mass: float  # kg
    pole_mass: float  # kg
    pole_length: float  # m
    cart_damping: float = 0.0  # N s/m
    pole_damping: float = 0.0  # 1/s


def advance(
    states: Floats,
    forces: Floats,
    durations: Floats | float,
    body: Body,
    friction: Floats,
    half_length: float,
    substeps: int,
) -> Floats:
    """`states` (n, 4) after `forces` (n,) N have acted for `durations` s.

    `friction` is the Coulomb force, in N, in equal cells that span +-`half_length`.
    """
    columns = np.array(states.T, dtype=float, order="C")
    lengths = np.full(len(states), durations / substeps)
    forces = np.ascontiguousarray(forces, dtype=float)
    integrate(columns, forces, lengths, np.array(body), friction, float(half_length), substeps)
    return columns.T


@njit(cache=True, fastmath={"contract"}, inline="always")
def sin_cos(angle: float) -> tuple[float, float]:
    """Good to 1e-5. Unlike the C library's, it lets the loop around it vectorise."""
    a = 0.5 * angle - math.pi * np.floor(angle * (0.5 / math.pi) + 0.5)
    q = a * a
    s = a * (1 - q * (1 / 6 - q * (1 / 120 - q * (1 / 5040 - q * (1 / 362880)))))
    c = 1 - q * (1 / 2 - q * (1 / 24 - q * (1 / 720 - q * (1 / 40320 - q * (1 / 3628800)))))
    return 2 * s * c, 1 - 2 * s * s


@njit(cache=True, fastmath={"contract"}, error_model="numpy")
def integrate(
    columns: Any, u: Any, h: Any, body: Any, friction: Any, half_length: float, substeps: int
) -> None:
    """Leapfrog, in place. Friction takes speed off the cart, but never reverses it."""
    x, v, theta, omega = columns[0], columns[1], columns[2], columns[3]
    cart, pole, length, cart_damping, pole_damping = body
    cells_per_metre, last_cell = len(friction) / (2 * half_length), len(friction) - 1.0
    drag = np.empty(len(x))
    for _ in range(substeps):
        for i in range(len(x)):
            cell = (x[i] + 0.5 * h[i] * v[i] + half_length) * cells_per_metre
            drag[i] = friction[int(min(cell, last_cell)) if cell > 0 else 0]
        for i in range(len(x)):
            sin, cos = sin_cos(theta[i] + 0.5 * h[i] * omega[i])
            impulse = h[i] / (cart + pole * sin * sin)
            swing = pole * sin * (length * omega[i] * omega[i] - GRAVITY * cos)
            free = v[i] + impulse * (u[i] - cart_damping * v[i] + swing)
            new_v = free - min(max(free, -impulse * drag[i]), impulse * drag[i])
            torque = (h[i] * GRAVITY * sin - cos * (new_v - v[i])) / length
            new_omega = omega[i] + torque - h[i] * pole_damping * omega[i]
            x[i] += 0.5 * h[i] * (v[i] + new_v)
            theta[i] += 0.5 * h[i] * (omega[i] + new_omega)
            v[i], omega[i] = new_v, new_omega
