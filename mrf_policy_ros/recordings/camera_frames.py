"""Pairs a camera's depth with its colour, from topics or from a bag. Times `now` are in s."""

import math
from collections import deque
from typing import Any

from mrf_policy_ros.recordings.images import MAX_SKEW, CameraFrame
from mrf_policy_ros.recordings.schemas import stamp_of

COLOR_PATIENCE = 2.0
"""How long a frame waits for its colour image before it goes without, in s."""
_SIMULTANEOUS = MAX_SKEW // 25


class FrameAssembler:
    """Takes messages in their order of arrival, and gives each the colour of the nearest stamp.

    At most `kept` of each topic are held, and older ones are dropped.
    """

    def __init__(self, topic: str, needs_info: bool, needs_color: bool, kept: int = 15) -> None:
        self._topic, self._needs_info, self._needs_color = topic, needs_info, needs_color
        self._info: Any = None
        self._waiting: deque[tuple[float, Any]] = deque(maxlen=kept if needs_color else 1)
        self._colors: deque[Any] = deque(maxlen=kept)

    @property
    def is_full(self) -> bool:
        return len(self._waiting) == self._waiting.maxlen

    @property
    def awaits_color(self) -> bool:
        """Whether `newest`, having just given nothing, will give a frame within COLOR_PATIENCE."""
        return bool(self._waiting) and not self._lacks_info()

    def add(self, message: Any, now: float) -> None:
        """A cloud or a depth image."""
        self._waiting.append((now, message))

    def add_info(self, message: Any, _now: float) -> None:
        self._info = message

    def add_color(self, message: Any, _now: float) -> None:
        if self._colors and stamp_of(message) < stamp_of(self._colors[-1]):
            self._colors.clear()  # time has jumped back
        self._colors.append(message)

    def take(self, now: float = math.inf) -> list[CameraFrame]:
        """The frames that have their colour, or can wait no longer, oldest first."""
        count = 0
        for index, (arrived, message) in enumerate([] if self._lacks_info() else self._waiting):
            is_due = now - arrived >= COLOR_PATIENCE or (index == 0 and self.is_full)
            if is_due or self._has_best_color(message):
                count = index + 1
        messages = [self._waiting.popleft()[1] for _ in range(count)]
        return [CameraFrame(m, self._info, self._color_for(m), self._topic) for m in messages]

    def newest(self, now: float) -> CameraFrame | None:
        """The last of `take`; or, if that goes without colour, the last to have arrived."""
        frames = self.take(now)
        if frames and frames[-1].color is None:
            frames += self.take()
        return frames[-1] if frames else None

    def _lacks_info(self) -> bool:
        return self._needs_info and self._info is None

    def _color_for(self, message: Any) -> Any:
        def skew(color: Any) -> int:
            return abs(stamp_of(color) - stamp_of(message))

        nearest = min(reversed(self._colors), key=skew, default=None)
        return nearest if nearest is not None and skew(nearest) <= MAX_SKEW else None

    def _has_best_color(self, message: Any) -> bool:
        """Whether no image that is still to come would be a better match."""
        if self._color_for(message) is None:
            return False
        return stamp_of(self._colors[-1]) > stamp_of(message) - _SIMULTANEOUS
