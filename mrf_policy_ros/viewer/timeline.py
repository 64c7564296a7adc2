"""The controls of a replay: which episode, and when in it."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

import viser

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.viewer.server import FRAME_PERIOD, PageServer
from mrf_policy_ros.viewer.widgets import Line, Text, above_text

_LOOK_PERIOD = 1.0  # s between looks at the run's folder


class ReplayDrawing(Protocol):
    """Draws the episodes of one kind of run."""

    def open(self, file: Path) -> tuple[Line, float]:
        """Returns how the episode went and its duration in s, or raises InputError."""

    def show(self, time: float) -> None:
        """Draws the open episode at this time."""

    def clear(self) -> None:
        """Draws no episode."""

    def update(self) -> None:
        """Draws what the folder now holds besides episodes."""


class Timeline:
    """Opens the last episode first. Call `step` for each frame, from one thread.

    `find_files` gives those of the episodes so far, at least one. A name ends in its number.
    """

    def __init__(
        self, server: PageServer, replay: ReplayDrawing, find_files: Callable[[], Sequence[Path]]
    ) -> None:
        self._replay, self._find_files, gui = replay, find_files, server.gui
        self.episode: Any = gui.add_slider("Episode", 0, 1, 1, 0, order=above_text())
        self.time: Any = gui.add_slider("Time, s", 0.0, 1.0, 0.01, 0.0, order=above_text())
        self._button = gui.add_button("Play", icon=viser.Icon.PLAYER_PLAY, order=above_text())
        self._button.on_click(lambda _: self._play(self._started is None))
        self.time.on_update(lambda event: self._play(False) if event.client else None)
        self._banner, self._verdict = server.banner, Text(gui, order=0)
        self._started: float | None = None  # on the steady clock, while it plays
        self._opened: int | None = None
        self._is_readable = False
        self._shown: float | None = None
        self._files: dict[int, Path] = {}
        self.look_for_episodes()

    def look_for_episodes(self) -> None:
        self._looked = time.monotonic()
        numbered = ((file.stem.rpartition("_")[2], file) for file in self._find_files())
        is_first = not self._files
        if files := {int(number): file for number, file in numbered if number.isdecimal()}:
            self._files, self.episode.disabled = files, len(files) == 1
            self.episode.min, self.episode.max = min(files), max(files)
            if is_first:
                self.episode.value = max(files)
        self._banner.show(f"A replay, not the robot's present state. Episodes: {len(self._files)}")
        self._replay.update()

    def step(self) -> None:
        if time.monotonic() > self._looked + _LOOK_PERIOD:
            self.look_for_episodes()
        if (number := self.episode.value) != self._opened:
            self._open(number)
        if (started := self._started) is not None:
            self.time.value = min(round(time.monotonic() - started, 2), self.time.max)
            if self.time.value == self.time.max:
                self._play(False)
        if self._is_readable and self._shown != self.time.value:
            self._shown = self.time.value
            self._replay.show(self._shown)

    def run(self) -> None:
        while True:
            self.step()
            time.sleep(FRAME_PERIOD)

    def _open(self, number: int) -> None:
        self._opened, self._shown = number, None
        try:
            if number not in self._files:
                raise InputError("the run's folder has no file of it")
            verdict, duration = self._replay.open(self._files[number])
        except InputError as error:
            verdict, duration = Line(f"Episode {number} cannot be shown: {error}", "fault"), None
            self._replay.clear()
        self._is_readable = duration is not None
        self._verdict.show(verdict)
        self._play(False)
        self._button.disabled = self.time.disabled = not duration
        self.time.value, self.time.max = 0.0, max(round(duration or 0, 2), 0.01)

    def _play(self, playing: bool) -> None:
        start = self.time.value if self.time.value < self.time.max else 0.0
        self._started = time.monotonic() - start if playing else None
        self._button.label = "Pause" if playing else "Play"
        self._button.icon = viser.Icon.PLAYER_PAUSE if playing else viser.Icon.PLAYER_PLAY
