"""The list of open scenes, each with a small picture of the model's answer."""

from collections.abc import Callable
from typing import Any

from mrf_policy_ros.viewer.grasping.drawing import verdict
from mrf_policy_ros.viewer.grasping.scenes import OpenScene
from mrf_policy_ros.viewer.grasping.session import TeachingSession
from mrf_policy_ros.viewer.server import PageServer
from mrf_policy_ros.viewer.widgets import Line, Text, printable

_WIDTH = 250  # px
_LONGEST_LABEL = 30


class SceneCards:
    """`handler` gives the callback of a scene's button."""

    def __init__(self, server: PageServer, handler: Callable[[OpenScene], Any]) -> None:
        self._server, self._handler = server, handler
        self._panel: Any = None
        self._cards: dict[OpenScene, _Card] = {}

    def show(
        self, session: TeachingSession, selected: OpenScene | None, least_sure: OpenScene | None
    ) -> None:
        for scene in list(session.scenes):
            if scene not in self._cards:
                self._panel = self._panel or self._server.add_side_panel("Scenes", _WIDTH)
                with self._panel:
                    self._cards[scene] = _Card(self._server.gui, scene, self._handler(scene))
            marks = sum(mark.scene is scene for mark in session.marks)
            is_stale = session.is_stale(scene)
            self._cards[scene].show(marks, scene is selected, scene is least_sure, is_stale)


class _Card:
    def __init__(self, gui: Any, scene: OpenScene, on_click: Any) -> None:
        self._scene, self._drawn = scene, (scene.framing, scene.plan)
        label = printable(scene.name)
        if len(label) > _LONGEST_LABEL:  # names differ most at their ends
            label = f"…{label[1 - _LONGEST_LABEL :]}"
        self._button = gui.add_button(label, color="gray")
        self._button.on_click(on_click)
        self._image = gui.add_image(scene.picture.thumbnail(*self._drawn))
        self._text = Text(gui, style="height:3.2em;overflow:hidden")  # so no button below it moves

    def show(self, marks: int, is_selected: bool, is_least_sure: bool, is_stale: bool) -> None:
        scene, plan = self._scene, self._scene.plan
        if self._drawn != (now := (scene.framing, plan)):
            self._drawn, self._image.image = now, scene.picture.thumbnail(*now)
        self._button.color = "blue" if is_selected else "orange" if is_least_sure else "gray"
        if plan is None or is_stale:
            answer = Line("No answer yet" if plan is None else "Stale: about to change", "declined")
        else:
            answer = verdict(plan) if plan.grasps else Line("No grasp")
        note = f"{marks} demonstration{'s' * (marks > 1)}" if marks else ""
        self._text.show(
            answer, Line("Least sure: teach here next" if is_least_sure else note, "strong")
        )
