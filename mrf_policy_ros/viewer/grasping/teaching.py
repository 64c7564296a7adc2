"""The page for teaching with a click. Every tab shows the one session, and may change it."""

import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import viser

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.grasping.grasp import Grasp
from mrf_policy_ros.manipulation.placing.frames import moved
from mrf_policy_ros.manipulation.placing.things import Tabletop
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.recordings.transforms import as_matrix
from mrf_policy_ros.viewer.grasping.cards import SceneCards
from mrf_policy_ros.viewer.grasping.drawing import DEMONSTRATED, CloudDrawing, legend, verdict
from mrf_policy_ros.viewer.grasping.scenes import OpenScene
from mrf_policy_ros.viewer.grasping.session import TeachingSession
from mrf_policy_ros.viewer.grasping.suggestion import suggested_grasp
from mrf_policy_ros.viewer.server import PageServer
from mrf_policy_ros.viewer.solids import place
from mrf_policy_ros.viewer.widgets import Line, Text, above_text

_HANDLES = 0.06  # m: the size of the arrows and arcs that drag and turn the hand
_WAIT = Line("Looking for the objects. Then you can click.", "strong")
_CLICK = Line("Click the part to grasp.", "strong")
_STALE = Line("This answer is stale: it is from before your last change.", "declined")
_ADJUST = Line("Drag or turn the blue hand, then add it.", "strong")
_CARRY = Line("Drag and turn the blue object to where it is let go, then add it.", "strong")


