"""Compiled rigid-body dynamics for any tree, after Featherstone's Rigid Body Dynamics Algorithms.

A mechanism is an array of BODY records, so one compilation serves every URDF. Joint i moves body i
about or along that body's z axis. The bodies of mimic joints follow those, and the base stands
last, where the parent index -1 finds it.
Motions, wrenches and composite inertias are in the base's axes, about its origin.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.actuators.actuator import Drive

MAX_JOINTS = 6
MAP_CELLS = 64

_VECTOR, _MATRIX = (float, (3,)), (float, (3, 3))
BODY = np.dtype(
    [
        ("parent", np.int64),
        ("joint", np.int64),  # that moves it; the base has the number of joints here
        ("ratio", float),  # of its motion to that joint's
        ("nth", np.int64),  # record k names the kth body in an order that puts parents first
        ("slider", np.int64),
        ("actuator", np.int64),  # -1 for a passive joint
        ("mount_axes", *_MATRIX),  # a row for each of its axes in the parent's frame, at position 0
        ("mount_origin", *_VECTOR),
        ("mass", float),
        ("moment", *_VECTOR),  # mass times centre
        ("inertia", *_MATRIX),  # about its origin
        *((name, float) for name in ("is_servo", *Drive._fields)),
        ("spring", float, (2,)),  # its effort for a unit of position, and at position 0
        ("rotor", float),
        ("damping", float),
        ("friction", float),
        ("slip_speed", float),  # below which dry friction fades, so that it can be integrated
        ("map_start", float),
        ("map_span", float),
        ("map_wraps", np.int64),
        ("load_map", float, (MAP_CELLS,)),
        ("friction_map", float, (MAP_CELLS,)),
        # The rest is working space.
        ("axes", *_MATRIX),
        ("origin", *_VECTOR),
        *((name, float, (6,)) for name in ("screw", "velocity", "acceleration", "wrench")),
        ("total_mass", float),
        ("total_moment", *_VECTOR),
        ("total_inertia", *_MATRIX),
        ("effort", float),
        ("mobility", float, (MAX_JOINTS,)),  # its row of the inverse mass matrix
    ],
    align=True,
)

Bodies = Any
Vector = tuple[float, float, float]

# These kernels allocate nothing, and counting references to their arrays would double their time.
_OPTIONS: dict[str, Any] = {
    "cache": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},  # all that keeps NaN and infinity
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
kernel = njit(**_OPTIONS)
# It compiles sooner, but only a kernel may call it.
_INNER: dict[str, Any] = {"no_cpython_wrapper": True}
subroutine = njit(**_OPTIONS, **_INNER)


@subroutine
def _add(a: Vector, b: Vector, scale: float) -> Vector:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@subroutine
def _add_cross(a: Vector, b: Vector, c: Vector) -> Vector:
    """a + b x c."""
    return (
        a[0] + b[1] * c[2] - b[2] * c[1],
        a[1] + b[2] * c[0] - b[0] * c[2],
        a[2] + b[0] * c[1] - b[1] * c[0],
    )


@subroutine
def _combine(rows: Floats, v: Vector) -> Vector:
    """v @ rows."""
    return (
        v[0] * rows[0, 0] + v[1] * rows[1, 0] + v[2] * rows[2, 0],
        v[0] * rows[0, 1] + v[1] * rows[1, 1] + v[2] * rows[2, 1],
        v[0] * rows[0, 2] + v[1] * rows[1, 2] + v[2] * rows[2, 2],
    )


@subroutine
def _get(values: Floats, at: int) -> Vector:
    return values[at], values[at + 1], values[at + 2]


@subroutine
def _row(rows: Floats, at: int) -> Vector:
    return rows[at, 0], rows[at, 1], rows[at, 2]


_ZERO = (0.0, 0.0, 0.0)
# As numpy integers, so that numba compiles no version of a function for each literal.
_X, _Y, _Z, _ANGULAR, _LINEAR = np.array([0, 1, 2, 0, 3])


@subroutine
def _move(body: Any, parent: Any, position: float, speed: float, acceleration: float) -> None:
    """Finds the body's pose, screw axis, velocity and acceleration from its parent's."""
    x = _combine(parent.axes, _row(body.mount_axes, _X))
    y = _combine(parent.axes, _row(body.mount_axes, _Y))
    z = _combine(parent.axes, _row(body.mount_axes, _Z))
    origin = _add(_get(parent.origin, _X), _combine(parent.axes, _get(body.mount_origin, _X)), 1.0)
    if body.slider:
        cos, sin, origin = 1.0, 0.0, _add(origin, z, position)
        turn, slide = _ZERO, z
    else:
        cos, sin = math.cos(position), math.sin(position)
        turn, slide = z, _add_cross(_ZERO, origin, z)
    spin, flow = _get(parent.velocity, _ANGULAR), _get(parent.velocity, _LINEAR)
    turn_rate = _add_cross(_ZERO, spin, turn)
    slide_rate = _add_cross(_add_cross(_ZERO, spin, slide), flow, turn)
    screw, screw_rate = turn + slide, turn_rate + slide_rate
    for k in range(3):
        body.axes[0, k] = cos * x[k] + sin * y[k]
        body.axes[1, k] = cos * y[k] - sin * x[k]
        body.axes[2, k], body.origin[k] = z[k], origin[k]
    for k in range(6):
        body.screw[k] = screw[k]
        body.velocity[k] = parent.velocity[k] + speed * screw[k]
        gained = acceleration * screw[k] + speed * screw_rate[k]
        body.acceleration[k] = parent.acceleration[k] + gained


@subroutine
def _place_inertia(body: Any) -> None:
    """Starts the body's composite inertia as its own, turned and shifted to the base's frame."""
    origin, moment = _get(body.origin, _X), _combine(body.axes, _get(body.moment, _X))
    total = _add(moment, origin, body.mass)
    diagonal = 0.0
    for k in range(3):
        diagonal += origin[k] * (moment[k] + total[k])
    body.total_mass = body.mass
    for i in range(3):
        column = (body.axes[0, i], body.axes[1, i], body.axes[2, i])
        turned = _combine(body.axes, _combine(body.inertia, column))
        for k in range(3):
            body.total_inertia[i, k] = turned[k] - origin[i] * total[k] - moment[i] * origin[k]
        body.total_inertia[i, i] += diagonal
        body.total_moment[i] = total[i]


@subroutine
def _momentum(body: Any, motion: Floats) -> tuple[Vector, Vector]:
    """The composite inertia times a motion (6,): its angular and its linear part."""
    spin, flow = _get(motion, _ANGULAR), _get(motion, _LINEAR)
    moment = _get(body.total_moment, _X)
    angular = _add_cross(_combine(body.total_inertia, spin), moment, flow)
    return angular, _add_cross(_add(_ZERO, flow, body.total_mass), spin, moment)


@subroutine
def _spring_effort(body: Any, position: float) -> float:
    """An endless hinge's spring is taken to be wound by less than half a turn from the start."""
    if body.spring[0] != 0 and body.map_wraps:
        position -= body.map_span * np.floor((position - body.map_start) / body.map_span)
    return body.spring[0] * position + body.spring[1]


