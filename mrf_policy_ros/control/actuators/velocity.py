"""Steppers, and drives with a speed loop of their own."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.actuators.actuator import Actuator, Drive, Load

_USUAL_LAG = 0.01  # s


@dataclass(frozen=True)
class Velocity(Actuator):
    """The joint follows, whatever hangs on it. Asked for more `acceleration`, it may lose steps."""

    acceleration: float

    name: ClassVar[str] = "velocity"
    example: ClassVar[str] = "{command: velocity, limit: 1.0, acceleration: 14}"
    topic: ClassVar[str] = "velocity_controller/commands"
    unknowns: ClassVar[tuple[str, ...]] = ("gain", "speed_gain")
    sets_motion: ClassVar[bool] = True

    def unit(self, is_slider: bool) -> str:
        return "m/s" if is_slider else "rad/s"

    def limit_in_words(self, joint: str, is_slider: bool) -> str:
        return f"the acceleration of {joint}, {self.acceleration:g} {self.unit(is_slider)}²,"

    def quantities(self, drive: Drive, load: Load, is_slider: bool) -> dict[str, float]:
        return {
            "drive's speed, over its command": _speed_ratio(drive),
            "drive's lag, s": self.lag(drive, load),
        }

    def first_guess(self, load: Load) -> Drive:
        return Drive(gain=load.inertia / _USUAL_LAG, speed_gain=load.inertia / _USUAL_LAG)

    def effort_limit(self, drive: Drive, load: Load) -> float:
        return load.inertia * self.acceleration * _speed_ratio(drive)

    def top_speed(self, drive: Drive, load: Load) -> float:
        return min(load.speed_limit, self.limit * _speed_ratio(drive))

    def lag(self, drive: Drive, load: Load) -> float:
        return load.inertia / drive.speed_gain

    def command(self, drive: Drive, effort: float, position: float, speed: float) -> float:
        return speed / _speed_ratio(drive)

    def limited(self, command: float, previous: float, period: float) -> float:
        step = self.acceleration * period
        return min(
            max(super().limited(command, previous, period), previous - step), previous + step
        )

    @staticmethod
    def commanded_path(commands: Floats, dt: float) -> Floats:
        return dt * np.cumsum(commands, axis=0)


def _speed_ratio(drive: Drive) -> float:
    """The joint's speed for a unit of command: 1, unless a pulley is not quite as drawn."""
    return drive.gain / drive.speed_gain
