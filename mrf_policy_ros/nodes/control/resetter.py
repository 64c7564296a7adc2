"""Calls the plant's `reset` service, and waits for its answer."""

import time
from collections.abc import Callable
from typing import Any

from std_srvs.srv import Trigger

from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.topics import PATIENCE


class Resetter:
    """`on_reset` gets the answer of each reset that succeeded, unless it was abandoned."""

    def __init__(self, node: BaseNode, timeout: float, on_reset: Callable[[Any], None]) -> None:
        self._node, self._timeout, self._on_reset = node, timeout, on_reset
        self._client: Any = node.create_client(Trigger, "reset")
        self._call: Any = None
        self._not_before = self._due = 0.0

    @property
    def is_offered(self) -> bool:
        return bool(self._client.service_is_ready())

    @property
    def is_waiting(self) -> bool:
        return self._call is not None

    def request(self) -> None:
        if time.monotonic() >= self._not_before:
            self._node.report("resetting")
            self._due = time.monotonic() + self._timeout
            self._call = self._client.call_async(Trigger.Request())
            self._call.add_done_callback(self._on_answer)

    def abandon(self) -> None:
        self._call = None

    def trouble(self) -> str:
        """Why the answer will not come, if it will not."""
        if not self.is_offered:
            return "the reset service went away"
        late = time.monotonic() > self._due
        return f"reset did not answer within {self._timeout:g} s" if late else ""

    def _on_answer(self, call: Any) -> None:
        if call is not self._call:
            return
        self._call, answer = None, call.result()
        if answer.success:
            self._on_reset(answer)
        else:
            self._not_before = time.monotonic() + PATIENCE
            self._node.warn(f"the plant refused to reset: {answer.message}")
