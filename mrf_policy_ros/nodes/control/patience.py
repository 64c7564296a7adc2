"""How long an armed controller has waited, so that no phase waits without end."""

import time
from collections import defaultdict

_LONGEST_TICK = 0.1  # s. A longer gap between two questions was not spent waiting.


class Patience:
    def __init__(self) -> None:
        self._waited: defaultdict[str, float] = defaultdict(float)
        self._asked_at = time.monotonic()

    def renew(self) -> None:
        """For when the run has made progress."""
        self._waited.clear()

    def has_run_out(self, phase: str, limit: float) -> bool:
        """Ask at every tick of the wait. `limit` is in s."""
        before, self._asked_at = self._asked_at, time.monotonic()
        self._waited[phase] += min(self._asked_at - before, _LONGEST_TICK)
        return self._waited[phase] > limit
