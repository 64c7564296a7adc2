"""What every command passes through, and where the safe ones come from."""

from collections.abc import Sequence

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.actuators.actuator import Actuator


class CommandGate:
    """Remembers the last commands, since a stepper may only change them gradually.

    `bounds` (actuators, 2) hold each one's lowest and highest. `period` is in s.
    """

    def __init__(self, actuators: Sequence[Actuator], bounds: Floats, period: float) -> None:
        self._actuators, self._bounds, self._period = actuators, bounds, period
        self.last = self._resting(np.full(len(actuators), np.nan))  # NaN for a servo not yet told
        self._rest: Floats | None = None

    @property
    def is_at_rest(self) -> bool:
        """Whether the last commands leave the rig at rest, so that no more need be sent."""
        rest = self._resting(np.full(len(self.last), np.nan)) if self._rest is None else self._rest
        return bool((self.last == rest).all())

    def passed(self, commands: Floats, is_bounded: bool = True) -> Floats:
        """The nearest to `commands` that may follow the last."""
        self._rest, (lowest, highest) = None, self._bounds.T
        if not np.isfinite(commands).all():
            commands = self._resting(self.last)
        if is_bounded:
            commands = np.minimum(np.maximum(commands, lowest), highest)
        return self._towards(commands, self._period)

    def safe(self, positions: Floats, period: float) -> Floats | None:
        """The next on the way to rest, `period` s after the last. None if a servo's is not known.

        A servo holds the first `positions` (actuators,) that it is given, since following them
        would let it sink. For NaN, it holds its last command.
        """
        if self._rest is None:
            rest = self._resting(np.where(np.isnan(positions), self.last, positions))
            if np.isnan(rest).any():
                return None
            self._rest = rest
        return self._towards(self._rest, min(period, self._period))

    def _resting(self, positions: Floats) -> Floats:
        pairs = zip(self._actuators, positions.tolist(), strict=True)
        return np.array([actuator.resting_command(position) for actuator, position in pairs])

    def _towards(self, commands: Floats, period: float) -> Floats:
        steps = zip(self._actuators, commands.tolist(), self.last.tolist(), strict=True)
        self.last = np.array([actuator.limited(new, old, period) for actuator, new, old in steps])
        return self.last
