"""A pybullet connection of one's own, without the library's chatter."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator
from typing import Any

from mrf_policy_ros.errors import InputError

GRAVITY = 9.81


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Discards what native code prints, which Python's own redirection does not reach."""
    sys.stdout.flush()
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    with open(os.devnull, "wb") as sink:
        for stream in saved:
            os.dup2(sink.fileno(), stream)
    try:
        yield
    finally:
        sys.stdout.flush()
        ctypes.CDLL(None).fflush(None)
        for stream, original in saved.items():
            os.dup2(original, stream)
            os.close(original)


def connect(gui: bool = False) -> Any:
    """A client with gravity along -z. It has pybullet's functions and constants as attributes."""
    if gui and not os.environ.get("DISPLAY"):
        raise InputError("gui is true, but there is no display (DISPLAY is not set)")
    with silenced():
        import pybullet
        from pybullet_utils.bullet_client import BulletClient

        client = BulletClient(pybullet.GUI if gui else pybullet.DIRECT)
    client.configureDebugVisualizer(client.COV_ENABLE_GUI, 0)
    client.setGravity(0, 0, -GRAVITY)
    return client
