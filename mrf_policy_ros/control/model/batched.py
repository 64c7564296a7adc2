"""A rigid-body model of two joints, in a form that steps a million states in a tenth of a second.

The first joint is driven, and its position affects only its friction, as on a cart or a Furuta
pendulum. The mass matrix and gravity are then short Fourier series in the second joint's angle, so
the kernel vectorises, which the Newton-Euler recursion does not.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.integration import map_cells
from mrf_policy_ros.control.model.newton_euler import MAP_CELLS
from mrf_policy_ros.control.model.prediction import Prediction
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel, map_start
from mrf_policy_ros.storage.archive import Archive

_CELLS = 4 * MAP_CELLS
_SHAPES = {"series": (4, 5), "losses": (3,), "cells": (None,), "ends": (2,)}


@dataclass(frozen=True, eq=False)
class BatchedModel:
    series: Floats  # (4, 5) M00, M01, M11 and the second joint's load, in 1, cos, sin, cos 2, sin 2
    losses: Floats  # (3,) each joint's damping, then the second's dry friction
    cells: Floats  # the first joint's dry friction, in equal cells
    ends: Floats  # (2,) of those cells
    delay: float  # s

    @classmethod
    def of(cls, model: RigidBodyModel) -> "BatchedModel":
        task, angles = model.task, np.arange(5) * 2 * np.pi / 5
        poses = np.column_stack([np.full(5, task.start[0]), angles])
        masses = np.linalg.inv(model.mobility(poses))[:, [0, 0, 1], [0, 1, 1]]
        waves = [wave(order * angles) for order in (1, 2) for wave in (np.cos, np.sin)]
        values = np.column_stack([masses, model.gravity(poses)[:, 1]])
        series = np.linalg.solve(np.column_stack([np.ones(5), *waves]), values).T.copy()
        edges = map_start(task)[0] + task.travel[0] * np.linspace(0, 1, _CELLS + 1)
        shares = np.zeros((_CELLS, MAP_CELLS))
        map_cells(model.bodies, 0, (edges[1:] + edges[:-1]) / 2, shares)
        cells = np.maximum(model.friction[0] + shares @ model.friction_map[0], 0)
        losses = np.append(model.damping, model.friction[1])
        return cls(series, losses, cells, edges[[0, -1]], model.delay)

    @property
    def arrays(self) -> tuple[Floats, ...]:
        """As `leapfrog` takes them."""
        return self.series, self.losses, self.cells, self.ends

    def step(self, state: Floats, action: Floats, dt: Any, substeps: int = 4) -> Prediction:
        """The outcome of efforts (n, 1) that have already taken hold."""
        columns = np.array(state.T, dtype=float, order="C")
        efforts = np.ascontiguousarray(action[:, 0], dtype=float)
        leapfrog(self.arrays, columns, efforts, float(dt) / substeps, substeps)
        return Prediction(columns.T)

    def to_arrays(self) -> dict[str, Floats]:
        return {f"batched_{name}": np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_archive(cls, archive: Archive) -> "BatchedModel":
        series, losses, cells, ends = (
            archive.array(f"batched_{name}", *shape) for name, shape in _SHAPES.items()
        )
        delay = archive.array("batched_delay").item()
        if min(*series[[0, 2], 0], len(cells), ends[1] - ends[0]) <= 0 or min(*cells, delay) < 0:
            raise ValueError("its inertias, friction and delay are not all positive")
        return cls(series, losses, cells, ends, delay)


@njit(cache=True, fastmath={"contract"}, inline="always")
def sin_cos(angle: float) -> tuple[float, float]:
    """Good to 1e-5. Unlike the C library's, it lets the loop around it vectorise."""
    a = 0.5 * angle - math.pi * np.floor(angle * (0.5 / math.pi) + 0.5)
    q = a * a
    s = a * (1 - q * (1 / 6 - q * (1 / 120 - q * (1 / 5040 - q * (1 / 362880)))))
    c = 1 - q * (1 / 2 - q * (1 / 24 - q * (1 / 720 - q * (1 / 40320 - q * (1 / 3628800)))))
    return 2 * s * c, 1 - 2 * s * s


@njit(cache=True, fastmath={"contract"}, inline="always")
def _fourier(terms: Any, sin: float, cos: float) -> tuple[float, float]:
    """A row of `series` at an angle, and its derivative."""
    sin2, cos2 = 2 * sin * cos, 1 - 2 * sin * sin
    value = terms[0] + terms[1] * cos + terms[2] * sin + terms[3] * cos2 + terms[4] * sin2
    return value, terms[2] * cos - terms[1] * sin + 2 * (terms[4] * cos2 - terms[3] * sin2)


@njit(cache=True, fastmath={"contract"}, inline="always")
def _row(series: Floats, row: int) -> tuple[float, float, float, float, float]:
    return series[row, 0], series[row, 1], series[row, 2], series[row, 3], series[row, 4]


@njit(cache=True, fastmath={"contract"}, error_model="numpy")
def leapfrog(arrays: Any, columns: Floats, efforts: Floats, h: float, substeps: int) -> None:
    """Moves the states `columns` (4, n) on, in place. Dry friction takes speed off a joint, but
    never reverses it. The second joint's small losses are taken not to react on the first."""
    series, losses, cells, ends = arrays
    x, v, theta, omega = columns[0], columns[1], columns[2], columns[3]
    first, coupling, weight = _row(series, 0), _row(series, 1), _row(series, 3)
    m11, damping, hinge_damping, hinge_friction = series[2, 0], losses[0], losses[1], losses[2]
    per_unit, last_cell, drag = len(cells) / (ends[1] - ends[0]), len(cells) - 1.0, np.empty(len(x))
    give = 1 / m11
    for _ in range(substeps):
        for i in range(len(x)):
            cell = (x[i] + 0.5 * h * v[i] - ends[0]) * per_unit
            drag[i] = cells[int(min(cell, last_cell)) if cell > 0 else 0]
        for i in range(len(x)):
            sin, cos = sin_cos(theta[i] + 0.5 * h * omega[i])
            (m00, slope00), (m01, slope01) = _fourier(first, sin, cos), _fourier(coupling, sin, cos)
            push = efforts[i] - (damping + slope00 * omega[i]) * v[i] - slope01 * omega[i] ** 2
            swing = 0.5 * slope00 * v[i] ** 2 - _fourier(weight, sin, cos)[0]
            impulse = h / (m00 - m01 * m01 * give)
            new_v = v[i] + impulse * (push - m01 * give * swing)
            new_v -= min(max(new_v, -impulse * drag[i]), impulse * drag[i])
            swing -= hinge_damping * omega[i]
            new_omega = omega[i] + give * (h * swing - m01 * (new_v - v[i]))
            new_omega -= min(max(new_omega, -h * give * hinge_friction), h * give * hinge_friction)
            x[i] += 0.5 * h * (v[i] + new_v)
            theta[i] += 0.5 * h * (omega[i] + new_omega)
            v[i], omega[i] = new_v, new_omega
