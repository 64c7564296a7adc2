"""Shows a depth camera one object after another, and carries out each `policy/grasp`."""

import contextlib
import dataclasses
import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL.Image import Image
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Bool, Header
from visualization_msgs.msg import MarkerArray

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.attempt_log import AttemptLog
from mrf_policy_ros.manipulation.attempts import HAND_COLUMNS, Attempt, GraspResult
from mrf_policy_ros.manipulation.grasping.grasp import GraspPlan
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.grasping.clouds import cloud_message
from mrf_policy_ros.nodes.grasping.hand_markers import tabletop_markers
from mrf_policy_ros.nodes.grasping.hand_orders import FRAME, HandOrders
from mrf_policy_ros.nodes.grasping.hand_pictures import TICKS_PER_FRAME, HandPictures
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.signals import abandonable
from mrf_policy_ros.nodes.topics import to_stamp
from mrf_policy_ros.progress import Progress
from mrf_policy_ros.sim.tabletop.barrett import JOINT_NAMES
from mrf_policy_ros.sim.tabletop.film import picture, side_view
from mrf_policy_ros.sim.tabletop.hand_settings import HandSimSettings
from mrf_policy_ros.sim.tabletop.table import TICK
from mrf_policy_ros.sim.tabletop.trials import GraspTrials
from mrf_policy_ros.storage.files import new_run_path

MARKER_PERIOD, PICTURE_PERIOD = 0.1, 30.0  # s
STILL_FRAMES = 8  # of the GIF, that show each verdict


class HandSim(BaseNode):
    """`_episodes` is the whole run, written as a generator that the timer resumes each tick."""

    def __init__(self) -> None:
        super().__init__("hand_sim")
        settings = self._settings = self.declare(HandSimSettings)
        with abandonable(), Progress("splitting the mesh into convex parts", self.announce):
            self._trials = GraspTrials(settings)
        self._world = self._trials.world
        self._log = AttemptLog(Path(settings.out or new_run_path("grasp")).expanduser())
        self._pictures = HandPictures()
        self._ticks = self._shown = self._lifts = 0
        self._drawn_at = self._pictured_at = -math.inf
        self._plan: GraspPlan | None = None
        self._clouds = self.create_publisher(PointCloud2, settings.cloud_topic, 1)
        self._joints = self.create_publisher(JointState, "hand/joint_states", 200)
        self._lifted = self.create_publisher(Bool, "grasp/lifted", 100)
        self._markers = self.create_publisher(MarkerArray, "markers", 1)
        in_root = self.get_namespace() == "/"
        self._time = self.create_publisher(Clock, "/clock", 1) if in_root else None
        self._orders = HandOrders(self)
        self._run = self._episodes()
        self.every(TICK / (settings.speed or 1), self._on_timer)

    def stop(self) -> None:
        with self._writing():
            self._pictures.save(self._log.folder)
        with self._writing():
            self._log.close()
        if self._shown:
            self.announce(
                f"Lifted {self._lifts} of {self._shown}; the results are in {self._log.folder}"
            )
        self.deliver(self._lifted, 2.0)
        self._world.close()

    def _on_timer(self) -> None:
        """At speed 0 only the wait for a planner keeps to the timer."""
        while self._world.is_open():
            self._ticks += 1
            next(self._run, None)
            self._publish_state()
            if self._settings.speed or self._plan is None:
                return
        self.finish()

    def _episodes(self) -> Iterator[None]:
        while not self._settings.episodes or self._shown < self._settings.episodes:
            self._trials.show(self._log.count + 1)
            yield from self._await_plan()
            yield from self._carry_out()
            self._plan = None
        self.finish()

    def _await_plan(self) -> Iterator[None]:
        """Sends the picture again to a new listener, and to all of them after `plan_timeout`."""
        self.report(f"showing a {self._trials.item.name}, and waiting for policy/grasp")
        listeners, resend_at = 0, math.inf
        while self._plan is None:
            before, listeners = listeners, self._clouds.get_subscription_count()
            if listeners > before or time.monotonic() > resend_at:
                self._orders.stamps.add(self._nanoseconds())
                self._clouds.publish(cloud_message(self._header(), self._trials.view.image))
                resend_at = time.monotonic() + self._settings.plan_timeout
            yield
            self._plan = self._orders.take(self._trials.fitted)

    def _carry_out(self) -> Iterator[None]:
        assert self._plan is not None
        trials, film, motion = self._trials, [], []
        name, camera = trials.item.name, trials.view.camera_pose
        for grasp in self._plan.grasps[:1]:
            camera = side_view(self._world.solid, trials.in_world(grasp).hand_pose.position)
            for tick, _ in enumerate(trials.attempt(grasp)):
                if tick % TICKS_PER_FRAME == 0 and self._world.hand:
                    motion.append(self._world.hand.configuration)
                    film.append(picture(self._world.pieces(), camera, name))
                yield
        result = self._world.result()
        last = picture(self._world.pieces(), camera, f"{name}: {result.verdict}")
        self._conclude(self._plan, result, film + [last] * STILL_FRAMES, motion)

    def _conclude(
        self, plan: GraspPlan, result: GraspResult, film: list[Image], motion: list[Floats]
    ) -> None:
        world, name, number = self._world, self._trials.item.name, self._log.count + 1
        self._shown += 1
        self._lifts += result.lifted
        plan = dataclasses.replace(plan, table=self._trials.table)
        why = f" ({result.note})" if result.note else ""
        verdict = f"Object {number}, {name}: {result.verdict}{why}"
        self._pictures.add(f"{number}. {name}: {result.verdict}", plan, film)
        with self._writing():
            details = {"rise_m": f"{world.rise:.3f}", "touched_table": int(world.touched_table)}
            self._log.add(result, self._replay(verdict, plan, motion), object=name, **details)
            is_last = self._shown == self._settings.episodes  # then `stop` draws
            if not is_last and time.monotonic() > self._pictured_at + PICTURE_PERIOD:
                self._pictured_at = time.monotonic()
                self._pictures.save(self._log.folder)
        self._lifted.publish(Bool(data=result.lifted))
        self.announce(f"{verdict}; {self._lifts} of {self._shown} so far")

    def _replay(self, verdict: str, plan: GraspPlan, motion: list[Floats]) -> Attempt:
        view, rows = self._trials.view, np.reshape(motion, (-1, HAND_COLUMNS))
        times = TICKS_PER_FRAME * TICK * np.arange(len(rows))
        return Attempt(
            verdict, view.image, plan, Hand(), view.camera_pose, times, rows, rows[:, :3]
        )

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.warn(f"cannot write to {self._log.folder}: {error.strerror}; going on")

    def _publish_state(self) -> None:
        header, hand = self._header(), self._world.hand
        if self._time is not None:
            self._time.publish(Clock(clock=header.stamp))
        angles = hand.joints.tolist() if hand else [0.0] * len(JOINT_NAMES)
        self._joints.publish(JointState(header=header, name=JOINT_NAMES, position=angles))
        if self._markers.get_subscription_count() and time.monotonic() > self._drawn_at:
            camera_pose = self._trials.view.camera_pose
            self._markers.publish(tabletop_markers(header, self._world.pieces(), camera_pose))
            self._drawn_at = time.monotonic() + MARKER_PERIOD

    def _nanoseconds(self) -> int:
        return round(self._ticks * TICK * 1e9)

    def _header(self) -> Header:
        return Header(stamp=to_stamp(self._nanoseconds()), frame_id=FRAME)


def main() -> int:
    return run(HandSim)
