"""Overrules a force that would take the cart to a track end, or leave it too fast."""

import math

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.tasks.cartpole.policy import Cart
from mrf_policy_ros.tasks.cartpole.settings import Task

STOP_BY = 0.95  # share of the track within which the cart must be able to stop
END_ZONE = 0.9  # beyond this share, the force always points inwards


def safe_force(force: float, previous: float, state: Floats, cart: Cart, task: Task) -> float:
    """`force` within its limit, or a braking one. It errs on the safe side by ignoring friction."""
    limit, period = task.max_force, task.control_period
    x, v = _coast(state[0], state[1], previous / cart.mass, cart.delay)
    force = min(max(force, -limit), limit)
    if abs(state[1]) > task.max_speed:
        force = _no_more_than(force, -cart.mass * abs(state[1]) / (2 * period), state[1])
    for side in (1, -1):
        room = STOP_BY * task.track_half_length - side * x
        allowed = cart.mass * _top_acceleration(room, side * v, limit / cart.mass, period)
        if side * state[0] > END_ZONE * task.track_half_length:
            allowed = min(allowed, -cart.mass * max(side * state[1], 0.0) / period, -limit / 20)
        force = _no_more_than(force, allowed, side)
    return float(min(max(force, -limit), limit))


def _coast(x: float, v: float, acceleration: float, duration: float) -> tuple[float, float]:
    return x + duration * (v + acceleration * duration / 2), v + acceleration * duration


def _top_acceleration(room: float, v: float, braking: float, period: float) -> float:
    """The most, held for one period, after which full braking still stops within `room`."""
    left = room - v * period / 2
    if left <= 0:  # it has to stop within this very period
        return -v * v / (2 * room) if room > 0 else -braking
    half_step = braking * period / 2
    return (math.sqrt(half_step**2 + 2 * braking * left) - half_step - v) / period


def _no_more_than(force: float, bound: float, direction: float) -> float:
    """Caps the part of `force` that acts along `direction`."""
    sign = math.copysign(1.0, direction)
    return sign * min(sign * force, bound)
