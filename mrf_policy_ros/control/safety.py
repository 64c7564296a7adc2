"""Where a plant has crashed, and the efforts that keep a driven joint from getting there."""

import math
from typing import NamedTuple

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.control.task import Task

# Shares of a joint's travel, from a limit inwards.
CRASH_MARGIN = 0.005  # a joint against its stop never reads more than the limit itself
STOP_MARGIN = 0.025  # it must always be able to stop short of this
END_ZONE = 0.05  # within this, the effort always points inwards


class Drive(NamedTuple):
    """What braking one joint needs to know, where that joint is."""

    inertia: float  # kg, or kg m^2
    friction: float = 0.0  # N, or N m
    delay: float = 0.0  # s


def at_limit(task: Task, positions: Floats) -> Bools:
    """(joints,) those that have reached a limit, other than one that they rest on."""
    margin = CRASH_MARGIN * task.travel
    low = np.minimum(task.limits[:, 0] + margin, task.start - 2 * margin)
    high = np.maximum(task.limits[:, 1] - margin, task.start + 2 * margin)
    return (positions <= low) | (positions >= high)


def safe_effort(
    effort: float, previous: float, state: Floats, drive: Drive, task: Task, actuator: int = 0
) -> float:
    """`effort` within its limit, or a braking one. To be safe, it counts on no friction."""
    joint, period, inertia = task.driven[actuator], task.control_period, drive.inertia
    limit, travel = float(task.effort_limits[actuator]), float(task.travel[joint])
    position, velocity = state[2 * joint : 2 * joint + 2].tolist()
    x, v = _coast(position, velocity, previous / inertia, drive.delay)
    effort = min(max(effort, -limit), limit)
    if abs(velocity) > task.speed_limits[joint]:
        effort = _no_more_than(effort, -inertia * abs(velocity) / (2 * period), velocity)
    for side, end in zip((1, -1), task.limits[joint, ::-1].tolist(), strict=True):
        room = side * (end - x) - STOP_MARGIN * travel
        allowed = inertia * _top_acceleration(room, side * v, limit / inertia, period)
        if side * (end - position) < END_ZONE * travel:
            allowed = min(allowed, -inertia * max(side * velocity, 0.0) / period, -limit / 20)
        effort = _no_more_than(effort, allowed, side)
    return min(max(effort, -limit), limit)


def _coast(x: float, v: float, acceleration: float, duration: float) -> tuple[float, float]:
    return x + duration * (v + acceleration * duration / 2), v + acceleration * duration


def _top_acceleration(room: float, v: float, braking: float, period: float) -> float:
    """The most, held for one period, after which full braking still stops within `room`."""
    left = room - v * period / 2
    if left <= 0:  # it has to stop within this very period
        return -v * v / (2 * room) if room > 0 else -braking
    half_step = braking * period / 2
    return (math.sqrt(half_step**2 + 2 * braking * left) - half_step - v) / period


def _no_more_than(effort: float, bound: float, direction: float) -> float:
    """Caps the part of `effort` that acts along `direction`."""
    sign = math.copysign(1.0, direction)
    return sign * min(sign * effort, bound)
