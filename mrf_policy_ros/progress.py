"""Tells the person at the terminal what a slow step is doing, so that no wait looks like a hang."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable

from tqdm import tqdm

COMPILING = "compiling, which is slow only the first time"
DELAY = 2.0  # s before the first line
_BACKOFF, _LONGEST_WAIT = (
    15,
    300.0,
)  # the second comes after so many delays; then waits double, to s
_REDRAW = 0.2  # s
_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"
_CLOCK = "{desc}: {elapsed}"


class Progress:
    """Shows a step that outlasts `delay`, from a thread, so the step need not call back.

    A terminal gets one bar, which is wiped afterwards. A pipe, as under `ros2 launch`, gets a whole
    line, and then ever rarer ones; so does `say`, which suits processes that share a terminal.

        with Progress("teaching") as progress:
            training_set.fit(progress)

    Attributes:
        doing: The step, in words. It may be changed as the work goes on.
        share: How much is done, from 0 to 1; None until the instance is called with one.
    """

    def __init__(
        self, doing: str, say: Callable[[str], object] | None = None, delay: float = DELAY
    ) -> None:
        self.doing = doing
        self.share: float | None = None
        self._say, self._delay = say, delay
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def __call__(self, share: float) -> None:
        self.share = share

    def __enter__(self) -> "Progress":
        self._start = time.time()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()

    def _show(self) -> None:
        with contextlib.suppress(OSError):  # a closed pipe must not disturb the work
            if self._say is None and sys.stderr.isatty():
                self._draw_bar()
            else:
                self._write_lines(self._say or (lambda line: print(line, file=sys.stderr)))

    def _write_lines(self, say: Callable[[str], object]) -> None:
        wait = self._delay
        while not self._ended.wait(wait):
            wait = min(max(2 * wait, _BACKOFF * self._delay), _LONGEST_WAIT)
            share = "" if self.share is None else f"{self.share:.0%}, "
            say(f"{self.doing}: {share}{time.time() - self._start:.0f} s")

    def _draw_bar(self) -> None:
        if self._ended.wait(self._delay / 2):
            return
        with tqdm(desc=self.doing, total=1, leave=False, bar_format=_CLOCK) as bar:
            bar.start_t = self._start
            while not self._ended.wait(_REDRAW):
                bar.n, bar.bar_format = self.share or 0, _CLOCK if self.share is None else _BAR
                bar.set_description_str(self.doing)
