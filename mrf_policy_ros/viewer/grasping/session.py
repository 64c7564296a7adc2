"""Teaching by hand: the open scenes, the demonstrations so far, and the model that follows them.

A demonstration is on disk before `add` returns. All that is slow happens in `work`, a step at a
time, so a page stays responsive and a newer demonstration cuts the teaching short.
"""

import os
import tempfile
import threading
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.demonstration import Demonstration, Rejection
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.settings import PlanSettings, TeachSettings
from mrf_policy_ros.manipulation.teaching.demonstration_folder import DemonstrationFolder
from mrf_policy_ros.manipulation.teaching.training_set import TrainingSet
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.progress import COMPILING, Progress
from mrf_policy_ros.recordings.decoding import Cloud
from mrf_policy_ros.recordings.demonstration_bag import write_demonstration_bag
from mrf_policy_ros.viewer.grasping.scenes import OpenScene

_OFF_SURFACE = 0.02  # m that a hand may be dragged from its object, a little less than teaching's


class Mark(NamedTuple):
    key: str
    scene: OpenScene
    pose: Pose
    negative: bool
    carry: tuple[Pose, ...] = ()

    @property
    def demonstration(self) -> Demonstration:
        return replace(self.scene.demonstration(self.pose, self.negative), carry=self.carry)


class _Superseded(Exception):
    pass


