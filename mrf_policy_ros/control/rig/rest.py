"""Whether each joint rests where the task says that it does."""

import math
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.local import LocalModel
from mrf_policy_ros.control.rig.fault import unit
from mrf_policy_ros.control.task import Task

HOME_ANGLE = 0.12  # rad; a pendulum on a poor bearing comes to rest within this
HOME_SHARE = 0.04  # of a slider's travel
_GEARED = 1.0  # rad; a motor's friction may hold its joint this far from where it would hang
_WIDEST_SWING = 2.5  # rad; the middle of a wider one says little
_PAST_A_LIMIT = 0.03  # of the travel; limits are usually set a little inside the stops


def distance_from_home(task: Task, positions: Floats) -> Floats:
    """(joints,) from the start, where up to 1 counts as there. A reaction wheel is always there."""
    away = np.abs(task.difference(positions, task.start))
    free = task.wraps & np.isnan(task.goal)
    return ~free * away / np.where(task.sliders, HOME_SHARE * task.travel, HOME_ANGLE)


@dataclass(frozen=True)
class Misplaced:
    joint: int
    seen: str
    sentence: str  # the cause, with a place for the joint's name
    offset: float  # that puts it at its start


def misplaced(
    model: LocalModel, task: Task, times: Floats, readings: Floats, rested_at: float
) -> list[Misplaced]:
    """The joints that `task`'s wiring puts in the wrong place. All rested until `rested_at`."""
    positions = task.wiring.positions(readings)
    passive = task.passive
    swung_about = np.average(positions, axis=0, weights=np.hanning(len(times) + 2)[1:-1])
    rest = np.where(passive, swung_about, positions[times <= rested_at].mean(axis=0))
    away = np.abs(task.difference(rest, task.start))

    pulled = np.abs(model.stiffness(task.start)).max(axis=0) > 1e-3 * model.frequency**2
    hangs = pulled & (np.ptp(positions, axis=0) < _WIDEST_SWING)
    # A passive joint hangs askew by as much as the driven hinges that carry it.
    askew = away[pulled & ~passive & ~task.sliders].sum()
    allowed = np.where(task.sliders, HOME_SHARE * task.travel, HOME_ANGLE + askew)
    allowed[~passive] = np.where(task.sliders, np.inf, _GEARED)[~passive]
    outside = np.maximum(task.limits[:, 0] - rest, rest - task.limits[:, 1])
    outside = outside > _PAST_A_LIMIT * task.travel
    wrong = np.flatnonzero(outside | (hangs & (away > allowed))).tolist()
    return [_described(task, joint, rest, passive[joint], outside[joint]) for joint in wrong]


def _described(task: Task, joint: int, rest: Floats, passive: bool, outside: bool) -> Misplaced:
    wiring, start = task.wiring, task.start[joint]
    reading = wiring.readings(rest)[joint]
    offset = reading - wiring.sign[joint] * start / wiring.scale[joint]
    if task.wraps[joint]:  # of the equivalent offsets, the usual ones: 0 and pi
        turn = 2 * math.pi / wiring.scale[joint]
        offset = (offset + turn / 4) % turn - turn / 4
    where = "outside its limits" if outside else f"not its start, {start:.3g}"
    seen = (
        f"at rest '{task.joints[joint]}' reads {reading:.4g}, which makes its position "
        f"{rest[joint]:.3g} {unit(task, joint)}, {where}"
    )
    proviso = "" if passive else ", if it now stands at its start"
    return Misplaced(joint, seen, f"the zero of {{}} is off{proviso}", float(f"{offset:.5g}"))
