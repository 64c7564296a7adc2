"""What a run's nodes are doing, what went wrong lately, and what came of pressing Stop."""

import time
from collections import deque
from typing import NamedTuple

from mrf_policy_ros.viewer.server import PageServer
from mrf_policy_ros.viewer.widgets import Line, Text

_SILENT = 5.0  # s; a node reports every second unless it is busy
_ANSWER_TIME = 3.0  # s for which the answer to Stop stays in sight
_FAULTS_KEPT = 3


class _Report(NamedTuple):
    message: str
    is_fault: bool
    heard: float

    @property
    def age(self) -> float:
        return time.monotonic() - self.heard

    @property
    def is_disarmed(self) -> bool:
        return self.message.startswith("disarmed")


class StatusPanel:
    """The banner gives the state of the node `driver`, which moves the robot or plans for it.

    "Stopped" is only ever that node's latest word, never the memory of a press.
    """

    def __init__(self, server: PageServer, driver: str, enable: str) -> None:
        self._banner, self._driver, self._enable = server.banner, driver, enable
        self._text = Text(server.gui)
        self._reports: dict[str, _Report] = {}
        self._answer: _Report | None = None
        self._past_faults: deque[str] = deque(maxlen=_FAULTS_KEPT)
        self.refresh()

    def answer(self, message: str, is_fault: bool = False) -> None:
        """What came of pressing Stop."""
        self._answer = _Report(f"{_clock()} {message}", is_fault, time.monotonic())
        self._show_banner()

    def report(self, node: str, message: str, is_fault: bool) -> None:
        """A fault stays in sight after its node has moved on."""
        last, new = self._reports.get(node), _Report(message, is_fault, time.monotonic())
        if last and last.is_fault and not is_fault:
            self._past_faults.appendleft(f"Until {_clock()}, {node}: {last.message}")
        if node == self._driver and last and last.is_disarmed and not new.is_disarmed:
            self._answer = None
        self._reports[node] = new
        self.refresh()

    def refresh(self) -> None:
        lines = []
        for node, report in sorted(self._reports.items()):
            silence = f" (last heard {report.age:.0f} s ago)" if report.age > _SILENT else ""
            style = "fault" if report.is_fault else "plain"
            lines.append(Line(f"{node}: {report.message}{silence}", style))
        self._text.show(*lines, *(Line(fault, "faint") for fault in self._past_faults))
        self._show_banner()

    def _show_banner(self) -> None:
        (text, is_fault), answer = self._state(), self._answer
        if answer and answer.age < _ANSWER_TIME:
            text, is_fault = f"{answer.message} | {text}", is_fault or answer.is_fault
        self._banner.show(text, is_fault)

    def _state(self) -> tuple[str, bool]:
        if (report := self._reports.get(self._driver)) is None:
            return f"Waiting for {self._driver}", False
        if report.age > _SILENT:
            silence = f"No word from {self._driver} for {report.age:.0f} s"
            return f"{silence}: it is busy, out of reach, or has finished", True
        if report.is_disarmed and not report.is_fault:
            return f"Stopped. To go on, call {self._enable} with true.", False
        return report.message[:1].upper() + report.message[1:], report.is_fault


def _clock() -> str:
    return time.strftime("%H:%M:%S")
