"""How a rig's readings and commands relate to the task's coordinates."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats


@dataclass(frozen=True, eq=False)
class Wiring:
    """position = sign * scale * (reading - offset), and command = actuator_sign * effort."""

    sign: Floats  # (joints,) 1 or -1
    offset: Floats  # (joints,) the reading at position 0
    scale: Floats  # (joints,) m or rad for one unit of the reading
    actuator_sign: Floats  # (actuators,) 1 or -1
    use_velocities: bool = True  # false: estimate them even where the rig reports some

    @classmethod
    def identity(cls, joints: int, actuators: int) -> "Wiring":
        return cls(np.ones(joints), np.zeros(joints), np.ones(joints), np.ones(actuators))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Wiring) and self.as_dict() == other.as_dict()

    def positions(self, readings: Floats) -> Floats:
        return self.sign * self.scale * (readings - self.offset)

    def velocities(self, rates: Floats) -> Floats:
        return self.sign * self.scale * rates

    def readings(self, positions: Floats) -> Floats:
        return self.offset + self.sign * positions / self.scale

    def commands(self, efforts: Floats) -> Floats:
        """Its own inverse: given commands, it returns efforts."""
        return self.actuator_sign * efforts + 0.0  # so that no zero is negative

    def as_dict(self) -> dict[str, Any]:
        return {name: np.asarray(values).tolist() for name, values in vars(self).items()}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Wiring":
        sign, offset, scale = np.array([saved[name] for name in ("sign", "offset", "scale")], float)
        use_velocities = bool(saved.get("use_velocities", True))
        return cls(sign, offset, scale, np.array(saved["actuator_sign"], float), use_velocities)
