"""The page for teaching with a click. Every tab shows the one session, and may change it."""

import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import viser

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.recordings.transforms import as_matrix
from mrf_policy_ros.viewer.grasping.cards import SceneCards
from mrf_policy_ros.viewer.grasping.drawing import DEMONSTRATED, LEGEND, CloudDrawing, verdict
from mrf_policy_ros.viewer.grasping.scenes import OpenScene
from mrf_policy_ros.viewer.grasping.session import TeachingSession
from mrf_policy_ros.viewer.grasping.suggestion import suggested_grasp
from mrf_policy_ros.viewer.server import PageServer
from mrf_policy_ros.viewer.solids import place
from mrf_policy_ros.viewer.widgets import Line, Text

_HANDLES = 0.06  # m: the size of the arrows and arcs that drag and turn the hand
_WAIT = Line("Looking for the objects. Then you can click.", "strong")
_CLICK = Line("Click the part to grasp.", "strong")
_ADJUST = Line("Drag or turn the blue hand, then add it.", "strong")


class TeachingPage:
    """All that changes the page runs on one thread, in order. `on_show` hears of each scene."""

    def __init__(
        self,
        server: PageServer,
        session: TeachingSession,
        on_show: Callable[[], None] | None = None,
    ) -> None:
        self._server, self._session, self._on_show = server, session, on_show
        self._thread = ThreadPoolExecutor(max_workers=1)
        self.drawing = CloudDrawing(server, "/teaching")
        self._cards = SceneCards(server, lambda scene: self._handler(lambda _: self._select(scene)))
        self._scene: OpenScene | None = None
        self._drawn: dict[str, Any] = {}
        self._draft: Any = None
        self._notice = Line("")
        self._is_stale = False
        with server.gui.add_folder(None) as self._controls:
            self._add_controls(server.gui)
        server.scene.on_click()(self._handler(self._on_click))
        session.on_change = self._request_refresh
        if session.scenes:
            self.show(session.scenes[0])

    def show(self, scene: OpenScene) -> None:
        self._thread.submit(self._act, self._select, scene)

    def hide(self) -> None:
        self.drawing.root.visible = self._controls.visible = False

    def close(self) -> None:
        self._session.on_change = lambda: None
        self._thread.shutdown(cancel_futures=True)

    def _add_controls(self, gui: viser.GuiApi) -> None:
        def button(label: str, action: Callable[[], object], **options: Any) -> Any:
            handle = gui.add_button(label, **options)
            handle.on_click(self._handler(lambda _: action()))
            return handle

        self._hint = Text(gui)
        self._drafting = (
            button("Add this grasp", lambda: self._add(False), icon=viser.Icon.HAND_GRAB),
            button("Never grasp here", lambda: self._add(True), icon=viser.Icon.BAN, color="red"),
        )
        self._undo = button("Undo", self._on_undo, icon=viser.Icon.ARROW_BACK_UP, color="gray")
        self._save = button("Save", self._session.save, icon=viser.Icon.DOWNLOAD, color="green")
        self._next = button("Go to the least sure scene", self._on_next, color="orange")
        self._bar: Any = gui.add_progress_bar(0)
        self._state = Text(gui)

    def _handler(self, action: Callable[[Any], object]) -> Any:
        async def handle(event: Any) -> None:  # viser calls a coroutine in order, and others not
            self._thread.submit(self._act, action, event)

        return handle

    def _act(self, action: Callable[[Any], object], argument: Any) -> None:
        self._notice = Line("")
        try:
            action(argument)
        except Exception as error:
            if not isinstance(error, InputError | OSError):
                traceback.print_exc()
            self._notice = Line(f"Not done: {error}", "fault")
        self._request_refresh()

    def _select(self, scene: OpenScene) -> None:
        if scene is not self._scene:
            self._drop_draft()
        self._scene = scene
        self.drawing.root.visible = self._controls.visible = True
        self._drawn.pop("framing", None)
        if self._on_show:
            self._on_show()

    def _on_click(self, event: Any) -> None:
        scene, hand = self._scene, self._session.first.hand
        if scene is None or not self.drawing.root.visible:
            return
        hit = scene.picture.hit(*self.drawing.ray(event.ray_origin, event.ray_direction))
        self._drop_draft()
        if hit is None:
            return
        grasp, misfit = suggested_grasp(hit, scene, hand)
        name = f"{self.drawing.name}/draft"
        self._draft = self._server.scene.add_transform_controls(
            name, _HANDLES, disable_sliders=True, depth_test=False
        )
        place(self._draft, as_matrix(grasp))
        self.drawing.add_hand(f"{name}/hand", grasp, hand, DEMONSTRATED)
        if misfit:
            self._notice = Line(f"It can be taught, but this hand cannot do it here: {misfit}")

    def _add(self, negative: bool) -> None:
        if self._draft is not None and self._scene is not None:
            pose = Pose(np.array(self._draft.position), np.roll(self._draft.wxyz, -1))
            self._session.add(self._scene, pose, negative)
            self._drop_draft()

    def _on_undo(self) -> None:
        if self._draft is not None:
            self._drop_draft()
        elif (mark := self._session.undo()) and mark.scene is not self._scene:
            self._select(mark.scene)

    def _on_next(self) -> None:
        if scene := self._session.least_sure():
            self._select(scene)

    def _drop_draft(self) -> None:
        if self._draft is not None:
            self._draft.remove()
            self._draft = None

    def _request_refresh(self) -> None:
        if not self._is_stale:
            self._is_stale = True
            self._thread.submit(self._refresh).add_done_callback(
                lambda done: done.cancelled() or done.result()  # which logs what it raises
            )

    def _refresh(self) -> None:
        self._is_stale, session, is_drafting = False, self._session, self._draft is not None
        least_sure, progress = session.least_sure(), session.progress
        if self._scene is not None and self.drawing.root.visible:
            self._draw(self._scene)
        is_ready = self._scene is not None and self._scene.is_read
        self._hint.show(_ADJUST if is_drafting else _CLICK if is_ready else _WAIT, self._notice)
        for button in self._drafting:
            button.disabled = not is_drafting
        self._undo.disabled = not (session.marks or is_drafting)
        self._save.disabled = not session.marks or session.saved
        self._next.visible = least_sure not in (None, self._scene)
        self._bar.visible = progress is not None and progress.share is not None
        self._bar.value = 100 * ((progress and progress.share) or 0)
        self._state.show(*self._state_lines())
        self._cards.show(session, self._scene, least_sure)

    def _draw(self, scene: OpenScene) -> None:
        def is_new(part: str, *inputs: Any) -> bool:
            before, self._drawn[part] = self._drawn.get(part), inputs
            return before != inputs

        plan = scene.plan
        grasps = plan.grasps if plan and self._draft is None else ()
        marks = [(mark.pose, mark.negative) for mark in self._session.marks if mark.scene is scene]
        if is_new("framing", scene.framing):
            self.drawing.frame(scene.framing)
        if is_new("cloud", scene, scene.scene, plan):
            self.drawing.show_cloud(scene.picture, plan, scene.object_points)
        if is_new("grasps", grasps):
            self.drawing.show_grasps(grasps, self._session.first.hand)
        if is_new("marks", marks):
            self.drawing.show_marks(marks)

    def _state_lines(self) -> list[Line]:
        session, plan = self._session, self._scene.plan if self._scene else None
        negatives = sum(mark.negative for mark in session.marks)
        counts = f"{len(session.marks) - negatives} to grasp, {negatives} never to grasp"
        lines = [Line(f"Demonstrations: {counts}", "strong")]
        if progress := session.progress:
            lines.insert(0, Line(f"{progress.doing[0].upper()}{progress.doing[1:]}...", "faint"))
        lines += [Line(fault, "fault") for fault in session.faults]
        if session.saved:
            lines.append(Line(f"Saved {session.out}, and the bag {session.bag}", "good"))
        if plan and self._scene:
            whose = (
                "the starting model" if self._scene.planned_by is session.first else "your model"
            )
            lines += [Line(f"The answer of {whose}:"), verdict(plan)]
            lines += [LEGEND, Line(session.advice or plan.advice or "", "faint")]
        return lines
