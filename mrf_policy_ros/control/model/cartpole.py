"""The cart-pole's equations of motion, with stiction, for many states at once.

A state is (x, v, theta, omega), with theta = 0 upright and rising towards +x.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.protocols import Prediction
from mrf_policy_ros.robots.kinematics import GRAVITY
from mrf_policy_ros.storage.archive import Archive


class Body(NamedTuple):
    """A cart with a point mass on a rod. Any rigid pole is equivalent to one such."""

    cart_mass: float  # kg
    pole_mass: float  # kg
    pole_length: float  # m
    cart_damping: float = 0.0  # N s/m
    pole_damping: float = 0.0  # 1/s


@dataclass(frozen=True, eq=False)
class CartPoleDynamics:
    body: Body
    friction: Floats  # N of Coulomb force, in equal cells from one end of the track to the other
    delay: float  # s from a state to the moment its command takes hold
    half_length: float  # m

    def step(self, state: Floats, action: Floats, dt: Any, substeps: int = 4) -> Prediction:
        columns = np.array(state.T, dtype=float, order="C")
        forces = np.ascontiguousarray(action[:, 0], dtype=float)
        plant = np.array(self.body), self.friction, float(self.half_length)
        integrate(columns, forces, np.full(len(state), dt / substeps), *plant, substeps)
        return Prediction(columns.T)

    def delayed_step(self, states: Floats, previous: Floats, actions: Floats, dt: Floats) -> Floats:
        """The `previous` actions hold for the delay, and the new ones for the rest of `dt` (n,)."""
        delays = np.minimum(self.delay, dt)
        states = self.step(states, previous, delays).states
        return self.step(states, actions, dt - delays, substeps=8).states

    def friction_at(self, x: float) -> float:
        cell = math.floor((x / self.half_length + 1) / 2 * len(self.friction))
        return float(self.friction[min(max(cell, 0), len(self.friction) - 1)])

    def parameters(self) -> dict[str, Floats]:
        named = {**self.body._asdict(), "delay": self.delay, "friction": self.friction}
        return {name: np.atleast_1d(value) for name, value in named.items()}

    def to_arrays(self) -> dict[str, Any]:
        return self.parameters() | {"half_length": np.array([self.half_length])}

    @classmethod
    def from_archive(cls, archive: Archive) -> "CartPoleDynamics":
        names = *Body._fields, "delay", "half_length"
        *body, delay, half_length = (archive.array(name, 1).item() for name in names)
        friction = archive.array("friction", None)
        if min(*body[:3], half_length, len(friction)) <= 0 or min(*friction, delay) < 0:
            raise ValueError("its masses, lengths, friction and delay are not all positive")
        return cls(Body(*body), friction, delay, half_length)

    def describe(self) -> list[str]:
        body, cells = self.body, " ".join(f"{cell:.3g}" for cell in self.friction.round(1))
        return [
            f"model: cart {body.cart_mass:.2f} kg, pole {body.pole_mass:.2f} kg at "
            f"{body.pole_length:.3f} m, delay {1000 * self.delay:.0f} ms",
            f"friction along the track, N: {cells}",
        ]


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
