"""The controls of a replay: which episode, and when in it."""

import time
from collections.abc import Callable
from typing import Any

import viser

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.viewer.server import FRAME_PERIOD, PageServer
from mrf_policy_ros.viewer.widgets import Line, Text

Opened = tuple[Line, float]  # how an episode went, and its duration in s


class Timeline:
    """Opens the last episode first. Call `step` for each frame, from one thread.

    Args:
        open_episode: Loads the one with this index, or raises InputError.
        show: Draws the open episode at this time.
    """

    def __init__(
        self,
        server: PageServer,
        count: int,
        open_episode: Callable[[int], Opened],
        show: Callable[[float], None],
    ) -> None:
        self._open_episode, self._show, gui = open_episode, show, server.gui
        self.episode = gui.add_slider("Episode", 1, count, 1, count, visible=count > 1)
        self.time: Any = gui.add_slider("Time, s", 0.0, 1.0, 0.01, 0.0)
        self._button = gui.add_button("Play", icon=viser.Icon.PLAYER_PLAY)
        self._button.on_click(lambda _: self._play(self._started is None))
        self.time.on_update(lambda event: self._play(False) if event.client else None)
        self._verdict = Text(gui)
        self._started: float | None = None  # on the steady clock, while it plays
        self._opened, self._is_readable = 0, False
        self._shown: float | None = None

    def step(self) -> None:
        if (number := self.episode.value) != self._opened:
            self._open(number)
        if (started := self._started) is not None:
            self.time.value = min(round(time.monotonic() - started, 2), self.time.max)
            if self.time.value == self.time.max:
                self._play(False)
        if self._is_readable and self._shown != self.time.value:
            self._shown = self.time.value
            self._show(self._shown)

    def run(self) -> None:
        while True:
            self.step()
            time.sleep(FRAME_PERIOD)

    def _open(self, number: int) -> None:
        self._opened, self._shown = number, None
        try:
            verdict, duration = self._open_episode(min(max(number, 1), int(self.episode.max)) - 1)
        except InputError as error:
            verdict, duration = Line(str(error), "fault"), None
        self._is_readable = duration is not None
        self._verdict.show(verdict)
        self._play(False)
        self.time.value, self.time.max = 0.0, max(round(duration or 0, 2), 0.01)

    def _play(self, playing: bool) -> None:
        start = self.time.value if self.time.value < self.time.max else 0.0
        self._started = time.monotonic() - start if playing else None
        self._button.label = "Pause" if playing else "Play"
        self._button.icon = viser.Icon.PLAYER_PAUSE if playing else viser.Icon.PLAYER_PLAY