@subroutine
def newton_euler(bodies: Bodies, state: Floats, accelerations: Floats) -> None:
    """Sets each joint's `effort` to what gives these accelerations, without friction or rotors."""
    count = len(bodies) - 1
    for n in range(count):
        body = bodies[bodies[n].nth]
        i, ratio = body.joint, body.ratio
        position, speed = ratio * state[2 * i], ratio * state[2 * i + 1]
        _move(body, bodies[body.parent], position, speed, ratio * accelerations[i])
        body.effort = _spring_effort(body, position)
        _place_inertia(body)
        spin, flow = _get(body.velocity, _ANGULAR), _get(body.velocity, _LINEAR)
        angular, linear = _momentum(body, body.velocity)
        torque, force = _momentum(body, body.acceleration)
        torque = _add_cross(_add_cross(torque, spin, angular), flow, linear)
        wrench = torque + _add_cross(force, spin, linear)
        for k in range(6):
            body.wrench[k] = wrench[k]
    for n in range(count - 1, -1, -1):
        body = bodies[bodies[n].nth]
        parent, effort = bodies[body.parent], 0.0
        for k in range(6):
            effort += body.screw[k] * body.wrench[k]
        bodies[body.joint].effort += body.ratio * effort
        if body.parent >= 0:
            parent.total_mass += body.total_mass
            for k in range(6):
                parent.wrench[k] += body.wrench[k]
            for j in range(3):
                parent.total_moment[j] += body.total_moment[j]
                for k in range(3):
                    parent.total_inertia[j, k] += body.total_inertia[j, k]


@subroutine
def invert_mass_matrix(bodies: Bodies) -> None:
    """Sets `mobility`, after `newton_euler`. It is NaN if the matrix is not positive definite."""
    joints = bodies[-1].joint
    for i in range(joints):
        for j in range(joints):
            bodies[i].mobility[j] = bodies[i].rotor if i == j else 0.0
    for b in range(len(bodies) - 1):
        body = bodies[b]
        angular, linear = _momentum(body, body.screw)
        momentum, above = angular + linear, b
        while above >= 0:
            ancestor, entry = bodies[above], 0.0
            for k in range(6):
                entry += ancestor.screw[k] * momentum[k]
            entry *= body.ratio * ancestor.ratio
            bodies[body.joint].mobility[ancestor.joint] += entry
            if above != b:
                bodies[ancestor.joint].mobility[body.joint] += entry
            above = ancestor.parent
    for i in range(joints):  # Gauss-Jordan elimination, in place
        row = bodies[i].mobility
        pivot = 1 / row[i] if row[i] > 0 else math.nan
        row[i] = 1.0
        for k in range(joints):
            row[k] *= pivot
        for j in range(joints):
            if j != i:
                other = bodies[j].mobility
                factor, other[i] = other[i], 0.0
                for k in range(joints):
                    other[k] -= factor * row[k]
