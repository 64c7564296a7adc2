"""Whether a drive is of the kind that its task says, from how its joint answered the nudges."""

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
# Of a joint's motion, left unexplained by its following the commands: below which it surely does,
# and above which it does not, even as a slack servo would.
_FOLLOWS, _STRAYS = 0.33, 0.7


def kind_fault(task: Task, response: Response) -> Fault | None:
    """For a joint that has moved."""
    name, stated = list(task.actuators.items())[response.actuator]
    joint = task.driven[response.actuator]
    own = _misfit(type(stated), response, joint, _MISREAD)
    for kind in KINDS.values():
        if kind is not type(stated) and _misfit(kind, response, joint, np.ones(1)) < min(
            _FOLLOWS, own / 2
        ):
            cause = Cause(f"its drive takes no {stated.name}: give its actuator as {kind.example}")
            return Fault(
                f"'{name}' moves as if its command were a {kind.name}",
                (cause,),
                zero_is_safe=stated.is_servo,
            )
    if stated.sets_motion and own > _STRAYS:
        return not_following(task, response.actuator, "does not follow its command")
    return None


def not_following(task: Task, actuator: int, symptom: str) -> Fault:
    """A position sent to another kind of drive keeps it running, so then only zero stops it."""
    name, stated = list(task.actuators.items())[actuator]
    others = [kind.name for kind in KINDS.values() if kind is not type(stated)]
    causes = (
        Cause(f"its drive takes no {stated.name}, but one of: {', '.join(others)}"),
        Cause("its commands and its readings differ in sign, zero or unit"),
    )
    return Fault(f"'{name}' {symptom}", causes, zero_is_safe=stated.is_servo)


def _misfit(kind: type[Actuator], response: Response, joint: int, factors: Floats) -> float:
    """At the best lag, delay and factor; 1 for a kind whose commands alone give no path."""
    dt, span = response.pulse / SAMPLES_A_PULSE, SAMPLES_A_PULSE
    if (path := kind.commanded_path(response.commands, dt)) is None:
        return 1.0
    moves, sent = (each[span:] - each[:-span] for each in (response.positions[:, joint], path))
    shifts = round(LONGEST_DELAY / dt)
    misfits = []
    for kept in (lag / (lag + dt) for lag in _LAGS):
        smooth = lfilter(
            [(1 - kept) ** 2], [1, -2 * kept, kept**2], np.append(np.zeros(shifts), sent)
        )
        delayed = np.lib.stride_tricks.sliding_window_view(smooth, len(moves))
        misfits.append(np.linalg.norm(factors[:, None, None] * delayed - moves, axis=2).min())
    return float(min(misfits) / (np.linalg.norm(moves) + 1e-300))
