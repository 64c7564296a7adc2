"""The page of a grasping run as it happens, from which any cloud can be taken to teach on."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import viser

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.grasping.grasp import GraspPlan
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.settings import PlanSettings, TeachSettings
from mrf_policy_ros.recordings.decoding import Cloud
from mrf_policy_ros.robots.robot import Robot
from mrf_policy_ros.viewer.grasping.drawing import ASIDE
from mrf_policy_ros.viewer.grasping.run import RunPage
from mrf_policy_ros.viewer.grasping.scenes import OpenScene, in_metres
from mrf_policy_ros.viewer.grasping.session import TeachingSession
from mrf_policy_ros.viewer.grasping.teaching import TeachingPage
from mrf_policy_ros.viewer.server import PageServer
from mrf_policy_ros.viewer.widgets import Line, Text, above_text

_MOVED = 0.05  # m that the middle of a cloud may shift before the view follows


class LiveGraspPage(RunPage):
    """What is taught here is only saved, as `out`. Sent to the planner, it could set off a robot.

    `model` gives the one that the run is using.
    """

    def __init__(
        self,
        server: PageServer,
        robot: Robot | None,
        settings: PlanSettings,
        model: Callable[[], GraspModel],
        out: Path,
        say: Callable[[str], None],
    ) -> None:
        super().__init__(server, robot)
        self._settings, self._model, self._out, self._say = settings, model, out, say
        self.scene: OpenScene | None = None
        self._middle = np.full(3, np.inf)
        self._teaching: tuple[TeachingSession, TeachingPage] | None = None
        self._lock = threading.Lock()
        self._switch = server.gui.add_button(
            "Teach on this cloud", icon=viser.Icon.HAND_CLICK, order=above_text()
        )
        self._switch.on_click(lambda _: self._on_switch())
        self._fault = Text(server.gui)

    def show_cloud(self, cloud: Cloud, plan: GraspPlan | None) -> None:
        name = f"camera at {time.strftime('%H:%M:%S')}"
        self.scene = OpenScene(name, in_metres(cloud, self._settings), self._settings)
        self.show_plan(plan)

    def show_plan(self, plan: GraspPlan | None) -> None:
        """An answer is shown for as long as the camera still sees what it was about."""
        if self.scene is not None and self.visible:
            picture = self.scene.picture
            self.show(picture, plan if plan and picture.holds(plan) else None, self._model().hand)

    def follow(self) -> None:
        """Frames the objects anew, if the camera has moved. With an arm, the view stays."""
        scene = self.scene
        if scene is None or self.arm or not self.visible:
            return
        if np.linalg.norm(scene.picture.middle - self._middle) > _MOVED:
            if np.isinf(self._middle).all():  # something to see, while the table is looked for
                self.drawing.frame(scene.framing, ASIDE)
            self._middle = scene.picture.middle
            scene.read()
            self.drawing.frame(scene.framing, ASIDE)

    def close(self) -> None:
        if self._teaching:
            for part in reversed(self._teaching):
                part.close()

    def _on_switch(self) -> None:
        with self._lock:
            self._fault.show()
            try:
                if self.visible:
                    self._teach()
                else:
                    self._go_live()
            except (InputError, OSError) as error:
                self._fault.show(Line(f"Not done: {error}", "fault"))

    def _teach(self) -> None:
        if (scene := self.scene) is None:
            raise InputError("no cloud has arrived yet")
        if self._teaching is None:
            settings = self._settings
            teaching = TeachSettings.pick(settings.as_dict())
            session = TeachingSession(
                self._model(), self._out, settings, teaching, self._say, shares_terminal=True
            )
            session.resume()
            self._teaching = session, TeachingPage(self._server, session, self._leave_live)
            threading.Thread(target=session.run, daemon=True).start()
        session, page = self._teaching
        page.show(session.open(scene.name, scene.cloud))

    def _leave_live(self) -> None:
        self.visible, self._switch.label = False, "Back to the live view"

    def _go_live(self) -> None:
        assert self._teaching is not None
        self._teaching[1].hide()
        self.visible, self._switch.label = True, "Teach on this cloud"
        self._middle = np.full(3, np.inf)
        self.look_again()
