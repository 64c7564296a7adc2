"""Names a rig's fault from the record of its check: first the motors, then how joints are read."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from mrf_policy_ros.arrays import Bools
from mrf_policy_ros.control.model.local import LocalModel
from mrf_policy_ros.control.rig.calibration import calibration_fault
from mrf_policy_ros.control.rig.fault import Cause, Fault
from mrf_policy_ros.control.rig.nudge import OLD, SAMPLES_A_PULSE, Response, excursions
from mrf_policy_ros.control.rig.trace import Trace
from mrf_policy_ros.control.task import Task

FOLLOWS = 0.5  # the correlation with a pushed mass from which a joint counts as answering
_SWINGING = 0.04  # of a joint's travel, in one pulse and before any nudge


def diagnose(
    model: LocalModel, trace: Trace, rested_at: float, responses: Sequence[Response], lag: float
) -> Fault | None:
    """The record was at rest until `rested_at`. Its stamps lag this computer's by `lag` s."""
    task = model.task
    if swapped := _swapped(task, responses):
        return swapped
    for response in responses:
        unrest = excursions(trace, response.pulse, trace.times[0], rested_at)
        moved = response.excursions > 2 * unrest + 2 * trace.resolution
        if fault := _unanswered(task, response, moved, lag):
            swung = (unrest > np.maximum(_SWINGING * task.travel, 4 * trace.resolution)).any()
            restless = Cause("it was not at rest: let it hang still, and enable it again")
            return replace(fault, causes=(restless, *fault.causes)) if swung else fault
    return calibration_fault(model, trace, rested_at, responses) or _velocities(task, responses)


def _swapped(task: Task, responses: Sequence[Response]) -> Fault | None:
    """Whatever the inertias, the product of the gains is largest with each motor on its joint."""
    gains = np.array([np.abs(each.gains * (each.fit > FOLLOWS))[task.driven] for each in responses])
    logs, names = np.log(gains + 1e-12), list(task.actuators)
    _, joints = linear_sum_assignment(logs, maximize=True)
    chosen = np.arange(len(names)), joints
    if logs[chosen].sum() < logs.trace() + np.log(1.5) or not gains[chosen].all():
        return None
    seen = [f"the command for '{names[a]}' moves '{names[j]}'" for a, j in enumerate(joints)]
    mended = replace(task, actuators={names[j]: task.actuators[names[j]] for j in joints})
    wrong = [text for actuator, text in enumerate(seen) if joints[actuator] != actuator]
    causes = Cause("the motors are swapped", mended), Cause("those joints' encoders are swapped")
    return Fault(", and ".join(wrong), causes)


def _unanswered(task: Task, response: Response, moved: Bools, lag: float) -> Fault | None:
    joint = task.driven[response.actuator]
    name = task.joints[joint]
    old = Cause(
        f"the states are really {lag:.1f} s old, as their stamps say: find what queues them"
    )
    if response.fit[joint] > FOLLOWS:
        late = response.delays[joint] >= OLD
        return Fault(f"'{name}' answers its motor {lag:.1f} s late", (old,)) if late else None
    if moved[joint]:
        seen = f"'{name}' moves, but not as its motor is told"
        causes = [
            Cause("something else commands the motor, or moves the rig"),
            Cause("the motor drives another joint, or its belt slips"),
            Cause("commands or states are delayed by over 0.16 s"),
            Cause(f"its drive takes no {task.actuators[name].name}, but another kind of command"),
        ]
    elif others := [f"'{task.joints[j]}'" for j in np.flatnonzero(moved & (response.fit > 0.3))]:
        seen = f"the motor of '{name}' moves {' and '.join(others)}, but '{name}' reads no motion"
        causes = [
            Cause(f"the encoder of '{name}' is frozen or unplugged"),
            Cause("the motor drives another joint, or the joints' names are swapped"),
        ]
    else:
        seen = f"'{name}' does not move, even under its largest effort"
        causes = [
            Cause("its motor is off, or its controller is not active on the command topic"),
            Cause("it is jammed, or its limit is too little to overcome friction"),
            Cause(f"its drive takes no {task.actuators[name].name}, but another kind of command"),
            Cause("every reading is frozen"),
        ]
    return Fault(seen, (old, *causes) if lag else tuple(causes))


def _velocities(task: Task, responses: Sequence[Response]) -> Fault | None:
    """The reported velocities must add up to the change in position."""
    lag = 2 * SAMPLES_A_PULSE
    for response in responses:
        moves = response.positions[lag:] - response.positions[:-lag]
        sums = np.cumsum(response.velocities, axis=0) * response.pulse / SAMPLES_A_PULSE
        reported = sums[lag:] - sums[:-lag]
        for joint in np.flatnonzero(response.fit > FOLLOWS):
            ratio = reported[:, joint] @ moves[:, joint] / (moves[:, joint] @ moves[:, joint])
            if ratio < 0.25 or ratio > 3:  # NaN, where none are reported, is neither
                times = "zero" if abs(ratio) < 0.005 else f"{ratio:.2g} times its motion"
                mended = replace(task, wiring=replace(task.wiring, use_velocities=False))
                cause = Cause(
                    "the driver's velocities are wrong, so they must be estimated", mended
                )
                return Fault(
                    f"the velocity reported for '{task.joints[joint]}' is {times}", (cause,)
                )
    return None
