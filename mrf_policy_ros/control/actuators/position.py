"""Position servos."""

import math
from dataclasses import dataclass, field
from typing import ClassVar

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.actuators.actuator import Actuator, Drive, Load

_USUAL_BANDWIDTH = 30.0  # rad/s
# s in which a servo is taken to reach its top speed, or make a large excursion, until it has been
# seen to saturate. Hobby servos and Dynamixels take 0.05 to 0.1 s over the first.
_RISE_TIME = 0.1
_FULL_SPEED = 0.8  # of that at which damping would take all of its effort


@dataclass(frozen=True)
class Position(Actuator):
    """A PD loop that saturates, with its gears' play as a dead band. It has the joint's limits."""

    limit: float = field(default=math.inf, init=False)

    name: ClassVar[str] = "position"
    example: ClassVar[str] = "{command: position}"
    topic: ClassVar[str] = "position_controller/commands"
    unknowns: ClassVar[tuple[str, ...]] = ("gain", "speed_gain", "dead_band", "saturation")
    sets_motion: ClassVar[bool] = True
    is_servo: ClassVar[bool] = True

    def unit(self, is_slider: bool) -> str:
        return "m" if is_slider else "rad"

    def limit_in_words(self, joint: str, is_slider: bool) -> str:
        return f"the strength of the servo of {joint}"

    def quantities(self, drive: Drive, load: Load, is_slider: bool) -> dict[str, float]:
        unit = self.unit(is_slider)
        return {
            "drive's bandwidth, rad/s": math.sqrt(drive.gain / load.inertia),
            "drive's lag, s": (drive.speed_gain + load.damping) / drive.gain,
            f"drive's play, {unit}": 2 * drive.dead_band,
            f"drive's greatest acceleration, {unit}/s²": drive.saturation / load.inertia,
        }

    def first_guess(self, load: Load) -> Drive:
        stiffness = load.inertia * _USUAL_BANDWIDTH**2
        return Drive(gain=stiffness, speed_gain=2 * stiffness / _USUAL_BANDWIDTH)

    def effort_limit(self, drive: Drive, load: Load) -> float:
        usual = load.inertia * min(load.speed_limit, load.excursion / _RISE_TIME) / _RISE_TIME
        return min(usual, self._spare_effort(drive, load))

    def top_speed(self, drive: Drive, load: Load) -> float:
        unopposed = self._spare_effort(drive, load) / max(load.damping, 1e-30)
        return min(load.speed_limit, _FULL_SPEED * unopposed)

    def command(self, drive: Drive, effort: float, position: float, speed: float) -> float:
        return position + drive.error_for(effort, speed)

    def resting_command(self, position: float) -> float:
        return position

    @staticmethod
    def commanded_path(commands: Floats, dt: float) -> Floats:
        return commands

    def _spare_effort(self, drive: Drive, load: Load) -> float:
        return max(drive.saturation - load.weight, drive.saturation / 4)
