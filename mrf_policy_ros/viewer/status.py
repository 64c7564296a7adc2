"""What a run's nodes are doing, what went wrong lately, and the button that stops it all."""

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import viser

from mrf_policy_ros.viewer.widgets import Line, Text

_SILENT = 5.0  # s; a node reports every second unless it is busy
_FAULTS_KEPT = 3


class _Report(NamedTuple):
    message: str
    is_fault: bool
    heard: float


class StatusPanel:
    """`stop` disarms the run. There is no way back from here: nothing on the page starts a rig."""

    def __init__(self, gui: viser.GuiApi, stop: Callable[[], None] | None) -> None:
        if stop:
            button = gui.add_button("Stop", color="red", icon=viser.Icon.HAND_STOP)
            button.on_click(lambda _: stop())
        self._answer, self._text = Text(gui), Text(gui, Line("Waiting for the nodes", "faint"))
        self._reports: dict[str, _Report] = {}
        self._past_faults: deque[str] = deque(maxlen=_FAULTS_KEPT)

    def answer(self, message: str, is_fault: bool = False) -> None:
        """What came of pressing Stop."""
        self._answer.show(Line(f"{_clock()} {message}", "fault" if is_fault else "strong"))

    def report(self, node: str, message: str, is_fault: bool) -> None:
        """A fault stays in sight after its node has moved on."""
        last = self._reports.get(node)
        if last and last.is_fault and not is_fault:
            self._past_faults.appendleft(f"Until {_clock()}, {node}: {last.message}")
        self._reports[node] = _Report(message, is_fault, time.monotonic())
        self.refresh()

    def refresh(self) -> None:
        lines = []
        for node, (message, is_fault, heard) in sorted(self._reports.items()):
            age = time.monotonic() - heard
            silence = f" (last heard {age:.0f} s ago)" if age > _SILENT else ""
            lines.append(Line(f"{node}: {message}{silence}", "fault" if is_fault else "plain"))
        if lines:
            self._text.show(*lines, *(Line(fault, "faint") for fault in self._past_faults))


def _clock() -> str:
    return time.strftime("%H:%M:%S")
