"""How a rig's readings and commands relate to the task's coordinates."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.errors import InputError


@dataclass(frozen=True, eq=False)
class Wiring:
    """position = sign * scale * (reading - offset), and each command is multiplied by its sign."""

    sign: Floats  # (joints,) 1 or -1
    offset: Floats  # (joints,) the reading at position 0
    scale: Floats  # (joints,) m or rad for one unit of the reading
    actuator_sign: Floats  # (actuators,) 1 or -1
    use_velocities: bool = True  # false: estimate them even where the rig reports some
    swaps: tuple[int, ...] = ()  # `sources`, where the rig reports joints under each other's names

    @classmethod
    def identity(cls, joints: int, actuators: int) -> "Wiring":
        return cls(np.ones(joints), np.zeros(joints), np.ones(joints), np.ones(actuators))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Wiring) and self.as_dict() == other.as_dict()

    @property
    def sources(self) -> Ints:
        """(joints,) for each, the joint under whose name the rig reports it.

        The methods below take and give readings that are already in this order.
        """
        return np.array(self.swaps or range(len(self.sign)))

    def reading_from(self, sources: ArrayLike) -> "Wiring":
        order = np.asarray(sources).tolist()
        if sorted(order) != list(range(len(self.sign))):
            raise InputError("wiring: two joints read the same one; a swap needs 'reads' on both")
        return replace(self, swaps=() if order == sorted(order) else tuple(order))

    def positions(self, readings: Floats) -> Floats:
        return self.sign * self.scale * (readings - self.offset)

    def velocities(self, rates: Floats) -> Floats:
        return self.sign * self.scale * rates

    def readings(self, positions: Floats) -> Floats:
        return self.offset + self.sign * positions / self.scale

    def as_dict(self) -> dict[str, Any]:
        entries = {name: np.asarray(values).tolist() for name, values in vars(self).items()}
        return {name: values for name, values in entries.items() if values != []}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Wiring":
        sign, offset, scale = np.array([saved[name] for name in ("sign", "offset", "scale")], float)
        use_velocities = bool(saved.get("use_velocities", True))
        wiring = cls(sign, offset, scale, np.array(saved["actuator_sign"], float), use_velocities)
        return wiring.reading_from(saved.get("swaps", wiring.sources))
