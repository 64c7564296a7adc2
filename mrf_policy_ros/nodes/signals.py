"""When a node's process stops: on a signal, or once its launcher has gone. Imports nothing slow."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM]
if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
    STOP_SIGNALS.append(signal.SIGHUP)

_LAUNCHER_VARIABLE = "MRF_POLICY_LAUNCHER"
_PARENT = os.getppid()  # taken before the slow imports, during which the parent may end
_WATCH_PERIOD = 0.05  # s


def on_stop_signal(action: Callable[[], object]) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: action())


def ignore_stop_signals() -> None:
    """Python drops its handlers while it exits, when a second Ctrl-C would still kill it."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


@contextlib.contextmanager
def handling(numbers: Iterable[signal.Signals], handler: Callable[..., object]) -> Iterator[None]:
    """Gives these signals to `handler`, and afterwards back to those that had them."""
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def abandonable() -> contextlib.AbstractContextManager[None]:
    """Marks slow work, such as compiling, during which nothing is unsaved or moving.

    A stop signal then ends the process at once instead of waiting for the work.
    """
    return handling(STOP_SIGNALS, lambda *_: os._exit(0))


def launcher_environment() -> dict[str, str]:
    """Names this process to a node, which may start too late to see it, or behind a debugger."""
    return {_LAUNCHER_VARIABLE: str(os.getpid())}


def has_launcher() -> bool:
    return _LAUNCHER_VARIABLE in os.environ


def stop_with_launcher() -> None:
    """Sends this process SIGTERM once its launcher has gone, so that no rig is left driven.

    Unless it was named, the launcher is the parent, which only a node under nohup may outlive.
    """
    parent = _PARENT if signal.SIGHUP in STOP_SIGNALS else 0
    if launcher := int(os.environ.pop(_LAUNCHER_VARIABLE, parent)):
        threading.Thread(target=_watch, args=[launcher], daemon=True).start()


def is_running(pid: int) -> bool:
    """False for a zombie too: a killed process stays one until its own parent waits for it."""
    try:
        os.kill(pid, 0)
        state = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0]
    except ProcessLookupError:
        return False
    except OSError:  # another user's process, as under systemd
        return True
    return state not in (b"Z", b"X")


def _watch(launcher: int) -> None:
    while is_running(launcher):
        time.sleep(_WATCH_PERIOD)
    os.kill(os.getpid(), signal.SIGTERM)
    with contextlib.suppress(OSError):  # the launcher may have been reading this pipe
        print(f"stopping: process {launcher}, which started this node, has gone", file=sys.stderr)
