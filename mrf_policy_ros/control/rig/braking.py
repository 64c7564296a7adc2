"""Brings the driven joints to rest, with no more knowledge than how hard each is driven."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.control.model.local import LocalModel
from mrf_policy_ros.control.rig.limiter import Limiter
from mrf_policy_ros.control.rig.trace import Trace
from mrf_policy_ros.control.task import Task

_TIME_CONSTANT = 0.25  # s; stable with the longest delay, even if the gain is twice too high
_STILL_FOR, _STILL_SPEED = 0.3, 0.01  # s; of a joint's travel a second
_LONGEST = 2.5  # s
_LAG = 0.04  # s, of the speed's estimate and of holding a command
_STEP = 0.01  # s
_NOTICE = 0.6  # s before a coasting joint would reach its limit
_HARMLESS_SPEED = 0.05  # of its travel a second


def damping(
    trace: Trace, drives: Floats, seconds: float, time_constant: float = _TIME_CONSTANT
) -> Iterator[Floats]:
    """Efforts against the driven joints' speeds, for at most `seconds`. `drives` may be signed.

    They fade out, because a swinging load holds momentum: a joint that is let go at once, even at
    rest, drifts away with it.
    """
    task, start = trace.task, trace.now
    used = task.driven[np.isfinite(drives)]
    while (elapsed := trace.now - start) < seconds:
        if trace.now - trace.times[0] > _STILL_FOR and _is_still(trace)[used].all():
            return
        fade = min(2 - 2 * elapsed / seconds, 1.0) ** 2
        yield -fade * trace.state()[1::2][task.driven] / (drives * time_constant)


def _is_still(trace: Trace) -> Bools:
    """(joints,), by the means of three parts of the last moments, in which noise cancels."""
    positions = trace.at(trace.now - np.linspace(0, _STILL_FOR, 60))
    speeds = np.diff(positions.reshape(3, 20, -1).mean(axis=1), axis=0) / (_STILL_FOR / 3)
    return np.abs(speeds).max(axis=0) < _STILL_SPEED * trace.task.travel


def braking(trace: Trace, model: LocalModel, within: float | None = None) -> Iterator[Floats]:
    """Damping, and all the effort there is where that would not stop a joint in time.

    To be over `within` so many s, it damps as hard as the delay allows, and does not fade.
    """
    drives, reaction = model.drive(trace.state()), model.delay + _LAG
    limiter = Limiter(model.effort_task, model.dynamics.smooth, reaction, trust=0.8)
    wishes, end = damping(trace, drives, _LONGEST), math.inf
    if within is not None:
        wishes, end = damping(trace, drives, 2 * within, 2 * reaction), trace.now + within
    for wanted in itertools.takewhile(lambda _: trace.now < end, wishes):
        yield limiter(trace.state(), wanted)


def dead_reckoning(trace: Trace, model: LocalModel, joint: int) -> Iterator[Floats]:
    """Brakes a joint whose reading has frozen, by where the model says that it has got to."""
    task, time = model.task, trace.changed_at[joint]
    state, end = trace.state(time), trace.now + _LONGEST
    while trace.now < end:
        for start in np.arange(time, trace.now - 1e-6, _STEP):
            efforts = trace.held(np.array([start + _STEP / 2]))
            state = model.dynamics.step(state[None], efforts, _STEP).states[0]
            time = start + _STEP
        speeds = state[1::2][task.driven]
        if (np.abs(speeds) < _STILL_SPEED * task.travel[task.driven]).all():
            return
        yield -speeds / (model.drive(state) * 4 * _STEP)  # the model has no delay to fear


def is_coasting_to_a_limit(task: Task, state: Floats) -> bool:
    positions, speeds = state[::2], state[1::2]
    ahead = positions + _NOTICE * speeds
    outside = np.where(speeds > 0, ahead > task.limits[:, 1], ahead < task.limits[:, 0])
    return bool((outside & (np.abs(speeds) > _HARMLESS_SPEED * task.travel))[task.driven].any())
