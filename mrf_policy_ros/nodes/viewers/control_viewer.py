"""Serves the page of a cart-pole's or a mechanism's run."""

import time
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, UInt8MultiArray

from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.nodes.control.configured_task import ConfiguredTask
from mrf_policy_ros.nodes.control.parameters import RunParameters
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.topics import latched, to_nanoseconds
from mrf_policy_ros.nodes.viewers.base import Viewer, yield_to_the_run
from mrf_policy_ros.viewer.control.live import ControlPage
from mrf_policy_ros.viewer.control.panels import episode_files


class ControlViewer(Viewer):
    def __init__(self) -> None:
        super().__init__("control_viewer")
        self._setup = ConfiguredTask(self)
        settings = self.declare(RunParameters, command_topic=self._setup.task.command_topic)
        self._out = Path(settings.out).expanduser() if settings.out else None
        self._unseen_policy: UInt8MultiArray | None = None
        self.serve(self._setup.name, self._out, "policy_controller", can_stop=True)
        page = self._page = ControlPage(self.server, self._setup.task, self._out)
        self.tap(JointState, settings.joint_states_topic, self._on_state)
        self.tap(
            Float64MultiArray, settings.command_topic, lambda sent: page.add_command(sent.data)
        )
        self.tap(UInt8MultiArray, "policy/current", self._on_policy, latched())

    def draw(self) -> None:
        if (message := self._unseen_policy) is not None:
            self._unseen_policy = None
            with self.abandonable():  # a ghost may need kernels compiled
                policy = self._setup.checked(load_policy(bytes(message.data)), "policy/current")
                self._page.show_policy(policy)
        self._page.draw()

    def on_status(self, node: str, status: DiagnosticStatus) -> None:
        if node == "policy_controller":
            self._page.set_episode({each.key: each.value for each in status.values}.get("episode"))

    def replayable(self) -> Path | None:
        return self._out if self._out and episode_files(self._out) else None

    def _on_state(self, message: JointState) -> None:
        stamp = to_nanoseconds(message.header.stamp) * 1e-9 or time.monotonic()
        self._page.add_state(stamp, message.name, message.position)

    def _on_policy(self, message: UInt8MultiArray) -> None:
        self._unseen_policy = message


def main() -> int:
    yield_to_the_run()
    return run(ControlViewer)
