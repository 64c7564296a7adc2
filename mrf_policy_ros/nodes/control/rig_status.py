"""What the controller knows of a real rig: whether it has been checked, and its last fault."""

from dataclasses import replace

from mrf_policy_ros.control.episode import wiring_of
from mrf_policy_ros.control.model.local import DriveEstimate
from mrf_policy_ros.control.policy import MechanismPolicy
from mrf_policy_ros.control.rig.check import RigCheck
from mrf_policy_ros.control.rig.nudge import OLD
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.parameters import ControllerParameters
from mrf_policy_ros.nodes.topics import CLOCK_SLACK

_OLDEST = 3600.0  # s; no queue holds states for longer, so a larger lag is another clock's


class RigStatus:
    def __init__(self, node: BaseNode, settings: ControllerParameters, task: Task) -> None:
        self._node, self._task, self._wiring = node, task, wiring_of(task)
        self._checks = settings.is_rig and settings.check_rig
        self._passed = False
        self._drives: DriveEstimate | None = None
        self._checked_lag = self._told_lag = 0.0
        self.fault = ""  # until the next check, or the next episode

    def is_checked(self, policy: MechanismPolicy) -> bool:
        return self._passed or policy.progress.checked_wiring == self._wiring

    def needs_check(self, policy: MechanismPolicy, lag: float) -> bool:
        return self._checks and (bool(self.fault) or not self.is_checked(policy) or self.aged(lag))

    def aged(self, lag: float) -> bool:
        """Whether stamps that kept this computer's time have fallen behind it since the check."""
        same_clock = self._checks and abs(self._checked_lag) < CLOCK_SLACK
        return same_clock and self._checked_lag + OLD < lag < _OLDEST

    def passed(self, check: RigCheck, lag: float) -> None:
        self._passed, self._drives, self._checked_lag = True, check.drives, lag
        self.fault = ""
        self._node.announce("The rig check has passed")

    def informed(self, policy: MechanismPolicy) -> MechanismPolicy:
        """`policy`, with what the check measured if it has no fit of its own."""
        return policy if policy.is_fitted else replace(policy, drives=self._drives)

    def warn_of_lag(self, lag: float) -> None:
        if abs(lag - self._told_lag) > max(CLOCK_SLACK, abs(self._told_lag) / 2):
            self._told_lag = lag
            self._node.warn(
                f"the stamps of the joint states are {abs(lag):.1f} s "
                f"{'behind' if lag > 0 else 'ahead of'} this computer's clock. Clocks that differ "
                "are harmless; states that are really old are not, and the rig check tells which"
            )
