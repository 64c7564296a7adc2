"""Serves the page of a grasping run, and of teaching on the live camera."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import UInt8MultiArray

from mrf_policy_ros.manipulation.attempt_log import attempt_files
from mrf_policy_ros.manipulation.grasping.grasp import GraspPlan
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.grasping.model_files import default_model, load_model
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.hand_file import read_hand
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.nodes.grasping.camera_input import CameraInput
from mrf_policy_ros.nodes.grasping.grasp_parameters import GraspViewerParameters
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.topics import latched
from mrf_policy_ros.nodes.viewers.base import Viewer, yield_to_the_run
from mrf_policy_ros.nodes.viewers.plan_input import PlanInput
from mrf_policy_ros.recordings.decoding import Cloud
from mrf_policy_ros.recordings.images import CameraFrame
from mrf_policy_ros.robots.robot import Robot
from mrf_policy_ros.storage.files import new_run_path
from mrf_policy_ros.viewer.grasping.live import LiveGraspPage

_CLOUD_PERIOD = 1.0  # s; each is some megabytes for the browser


class GraspViewer(Viewer):
    def __init__(self, name: str = "grasp_viewer") -> None:
        super().__init__(name)
        options = self.declare(GraspViewerParameters)
        self._settings = self.declare(PlanSettings)
        robot, self._hand = self._declare_robot(options)
        self._out = Path(options.out or new_run_path("grasp")).expanduser()
        self._model = default_model()
        self._frame: CameraFrame | None = None
        self._shown_plan: GraspPlan | None = None
        self._cloud_due = 0.0
        kind, driver = ("Picking", "arm_executor") if robot else ("Grasping", "grasp_planner")
        self.serve(kind, self._out, driver, can_stop=robot is not None)
        taught = self._out / "taught.npz"
        self.page = LiveGraspPage(
            self.server, robot, self._settings, self._fitted_model, taught, self.announce
        )
        self.tap(UInt8MultiArray, "policy/model", self._on_model, latched())
        self._answers = PlanInput(self, lambda: self._fitted_model().hand)
        CameraInput(self, options, self.on_frame, options.reliability, awaited=False)

    def _declare_robot(self, options: GraspViewerParameters) -> tuple[Robot | None, Hand | None]:
        return None, read_hand(options.hand) if options.hand else None

    def on_frame(self, frame: CameraFrame) -> None:
        self._frame = frame

    def on_cloud(self, cloud: Cloud) -> None:
        """Called just before it is shown."""

    def on_status(self, node: str, status: DiagnosticStatus) -> None:
        self._answers.hear_status(status.message)

    def draw(self) -> None:
        plan, frame = self._answers.plan, self._frame
        if frame is not None and time.monotonic() > self._cloud_due:
            self._frame, self._cloud_due = None, time.monotonic() + _CLOUD_PERIOD
            cloud = frame.decode(self._settings)
            self.on_cloud(cloud)
            self.page.show_cloud(cloud, plan)
        elif plan is not self._shown_plan:
            self.page.show_plan(plan)
        self._shown_plan = plan if self.page.visible else None
        with self.abandonable():  # a demonstration is written whole or not at all
            self.page.follow()

    def stop(self) -> None:
        self.page.close()
        super().stop()

    def replayable(self) -> Path | None:
        return self._out if attempt_files(self._out) else None

    def _fitted_model(self) -> GraspModel:
        return self._model.with_hand(self._hand) if self._hand else self._model

    def _on_model(self, message: UInt8MultiArray) -> None:
        self._model = load_model(bytes(message.data))


def main(make_node: Callable[[], GraspViewer] = GraspViewer) -> int:
    yield_to_the_run()
    os._exit(run(make_node))  # Python would crash as it ends, were teaching still under way
