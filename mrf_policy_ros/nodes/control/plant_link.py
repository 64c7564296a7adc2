"""The controller's view of the plant: its joint states, and how fresh they are."""

import math
import re
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import JointState

from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.configured_task import ConfiguredTask
from mrf_policy_ros.nodes.control.parameters import ControllerParameters
from mrf_policy_ros.nodes.rivals import Rivals
from mrf_policy_ros.nodes.topics import (
    CLOCK_SLACK,
    PATIENCE,
    MatchedSubscription,
    backlog,
    to_nanoseconds,
)


class PlantLink:
    """Calls `on_state` when `estimator` has moved on, and `on_jump` when the plant's clock has."""

    def __init__(
        self,
        node: BaseNode,
        parameters: ControllerParameters,
        setup: ConfiguredTask,
        on_state: Callable[[], None],
        on_jump: Callable[[], None],
    ) -> None:
        self._node, self._parameters, self._task = node, parameters, setup.task
        self._simulator = f"{setup.name}_sim"
        self._lags: deque[float] = deque(maxlen=5)
        self._on_state, self._on_jump = on_state, on_jump
        self.estimator = StateEstimator(self._task)
        self.stale_joints: list[str] = []  # at the last silence, if other joints went on
        self._last_message: JointState | None = None
        self.created_at = self._heard_at = time.monotonic()
        self._fresh_at = self._stale_before = self._stale_until = -math.inf
        self._states = MatchedSubscription(
            node,
            JointState,
            parameters.joint_states_topic,
            self._hear,
            depth=200,
            reliability="reliable" if parameters.lockstep else parameters.reliability,
            awaited=False,
        )
        self.rivals = Rivals(node, self._states, self._task.joints)

    @property
    def has_spoken(self) -> bool:
        return self._last_message is not None

    @property
    def lag(self) -> float:
        """s by which the newest stamps were behind this node's clock when they arrived."""
        return 0.0 if self._parameters.sim else min(self._lags, default=0.0)

    def foreign_publishers(self) -> list[str]:
        """With sim:=true, whoever publishes the joint states besides our one simulator."""
        return self._states.publishers_besides(self._simulator) if self._parameters.sim else []

    def is_silent(self) -> bool:
        """Silence also restarts the estimator, so a clock that went back is accepted again."""
        if self._parameters.lockstep:
            return not self._states.publishers()
        if self._is_overdue():
            self._hear()  # it may be this process that stalled, and not the plant
        if not self._is_overdue():
            return False
        if self._fresh_at > -math.inf:
            self.stale_joints = self._behind()
            self.estimator, self._fresh_at = StateEstimator(self._task), -math.inf
        return True

    def awaited(self) -> str:
        """Says what a silent plant has sent instead of states."""
        wanted = " and ".join(map(repr, self._task.joints))
        awaited = f"waiting for JointState on {self._states.topic} with the joints {wanted}"
        if self._last_message is None or time.monotonic() > self._heard_at + PATIENCE:
            return f"{awaited}: nothing is arriving"
        names = sorted(self.estimator.names_heard)
        return f"{awaited}: the messages name {names}, and give no new position for each"

    def forget_states_before(self, answer: Any) -> None:
        """Drops what the plant sent before this answer to `reset`, even if it arrives later."""
        for message in backlog(self._states.subscription):
            self._last_message, self._heard_at = message, time.monotonic()
        self.estimator = StateEstimator(self._task)
        self._stale_before = self._stamp_of(answer)
        # A reset may pause or rewind the plant's clock, so the rule cannot hold for ever.
        patience = math.inf if self._parameters.lockstep else CLOCK_SLACK + 0.25
        self._stale_until = time.monotonic() + patience

    def hear_again(self) -> None:
        """In lockstep the state that follows a reset comes once, perhaps before the answer."""
        if self._parameters.lockstep and self._last_message is not None:
            self._hear(self._last_message)

    def _stamp_of(self, answer: Any) -> float:
        """Our simulator says when it answered. For other plants, judge by whichever clock fits."""
        if stated := re.fullmatch(r"reset at (\d+) ns", answer.message):
            return int(stated[1]) * 1e-9
        if self._last_message is None:
            return -math.inf
        theirs = self._time_of(self._last_message) + time.monotonic() - self._heard_at
        ours = self._node.get_clock().now().nanoseconds * 1e-9
        return max(ours, theirs) if abs(ours - theirs) < CLOCK_SLACK else theirs

    def _behind(self) -> list[str]:
        heard = {name: track.time for name, track in self.estimator.tracks.items()}
        newest = max(heard.values()) - self._parameters.state_timeout / 2
        return [name for name, stamp in heard.items() if stamp < newest]

    def _is_overdue(self) -> bool:
        return time.monotonic() > self._fresh_at + self._parameters.state_timeout

    def _hear(self, *messages: JointState) -> None:
        """Takes all that is queued and reports once: a command answers the newest state."""
        queued = [*messages, *backlog(self._states.subscription)]
        if sum(map(self._take, queued)):
            self._fresh_at = time.monotonic()
            stamp = to_nanoseconds(queued[-1].header.stamp)
            self._lags.append(stamp and (self._node.get_clock().now().nanoseconds - stamp) * 1e-9)
            self._on_state()

    def _take(self, message: JointState) -> bool:
        self._last_message, self._heard_at = message, time.monotonic()
        stamp = self._time_of(message)
        if stamp < self._stale_before and self._heard_at < self._stale_until:
            return False
        self._stale_until = min(self._stale_until, self._heard_at + CLOCK_SLACK)
        slack = max(CLOCK_SLACK, self._parameters.state_timeout)
        ours = not self.estimator.tracks.keys().isdisjoint(message.name)
        if ours and slack < abs(stamp - self.estimator.time) < math.inf:
            self.estimator = StateEstimator(self._task)
            self._on_jump()
        return self.estimator.add(stamp, message.name, message.position, message.velocity)

    def _time_of(self, message: JointState) -> float:
        """s. A driver that leaves the stamp empty gets the time of arrival."""
        return to_nanoseconds(message.header.stamp) * 1e-9 or self._heard_at
