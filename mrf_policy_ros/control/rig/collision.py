"""Notices a driven joint that lost its speed faster than its motor and friction could take it."""

import math
from dataclasses import replace

import numpy as np

from mrf_policy_ros.control.model.local import LocalModel
from mrf_policy_ros.control.rig.fault import Cause, Fault, unit
from mrf_policy_ros.control.rig.trace import Trace
from mrf_policy_ros.control.task import Task

MOST_FRICTION = 0.8  # of an actuator's limit; with more, no plant can be controlled

_HINGE_FRICTION = 0.4  # likewise; a hinge has no rail to be rough
_UNCHECKED = 4.0  # how much harder than a first guess a motor may drive, if that was not measured
_UNFITTED_DELAY = 0.08  # s more than the rig check saw
_STAYS = 0.06  # s for which it must get no further
_NOISE = 0.002  # of its travel


def collision(trace: Trace, model: LocalModel, run_up: float, elapsed: float) -> Fault | None:
    """Looks for one in `elapsed` s that are just over, by the last `run_up` s before it."""
    task, rows = model.task, trace.since(trace.now - _STAYS - elapsed)
    times = trace.times[rows]
    earlier = trace.at(times[:1] - run_up)[0]
    for actuator, joint in enumerate(task.driven):
        positions = trace.positions[rows, joint]
        side = math.copysign(1, positions[0] - earlier[joint])
        noise = _NOISE * task.travel[joint] + trace.resolution[joint]
        apex = int((side * positions >= (side * positions).max() - noise).argmax())
        if times[apex] > trace.now - _STAYS or abs(positions[apex] - earlier[joint]) < 3 * noise:
            continue
        outward = side * (positions[apex] - task.start[joint]) > 0.1 * task.travel[joint]
        at_a_stop = outward and math.isfinite(task.limits[joint, int(side > 0)])
        if not (at_a_stop or trace.changed_at[joint] <= times[apex + 1]):
            continue
        # Braking as hard as it can, to an apex up to `noise` further on, it came from no further.
        braking = _hardest_braking(trace, model, actuator, side, times[apex], run_up)
        furthest = braking * run_up**2 / 2 + 2 * math.sqrt(braking * noise) * run_up + noise
        if side * (positions[apex] - trace.at(times[[apex]] - run_up)[0, joint]) > furthest:
            return _named(task, joint, positions[apex], side, at_a_stop)
    return None


def _hardest_braking(
    trace: Trace, model: LocalModel, actuator: int, side: float, time: float, run_up: float
) -> float:
    task, joint = model.task, model.task.driven[actuator]
    delay = model.delay + (0.01 if model.fitted else _UNFITTED_DELAY)
    sent = trace.held(np.linspace(time - run_up - delay, time, 20))[:, actuator]
    friction = MOST_FRICTION if task.sliders[joint] else _HINGE_FRICTION
    force = max((-side * sent).max() + friction * model.effort_limits[actuator], 0)
    state = trace.state(time)
    drive = model.drive(state)[actuator]
    drive *= 1 if model.fitted or model.measured else _UNCHECKED
    unforced = model.accelerations(state[None], np.zeros((1, len(task.driven))))[0, joint]
    return float(1.2 * drive * force + 2 * abs(unforced))


def _named(task: Task, joint: int, position: float, side: float, at_a_stop: bool) -> Fault:
    limits = task.limits.copy()
    limits[joint, int(side > 0)] = float(f"{position - side * 0.015 * task.travel[joint]:.2g}")
    stop = Cause("it hit an end stop inside its stated limits", replace(task, limits=limits))
    frozen = Cause("its encoder has frozen")
    causes = (stop, frozen) if at_a_stop else (frozen,)
    seen = f"'{task.joints[joint]}' stopped dead at {position:.3g} {unit(task, joint)}"
    return Fault(seen, causes, blind=True, crash=bool(np.isfinite(limits[joint]).any()))
