"""What a node's process does when it is told to stop. Imports nothing slow."""

import contextlib
import os
import signal
from collections.abc import Callable, Iterator

STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM]
if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
    STOP_SIGNALS.append(signal.SIGHUP)


def on_stop_signal(action: Callable[[], object]) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: action())


def ignore_stop_signals() -> None:
    """Python drops its handlers while it exits, when a second Ctrl-C would still kill it."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


@contextlib.contextmanager
def abandonable() -> Iterator[None]:
    """Marks slow work, such as compiling, during which nothing is unsaved or moving.

    A stop signal then ends the process at once instead of waiting for the work.
    """
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    on_stop_signal(lambda: os._exit(0))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
