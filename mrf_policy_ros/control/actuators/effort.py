"""Motors that push in proportion to their command."""

from dataclasses import dataclass
from typing import Any, ClassVar

from mrf_policy_ros.control.actuators.actuator import Actuator, Drive, Load

# rad/s, of a large swing that a full command is first guessed to sustain. Desktop pendulums manage
# twice that, and cranes a third.
_USUAL_PACE = 8.0


@dataclass(frozen=True)
class Effort(Actuator):
    """A calibrated force or torque."""

    name: ClassVar[str] = "effort"
    example: ClassVar[str] = "{command: effort, limit: 0.03}, or just 0.03"

    @property
    def entry(self) -> Any:
        return super().entry if self.unknowns else self.limit

    def unit(self, is_slider: bool) -> str:
        return "N" if is_slider else "N m"

    def limit_in_words(self, joint: str, is_slider: bool) -> str:
        return f"the {self.name} limit of {joint}, {self.limit:g} {self.unit(is_slider)},"

    def quantities(self, drive: Drive, load: Load, is_slider: bool) -> dict[str, float]:
        gain = (
            {f"drive's gain, {Effort.unit(self, is_slider)} a unit": drive.gain}
            if self.unknowns
            else {}
        )
        return gain | (
            {f"drive's dead band, {self.unit(is_slider)}": drive.dead_band}
            if drive.dead_band
            else {}
        )

    def first_guess(self, load: Load) -> Drive:
        return Drive()

    def effort_limit(self, drive: Drive, load: Load) -> float:
        return drive.gain * max(self.limit - drive.dead_band, self.limit / 2)

    def command(self, drive: Drive, effort: float, position: float, speed: float) -> float:
        return drive.error_for(effort)


@dataclass(frozen=True)
class EquivalentEffort(Effort):
    """What a planner is given in place of the `actual` actuator."""

    actual: Actuator

    @property
    def is_exact(self) -> bool:
        return self.actual.is_exact

    def limit_in_words(self, joint: str, is_slider: bool) -> str:
        return self.actual.limit_in_words(joint, is_slider)


@dataclass(frozen=True)
class Voltage(Effort):
    """Volts, duty, PWM counts or amperes, of unknown gain. Back-EMF counts as damping."""

    name: ClassVar[str] = "voltage"
    example: ClassVar[str] = "{command: voltage, limit: 10}"
    unknowns: ClassVar[tuple[str, ...]] = ("gain", "dead_band")

    def unit(self, is_slider: bool) -> str:
        return "units"

    def first_guess(self, load: Load) -> Drive:
        effort = load.inertia * load.excursion * _USUAL_PACE**2 + 2 * load.weight
        return Drive(gain=effort / self.limit)
