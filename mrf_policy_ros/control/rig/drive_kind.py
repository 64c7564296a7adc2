"""Whether a drive is of the kind that its task says, from how its joint answered the nudges."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.actuators import KINDS
from mrf_policy_ros.control.actuators.actuator import Actuator
from mrf_policy_ros.control.rig.fault import Cause, Fault
from mrf_policy_ros.control.rig.nudge import LONGEST_DELAY, SAMPLES_A_PULSE, Response
from mrf_policy_ros.control.task import Task

_LAGS = (0.0, 0.01, 0.02, 0.04, 0.07)  # s, of each of two poles
_MISREAD = np.outer([1, -1], [1, 180 / np.pi, 100, 1000]).ravel()  # which another test names
_SLACK = np.array([0.4, 0.6, 0.8, 1.0])  # of a step, that play or a speed profile lets a servo make
# Shares of a joint's motion that its following the commands leaves unexplained. Sound steppers and
# servos leave under the first. A motor leaves over the last, but for a chance fit at one pace.
_FOLLOWS, _MAY_FOLLOW, _STRAYS = 0.25, 0.45, 0.8
_STILL = 0.002  # of its travel


class _Match(NamedTuple):
    misfit: float
    lateness: float  # s, delay and lag together
    kind: type[Actuator]


def is_in_doubt(task: Task, response: Response) -> bool:
    """Whether it takes a doublet at another pace to tell."""
    own, rival = _matches(task, response)
    return rival.misfit < _MAY_FOLLOW or _FOLLOWS < own < _STRAYS


def kind_fault(task: Task, response: Response, slower: Response | None) -> Fault | None:
    """A motor's joint trails a commanded path by a share of the pulse, and a drive's by a delay."""
    own, rival = _matches(task, response)
    name, stated = list(task.actuators.items())[response.actuator]
    if slower:
        own, again = _matches(task, slower)
        is_steady = abs(again.lateness - rival.lateness) < 0.6 * response.pulse
        misfit = max(rival.misfit, again.misfit)
        if (
            again.kind is rival.kind
            and is_steady
            and misfit < _MAY_FOLLOW
            and not 0 < own < 1.5 * misfit
        ):
            cause = Cause(
                f"its drive takes no {stated.name}: give its actuator as {rival.kind.example}"
            )
            seen = f"'{name}' moves as if its command were a {rival.kind.name}"
            return Fault(seen, (cause,), zero_is_safe=stated.is_servo)
    if own > _MAY_FOLLOW:
        return not_following(task, response.actuator, "does not follow its command")
    return None


def _matches(task: Task, response: Response) -> tuple[float, _Match]:
    """The stated kind's misfit, or 0 if that says nothing of the motion; and the best other."""
    stated, joint = list(task.actuators.values())[response.actuator], task.driven[response.actuator]
    if response.excursions[joint] < _STILL * task.travel[joint]:
        return 0.0, _Match(1.0, 0.0, type(stated))
    # With a long enough lag, a drive that follows speeds is any damped motor.
    rivals = [
        _match(
            kind,
            response,
            joint,
            *((_SLACK, _LAGS[:4]) if kind.is_servo else (np.ones(1), _LAGS[:2])),
        )
        for kind in KINDS.values()
        if kind.sets_motion and kind is not type(stated)
    ]
    own = (
        _match(type(stated), response, joint, _MISREAD, _LAGS).misfit if stated.sets_motion else 0.0
    )
    return own, min(rivals, key=lambda match: match.misfit)


def not_following(task: Task, actuator: int, symptom: str) -> Fault:
    """A position sent to another kind of drive keeps it running, so then only zero stops it."""
    name, stated = list(task.actuators.items())[actuator]
    others = [kind.name for kind in KINDS.values() if kind is not type(stated)]
    causes = (
        Cause(f"its drive takes no {stated.name}, but one of: {', '.join(others)}"),
        Cause("its commands and its readings differ in sign, zero or unit"),
    )
    return Fault(f"'{name}' {symptom}", causes, zero_is_safe=stated.is_servo)


def _match(
    kind: type[Actuator], response: Response, joint: int, factors: Floats, lags: Sequence[float]
) -> _Match:
    """At the best lag, delay and factor, for a kind that sets its joint's motion."""
    dt = response.pulse / SAMPLES_A_PULSE
    path = kind.commanded_path(response.commands, dt)
    assert path is not None
    moves, shifts = _changes(response.positions[:, joint]), round(LONGEST_DELAY / dt)
    padded, matches = np.append(np.zeros(shifts), path - path[0]), []
    for lag in lags:
        kept = lag / (lag + dt)
        smooth = lfilter([(1 - kept) ** 2], [1, -2 * kept, kept**2], padded)
        sent = _changes(np.lib.stride_tricks.sliding_window_view(smooth, len(path)))[::-1]
        errors = np.linalg.norm(factors[:, None, None] * sent - moves, axis=2).min(axis=0)
        misfit = errors.min() / (np.linalg.norm(moves) + 1e-60)
        matches.append(_Match(misfit, dt * errors.argmin() + 2 * lag, kind))
    return min(matches, key=lambda match: match.misfit)


def _changes(paths: Floats) -> Floats:
    """Over a pulse, which shows a path's shape, and over a doublet, which shows where it ends."""
    spans = SAMPLES_A_PULSE, 4 * SAMPLES_A_PULSE
    return np.concatenate([paths[..., span:] - paths[..., :-span] for span in spans], axis=-1)