class TeachingSession:
    """The demonstrations are kept in a folder beside `out`, from which a later session resumes.

    Attributes:
        model: What the marks teach; until they hold a grasp, the `first` model, corrected by them.
        progress: The step that `work` is taking, if any.
        faults: What went wrong since the marks last changed.
        saved: Whether `out` and `bag` hold the present marks.
        on_change: Called, from any thread, after any of these or a scene has changed.
    """

    def __init__(
        self,
        first: GraspModel,
        out: Path,
        planning: PlanSettings,
        teaching: TeachSettings,
        say: Callable[[str], None],
        shares_terminal: bool = False,
    ) -> None:
        self._say_progress = say if shares_terminal else None
        self.first = self.model = first
        self.out, self._planning, self._say = out, planning, say
        self._teaching = replace(teaching, scale=1.0, viewpoint=())
        self.folder = out.with_name(f"{out.stem}_demonstrations")
        self.bag = self.folder / "bag"
        self.scenes: list[OpenScene] = []
        self.marks: tuple[Mark, ...] = ()
        self.progress: Progress | None = None
        self.faults: list[str] = []
        self.advice: str | None = None
        self.on_change: Callable[[], object] = lambda: None
        self._taught: tuple[Mark, ...] = ()
        self._saved: tuple[Mark, ...] | None = None
        self._wants_save = self._is_warm = False
        self._journal: DemonstrationFolder | None = None
        self._wake = threading.Event()
        _require_writable(out)

    @property
    def saved(self) -> bool:
        return self._saved == self.marks

    def is_stale(self, scene: OpenScene) -> bool:
        """Whether its answer is not yet the one that the present marks teach."""
        return self._taught != self.marks or scene.planned_by is not self.model

    def resume(self) -> None:
        """Takes up the folder's demonstrations, and opens those of their scenes that are not."""
        if self.folder.exists():
            self._claim()

    def open(self, name: str, cloud: Cloud) -> OpenScene:
        """`cloud` is in metres. One that is open already is not opened twice."""
        scene = OpenScene(name, cloud, self._planning)
        if same := [each for each in self.scenes if each.digest == scene.digest]:
            return same[0]
        self.scenes.append(scene)
        self._changed()
        return scene

    def add(
        self, scene: OpenScene, pose: Pose, negative: bool, carry: tuple[Pose, ...] = ()
    ) -> None:
        scene.object_point_near(pose.position, _OFF_SURFACE)
        journal, mark = self._claim(), Mark("", scene, pose, negative, carry)
        if (key := journal.add(mark.demonstration)) is None:
            raise InputError("that has been added already")
        try:
            journal.save()
        except OSError as error:
            journal.remove(key)
            raise InputError(f"cannot write to {self.folder}: {error.strerror}") from error
        self.marks += (mark._replace(key=key),)
        self._changed()

    def undo(self) -> Mark | None:
        if not self.marks:
            return None
        last = self.marks[-1]
        self._claim().remove(last.key)
        self.marks = self.marks[:-1]
        self._changed()
        return last

    def save(self) -> None:
        """Asks `work` to write the model and the bag, once the model has caught up."""
        self._wants_save = True
        self._changed()

    def least_sure(self) -> OpenScene | None:
        """Of the scenes with no mark, once the taught model has answered for them all."""
        marked = {mark.scene for mark in self.marks}
        others = [each for each in self.scenes if each not in marked and each.scene]
        if self.model is self.first or any(map(self.is_stale, others)):
            return None
        return max(others, key=lambda each: each.plan.uncertainty if each.plan else 0, default=None)

    def work(self) -> bool:
        """Takes the most urgent step, and says whether there was one."""
        self._wake.clear()
        if (step := self._next_step()) is None:
            return False
        doing, action = step
        with Progress(doing, self._say_progress) as self.progress:
            self.on_change()
            action()
        self.progress = None
        self.on_change()
        return True

    def run(self) -> None:
        while True:
            if not self.work():
                self._wake.wait()

    def close(self) -> None:
        if self._journal is not None:
            self._journal.close()

    def _next_step(self) -> tuple[str, Callable[[], None]] | None:
        if unread := [each for each in self.scenes if not each.is_read]:
            is_first = len(unread) == len(self.scenes)
            also = f", and {COMPILING}" if is_first else ""
            return f"finding the objects in {unread[0].name}{also}", unread[0].read
        if not self._is_warm:
            return f"loading the models, and {COMPILING}", self._warm_up
        if self._taught != self.marks:
            return "teaching", self._teach
        if self._wants_save:
            return "saving", self._write
        if stale := [each for each in self.scenes if each.planned_by is not self.model]:
            return f"planning for {stale[0].name}", partial(stale[0].answer, self.model)
        return None

    def _warm_up(self) -> None:
        self._is_warm = True
        has_color = any(scene.cloud.colors is not None for scene in self.scenes)
        self.first.warm_up(self._planning if has_color else None)

    def _teach(self) -> None:
        marks, faults, model = self.marks, [], self.first
        try:
            if marks:
                training_set = TrainingSet(self._teaching, self.first.hand, self.first)
                for demonstration in _demonstrations(marks):
                    self._report(marks, 0)
                    if rejection := training_set.add(demonstration):
                        faults.append(f"left out {rejection}")
                model = training_set.fit(partial(self._report, marks))
                self.advice = training_set.advice
        except _Superseded:
            return
        except Exception as error:  # the marks are on disk, and would end every later session too
            if not isinstance(error, InputError):
                traceback.print_exc()
            faults.append(f"teaching failed: {error}")
        self.model, self._taught, self.faults = model, marks, faults

    def _report(self, marks: tuple[Mark, ...], share: float) -> None:
        if marks != self.marks:
            raise _Superseded
        assert self.progress is not None
        self.progress(share)
        self.on_change()

    def _write(self) -> None:
        self._wants_save = False
        try:
            if self.model is self.first:
                raise InputError("no model has been taught")
            self.model.save(self.out)
            _replace_bag(self.bag, _demonstrations(self._taught))
        except (InputError, OSError) as error:
            self.faults = [f"cannot save: {error}"]
            return
        self._saved, self.faults = self._taught, []
        self._say(f"Saved the model as {self.out}, and the demonstrations as {self.bag}")

    def _claim(self) -> DemonstrationFolder:
        """Only when there is something to keep, so that a look at a cloud leaves nothing behind."""
        if self._journal is None:
            journal = self._journal = DemonstrationFolder(self.folder)
            for key, found in zip(journal.keys(), journal.read(), strict=True):
                if isinstance(found, Rejection):
                    self._say(f"left out {found}")
                    continue
                cloud = Cloud(found.points, viewpoint=found.viewpoint, colors=found.colors)
                self.marks += (
                    Mark(
                        key,
                        self.open(found.name, cloud),
                        found.grasp,
                        found.negative,
                        tuple(found.carry),
                    ),
                )
            if self.marks:
                self._say(f"Resuming with the {len(self.marks)} demonstration(s) in {self.folder}")
        return self._journal

    def _changed(self) -> None:
        self._wake.set()
        self.on_change()


def _demonstrations(marks: tuple[Mark, ...]) -> list[Demonstration]:
    """Those on one scene together, as teaching wants them."""
    scenes = [mark.scene for mark in marks]
    grouped = sorted(marks, key=lambda mark: scenes.index(mark.scene))
    return [mark.demonstration for mark in grouped]


def _replace_bag(path: Path, demonstrations: list[Demonstration]) -> None:
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as drafts:
        draft = Path(drafts, path.name)
        write_demonstration_bag(draft, demonstrations)
        if path.exists():
            path.rename(Path(drafts, "replaced"))
        draft.rename(path)


def _require_writable(out: Path) -> None:
    parent = next(each for each in out.absolute().parents if each.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise InputError(f"cannot write {out}: {parent} is not a folder that may be written to")