class _Undone(NamedTuple):
    """What Undo took away, in words, and how to bring it back on its scene."""

    what: str
    scene: OpenScene
    restore: Callable[[], object]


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
        self._taken: Pose | None = None  # the grasp, once the draft carries its object
        self._undone: list[_Undone] = []
        self._notice = Line("")
        self._is_stale = False
        with server.gui.add_folder(None, order=above_text()) as self._controls:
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

        self._drafting = (
            button("Add this grasp", lambda: self._add(False), icon=viser.Icon.HAND_GRAB),
            button("Never grasp here", lambda: self._add(True), icon=viser.Icon.BAN, color="red"),
            button("Carry the object", self._on_carry, icon=viser.Icon.ARROWS_MOVE),
        )
        self._undo = button("Undo", self._on_undo, icon=viser.Icon.ARROW_BACK_UP, color="gray")
        self._redo = button("Redo", self._on_redo, icon=viser.Icon.ARROW_FORWARD_UP, color="gray")
        self._save = button("Save", self._session.save, icon=viser.Icon.DOWNLOAD, color="green")
        self._next = button("Go to the least sure scene", self._on_next, color="orange")
        self._hint, self._state = Text(gui), Text(gui)  # below every button, so that none moves
        self._bar: Any = gui.add_progress_bar(0)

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
        self._place_draft(grasp, grasp)
        if misfit:
            self._notice = Line(f"It can be taught, but this hand cannot do it here: {misfit}")

    def _place_draft(self, grasp: Grasp, pose: Pose, taken: Pose | None = None) -> None:
        """The hand as `grasp` shapes it, at `pose`; with the object that it has `taken`, if any."""
        name, self._drafted = f"{self.drawing.name}/draft", grasp
        self._draft = self._server.scene.add_transform_controls(
            name, _HANDLES, disable_sliders=True, depth_test=False
        )
        place(self._draft, as_matrix(pose))
        self.drawing.add_hand(f"{name}/hand", grasp, self._session.first.hand, DEMONSTRATED)
        if taken:
            self._take(taken)

    def _on_carry(self) -> None:
        if self._draft is not None and self._taken is None:
            self._take(self._draft_pose())

    def _take(self, grasp: Pose) -> None:
        """Hangs the object's completed shape on the draft, so that the two move together."""
        assert self._scene is not None
        if (scene := self._scene.scene) is None or scene.table is None:
            raise InputError("this cloud shows no table, and placing needs to know what is up")
        tabletop = Tabletop.of(scene)
        to_table = tabletop.from_cloud @ as_matrix(grasp)
        shape = moved(np.linalg.inv(to_table), tabletop.nearest(to_table[:3, 3]).shape.points)
        self.drawing.add_object(f"{self.drawing.name}/draft/object", shape, DEMONSTRATED)
        self._taken = grasp

    def _draft_pose(self) -> Pose:
        return Pose(np.array(self._draft.position), np.roll(self._draft.wxyz, -1))

    def _add(self, negative: bool) -> None:
        if self._draft is not None and self._scene is not None:
            pose, taken = self._draft_pose(), self._taken
            self._session.add(self._scene, taken or pose, negative, (taken, pose) if taken else ())
            self._drop_draft()

    def _on_undo(self) -> None:
        if self._draft is not None and self._scene is not None:
            restore = partial(self._place_draft, self._drafted, self._draft_pose(), self._taken)
            undone = _Undone("the blue hand", self._scene, restore)
        elif mark := self._session.undo():
            kind = "the mark never to grasp" if mark.negative else "the grasp"
            restore = partial(self._session.add, mark.scene, mark.pose, mark.negative, mark.carry)
            undone = _Undone(f"{kind} on {mark.scene.name}", mark.scene, restore)
        else:
            return
        self._turn_to(undone.scene)
        self._undone.append(undone)
        self._notice = Line(f"Removed {undone.what}. Redo brings it back.", "declined")

    def _on_redo(self) -> None:
        if self._undone:
            undone = self._undone.pop()
            self._turn_to(undone.scene)
            undone.restore()
            self._notice = Line(f"Restored {undone.what}.", "good")

    def _turn_to(self, scene: OpenScene) -> None:
        self._drop_draft()
        if scene is not self._scene:
            self._select(scene)

    def _on_next(self) -> None:
        if scene := self._session.least_sure():
            self._select(scene)

    def _drop_draft(self) -> None:
        if self._draft is not None:
            self._draft.remove()
            self._draft = self._taken = None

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
        adjust = _CARRY if self._taken else _ADJUST
        self._hint.show(adjust if is_drafting else _CLICK if is_ready else _WAIT, self._notice)
        for button in self._drafting:
            button.disabled = not is_drafting or bool(
                self._taken and button is not self._drafting[0]
            )
        self._undo.disabled = not (session.marks or is_drafting)
        self._redo.disabled = not self._undone
        self._save.disabled = not session.marks or session.saved
        self._next.disabled = least_sure in (None, self._scene)
        self._bar.visible = progress is not None and progress.share is not None
        self._bar.value = 100 * ((progress and progress.share) or 0)
        self._state.show(*self._state_lines())
        if self._on_show is None:  # beside a run, the banner is the run's
            self._server.banner.show(self._summary())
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

    def _summary(self) -> str:
        session = self._session
        is_stale = any(each.plan and session.is_stale(each) for each in session.scenes)
        return "The answers are stale. " * is_stale + self._saving().text

    def _saving(self) -> Line:
        session = self._session
        if session.saved:
            return Line(f"Saved {session.out}, and the bag {session.bag}", "good")
        earlier = f" {session.out} is from an earlier Save." if session.out.exists() else ""
        if session.marks:
            return Line(f"The model is not saved.{earlier}", "declined")
        return Line(f"Nothing has been taught.{earlier}", "faint")

    def _state_lines(self) -> list[Line]:
        session, scene = self._session, self._scene
        negatives = sum(mark.negative for mark in session.marks)
        counts = f"{len(session.marks) - negatives} to grasp, {negatives} never to grasp"
        if carried := sum(bool(mark.carry) for mark in session.marks):
            counts += f"; {carried} with a place"
        lines = [Line(f"Demonstrations: {counts}", "strong"), self._saving()]
        lines += [Line(fault, "fault") for fault in session.faults]
        if scene and (plan := scene.plan):
            whose = "the starting model" if scene.planned_by is session.first else "your model"
            lines += [_STALE if session.is_stale(scene) else Line(f"The answer of {whose}:")]
            lines += [verdict(plan), legend(plan) if self._draft is None else Line("")]
            lines += [Line(session.advice or plan.advice or "", "faint")]
        if progress := session.progress:
            lines.append(Line(f"{progress.doing[0].upper()}{progress.doing[1:]}...", "faint"))
        return lines
