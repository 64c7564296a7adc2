"""The numbers of a drive that a fit may change, and the efforts' derivatives by them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.actuators.actuator import Drive
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel

QUICKEST = 120.0  # 1/s, of a drive's response: steps of 10 ms cannot follow a quicker one
_LOWEST = 0.1  # of its first guess, for a gain or a saturation
_DEAD_BAND = 0.05  # the prior's spread: of the limit, or of a tenth of a servo's large excursion


class DriveUnknown(NamedTuple):
    actuator: int
    field: str  # of its Drive
    spread: float
    lowest: float  # in spreads from the guess
    highest: float = math.inf

    @classmethod
    def of(cls, guess: RigidBodyModel, actuator: int, field: str) -> "DriveUnknown":
        kind, drive, load = guess.driven_joints(guess.task)[actuator]
        if field == "dead_band":
            return cls(
                actuator,
                field,
                _DEAD_BAND * (load.excursion / 10 if kind.is_servo else kind.limit),
                0.0,
            )
        value, highest = getattr(drive, field), math.inf
        if field == "speed_gain":
            highest = QUICKEST * load.inertia
        elif field == "gain" and kind.is_servo:
            highest = QUICKEST**2 * load.inertia
        return cls(actuator, field, value, _LOWEST - 1, max(highest / value - 1, 0.0))


def stated_unknowns(guess: RigidBodyModel) -> list[DriveUnknown]:
    """Those that each kind of actuator lists, but for a saturation that has not yet been seen."""
    return [
        DriveUnknown.of(guess, actuator, field)
        for actuator, kind in enumerate(guess.task.actuators.values())
        for field in kind.unknowns
        if math.isfinite(getattr(guess.drives[actuator], field))
    ]


def changed_drives(
    drives: Sequence[Drive], unknowns: Sequence[DriveUnknown], values: Floats
) -> tuple[Drive, ...]:
    changed = list(drives)
    for (actuator, field, spread, lowest, _), value in zip(unknowns, values.tolist(), strict=True):
        number = getattr(drives[actuator], field) + spread * max(value, lowest)
        changed[actuator] = changed[actuator]._replace(**{field: max(number, 0.0)})
    return tuple(changed)


def effort_slopes(model: RigidBodyModel, commands: Floats, states: Floats) -> dict[str, Floats]:
    """Each (rows, actuators): the efforts' derivatives by each field of Drive, and by `command`."""
    efforts, errors = model.motor_efforts(commands, states)
    gain, dead_band, _, saturation = np.transpose(model.drives)
    free = np.abs(efforts) < saturation
    return {
        "gain": free * errors,
        "dead_band": free * -gain * np.sign(errors),
        "speed_gain": free * -states[:, 2 * model.task.driven + 1],
        "saturation": ~free * np.sign(efforts),
        "command": free * gain * ((errors != 0) | (dead_band == 0)),
    }
