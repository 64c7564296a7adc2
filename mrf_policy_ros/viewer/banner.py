"""The bar across the top of a page: its name, its present state, and Stop.

It is no part of viser, whose panels scroll, fold away and wait behind the scene's messages. It has
a websocket of its own, on which silence tells the browser that the connection is lost.
"""

import asyncio
import contextlib
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from websockets.exceptions import ConnectionClosed

from mrf_policy_ros.viewer.widgets import printable

PATH = "/banner"
_HTML = Path(__file__).parent / "data" / "banner.html"
_POLL, _HEARTBEAT, _FAREWELL = 0.05, 1.0, 1.0  # s


class Banner:
    """Any thread may change it. With `on_stop`, it has a Stop button that calls that."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.on_stop: Callable[[], None] | None = None
        self._state = "", ""
        self._tabs = 0

    def show(self, text: str, is_fault: bool = False) -> None:
        if not self._has_ended:
            self._state = text, "fault" if is_fault else ""

    def end(self, text: str) -> None:
        """Leaves every tab with `text`, in place of a lost connection. Only the first counts."""
        if not self._has_ended:
            self._state = text, "over"
        deadline = time.monotonic() + _FAREWELL
        while self._tabs and time.monotonic() < deadline:
            time.sleep(_POLL)

    def added_to(self, page: bytes) -> bytes:
        return page.replace(b"<body>", b"<body>" + _HTML.read_bytes(), 1)

    async def serve(self, socket: Any) -> None:
        """Keeps one tab up to date."""
        self._tabs += 1
        try:
            with contextlib.suppress(ConnectionClosed):
                await self._talk_to(socket)
        finally:
            self._tabs -= 1

    @property
    def _has_ended(self) -> bool:
        return self._state[1] == "over"

    async def _talk_to(self, socket: Any) -> None:
        sent, due, style = "", 0.0, ""
        while style != "over":
            text, style = self._state
            words = {"title": printable(self.title), "text": printable(text), "style": style}
            news = json.dumps(words | {"can_stop": self.on_stop is not None})
            if news != sent or time.monotonic() > due:
                await socket.send(news)
                sent, due = news, time.monotonic() + _HEARTBEAT
            with contextlib.suppress(asyncio.TimeoutError):
                if await asyncio.wait_for(socket.recv(), _POLL) == "stop" and self.on_stop:
                    self.on_stop()
