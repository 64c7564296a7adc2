"""Matches a live camera's messages into frames. Times `now` are steady, in s."""

from collections import deque
from typing import Any

from mrf_policy_ros.recordings.images import MAX_SKEW, CameraFrame
from mrf_policy_ros.recordings.schemas import stamp_of

COLOR_PATIENCE = 2.0
"""How long a frame waits for its colour image before it goes without, in s."""
_KEPT = 15  # messages of each topic: half a second of a camera at 30 Hz
_SIMULTANEOUS = MAX_SKEW // 25


class LiveCamera:
    """Hands out the newest frame that is whole. Older ones are dropped."""

    def __init__(self, topic: str, needs_info: bool, needs_color: bool) -> None:
        self._topic, self._needs_info, self._needs_color = topic, needs_info, needs_color
        self._info: Any = None
        self._untaken: deque[Any] = deque(maxlen=_KEPT if needs_color else 1)
        self._colors: deque[Any] = deque(maxlen=_KEPT)
        self._waiting_since = 0.0

    def add(self, message: Any, now: float) -> None:
        """A cloud or a depth image."""
        if not self._untaken:
            self._waiting_since = now
        self._untaken.append(message)

    def add_info(self, message: Any, _now: float) -> None:
        self._info = message

    def add_color(self, message: Any, _now: float) -> None:
        if self._colors and stamp_of(message) < stamp_of(self._colors[-1]):
            self._colors.clear()  # time has jumped back
        self._colors.append(message)

    @property
    def awaits_color(self) -> bool:
        """Whether `take`, having just given nothing, will give a frame within COLOR_PATIENCE."""
        return bool(self._untaken) and not self._lacks_info()

    def take(self, now: float) -> CameraFrame | None:
        if self._lacks_info():
            return None
        waits = self._needs_color and now - self._waiting_since < COLOR_PATIENCE
        for count in range(len(self._untaken), 0, -1):
            message = self._untaken[count - 1]
            color = self._color_for(message)
            if not waits or self._is_final(message, color):
                for _ in range(count):
                    self._untaken.popleft()
                self._waiting_since = now
                return CameraFrame(message, self._info, color, self._topic)
        return None

    def _lacks_info(self) -> bool:
        return self._needs_info and self._info is None

    def _color_for(self, message: Any) -> Any:
        def skew(color: Any) -> int:
            return abs(stamp_of(color) - stamp_of(message))

        nearest = min(reversed(self._colors), key=skew, default=None)
        return nearest if nearest is not None and skew(nearest) <= MAX_SKEW else None

    def _is_final(self, message: Any, color: Any) -> bool:
        """Whether no image that is still to come would be a better match."""
        return color is not None and stamp_of(self._colors[-1]) > stamp_of(message) - _SIMULTANEOUS
