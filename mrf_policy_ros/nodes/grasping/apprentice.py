"""Learns a grasp model from the demonstrations on its topics, whoever publishes them.

A demonstration is on disk as soon as it has its cloud. Learning runs on a thread of its own, so
the node goes on listening, and starts from the disk each time, so a restart changes nothing.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from geometry_msgs.msg import PointStamped, PoseArray, PoseStamped
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import UInt8MultiArray
from std_srvs.srv import Trigger

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.demonstration import Demonstration, Rejection
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.hand_file import read_hand
from mrf_policy_ros.manipulation.settings import TeachSettings
from mrf_policy_ros.manipulation.teaching.demonstration_folder import DemonstrationFolder
from mrf_policy_ros.manipulation.teaching.training_set import TrainingSet
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.grasping.camera_input import CameraInput
from mrf_policy_ros.nodes.grasping.grasp_parameters import ApprenticeParameters
from mrf_policy_ros.nodes.grasping.live_demonstrations import LiveDemonstrations
from mrf_policy_ros.nodes.grasping.transform_input import listen_to_transforms
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.topics import MatchedSubscription, bytes_message, latched
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.progress import Progress
from mrf_policy_ros.recordings.images import CameraFrame
from mrf_policy_ros.recordings.recorded_grasps import MAX_GRASPS
from mrf_policy_ros.storage.files import new_run_path

QUIET_TIME = 0.7  # s without a new demonstration before learning starts
RETRY_TIME = 1.0  # s between attempts to write to a full disk


class TeachingResult(NamedTuple):
    model: GraspModel | None
    rejections: list[Rejection]
    advice: str | None = None


class Apprentice(BaseNode):
    def __init__(self) -> None:
        super().__init__("apprentice")
        self._options = options = self.declare(ApprenticeParameters)
        settings = self.declare(TeachSettings)
        if not options.own_camera:
            settings = replace(settings, **SceneSettings().as_dict())
        start = default_model()  # which the planner has until there is a grasp to learn from
        self._new_training_set = partial(TrainingSet, settings, read_hand(options.hand), start)
        out = Path(options.out or new_run_path("grasp")).expanduser()
        self._model_path = out / "model.npz"
        self._folder = DemonstrationFolder(out / "demonstrations")
        transforms = listen_to_transforms(self, options.tf_topic or "/tf")
        self._live = LiveDemonstrations(self._folder, self.warn, settings, transforms)

        self._thread = ThreadPoolExecutor(max_workers=1)
        self._learning: Future[TeachingResult] | None = None
        self._held: list[str] = []  # the folder's keys, as last seen and as last learned from
        self._studied: list[str] = []
        self._changed_at = self._retry_at = 0.0
        self._unsaved: GraspModel | None = None
        self._has_taught = False
        self._reported: set[Rejection] = set()

        self._models = self.create_publisher(UInt8MultiArray, "policy/model", latched())
        self._clouds = self._listen(PointCloud2, "points", self._live.add_cloud, depth=30)
        self._grasps = self._listen(PoseStamped, "grasp", self._live.add_grasp)
        self._carries = self._listen(PoseArray, "carry", self._live.add_carry)
        self._avoided = self._listen(PointStamped, "avoid", self._live.add_avoided)
        self._cameras = self._listen(PoseStamped, "camera_pose", self._live.add_camera_pose)
        if options.depth_topic and options.own_camera:
            CameraInput(self, options, self._on_frame, options.reliability, awaited=False)
        self.create_service(Trigger, "demonstration/clear", self._clear)
        self.create_service(Trigger, "demonstration/save", self._save_now)
        self.every(0.1, self._step)
        self.report("waiting for demonstrations", demonstrations=len(self._folder))

    def stop(self) -> None:
        self._take_in_everything()
        self._save()
        self._folder.close()

    def _listen(
        self, kind: type, name: str, add: Callable[[Any, float], None], depth: int = MAX_GRASPS
    ) -> MatchedSubscription:
        def hear(message: Any) -> None:
            if kind is PointCloud2:  # the executor takes turns, which would let clouds run ahead
                self._catch_up_with_poses()
            try:
                add(message, time.monotonic())
            except InputError as error:
                self.warn(f"ignored a message on {subscription.topic}: {error}")

        options = self._options
        has_another_source = self._folder or options.must_learn or options.depth_topic
        subscription = MatchedSubscription(
            self,
            kind,
            f"demonstration/{name}",
            hear,
            depth=depth,
            reliability=options.reliability,
            awaited=kind is PointCloud2 and options.awaits_teacher and not has_another_source,
        )
        return subscription

    def _on_frame(self, frame: CameraFrame) -> None:
        """A teacher that publishes no clouds of its own shows its grasps on the camera's."""
        if not self._clouds.publishers():
            self._live.add_picture(frame, time.monotonic())

    def _catch_up_with_poses(self) -> None:
        self._grasps.catch_up()
        self._carries.catch_up()
        self._avoided.catch_up()

    def _take_in_everything(self) -> None:
        self._cameras.catch_up()
        self._catch_up_with_poses()
        self._clouds.catch_up()
        self._live.settle(time.monotonic(), hurry=True)

    def _clear(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._catch_up_with_poses()
        count, self._learning, self._studied = len(self._folder), None, []
        try:
            self._live.clear()
        except OSError as error:
            response.message = f"cannot empty {self._folder.path}: {error.strerror}"
            return response
        response.success = True
        response.message = (
            f"forgot {count} demonstrations; the model stays until there are new ones"
        )
        self.report(response.message, demonstrations=0)
        return response

    def _save_now(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        """Takes in all that has arrived, and answers once it is on disk."""
        self._take_in_everything()
        response.success = self._save()
        held = "saved" if response.success else "held, but not all are saved"
        response.message = f"{len(self._folder)} demonstrations are {held}"
        return response

    def _step(self) -> None:
        now = time.monotonic()
        self._cameras.catch_up()
        self._live.settle(now)
        if now > self._retry_at and not self._save():
            self._retry_at = now + RETRY_TIME
        if self._folder.keys() != self._held or not self._live.is_settled or self._is_played_to():
            self._held, self._changed_at = self._folder.keys(), now
        if self._learning and self._learning.done():
            learned, self._learning = self._learning, None
            self._adopt(*learned.result())
        is_news = self._held and self._held != self._studied
        if is_news and not self._learning and now - self._changed_at > QUIET_TIME:
            self._studied = self._held
            self._learning = self._thread.submit(
                _learn, self._new_training_set(), self._folder.read(), self.announce
            )
            self.report(f"learning from {len(self._held)} demonstrations")
            self.announce(f"Learning from {len(self._held)} demonstrations...")

    def _is_played_to(self) -> bool:
        """Our player leaves once it is done. Until then, a model would be only partly taught."""
        return any(each.node_name == "demonstration_player" for each in self._grasps.publishers())

    def _adopt(
        self, model: GraspModel | None, rejections: list[Rejection], advice: str | None
    ) -> None:
        self.advise(advice)
        for rejection in rejections:
            if rejection not in self._reported:
                self.warn(f"left out {rejection}")
        self._reported = set(rejections)
        if model is None:
            fault = f"no demonstration can be used; the last is {rejections[-1]}"
            if self._options.must_learn and not self._has_taught:
                raise InputError(fault)
            self.warn(fault)
            return
        self._unsaved, self._has_taught = model, True
        learned = f"learned from {model.demonstration_count} demonstrations"
        self.announce(f"{learned.capitalize()}; the model is {self._model_path}")
        self.report(learned, demonstrations=model.demonstration_count, left_out=len(rejections))
        self._save()
        self._models.publish(bytes_message(model.to_bytes()))

    def _save(self) -> bool:
        try:
            self._folder.save()
            if self._unsaved:
                self._unsaved.save(self._model_path)
                self._unsaved = None
        except OSError as error:
            where = self._model_path.parent
            self.warn(f"cannot write to {where}: {error.strerror}; going on, and trying again")
            return False
        return True


def _learn(
    training_set: TrainingSet,
    saved: Iterator[Demonstration | Rejection],
    say: Callable[[str], None],
) -> TeachingResult:
    """Never raises: what is on disk would bring the node down again at every restart."""
    with Progress("reading the demonstrations", say) as progress:
        rejections = [rejection for each in saved if (rejection := _add(training_set, each))]
        progress.doing = "learning"
        try:
            model = training_set.fit(progress) if training_set else None
        except Exception as error:
            return TeachingResult(
                None, [*rejections, Rejection("all of them together", str(error))]
            )
    return TeachingResult(model, rejections, training_set.advice)


def _add(training_set: TrainingSet, saved: Demonstration | Rejection) -> Rejection | None:
    try:
        return saved if isinstance(saved, Rejection) else training_set.add(saved)
    except Exception as error:
        return Rejection(saved.name, str(error) if isinstance(error, InputError) else repr(error))


def main() -> int:
    status = run(Apprentice)
    if threading.active_count() > 1:  # everything is saved, so a fit is not worth waiting for
        os._exit(status)
    return status
