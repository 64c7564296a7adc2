"""The page that replays the attempts of a grasping run."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.attempt_log import attempt_files
from mrf_policy_ros.manipulation.attempts import Attempt
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.recordings.transforms import as_matrix
from mrf_policy_ros.viewer.grasping.drawing import ASIDE, DEMONSTRATED
from mrf_policy_ros.viewer.grasping.picture import Picture
from mrf_policy_ros.viewer.grasping.run import RunPage
from mrf_policy_ros.viewer.server import PageServer
from mrf_policy_ros.viewer.solids import ball_round, place
from mrf_policy_ros.viewer.timeline import Timeline
from mrf_policy_ros.viewer.widgets import Line


class GraspReplay:
    """The cloud stays as the camera saw it, while the arm or the hand moves as it did."""

    def __init__(self, server: PageServer, folder: Path) -> None:
        self._server = server
        self._page: RunPage | None = None
        self.timeline = Timeline(server, self, lambda: attempt_files(folder))

    def update(self) -> None:
        """An attempt's file holds all there is to draw."""

    def clear(self) -> None:
        if self._page:
            self._page.visible = False

    def open(self, file: Path) -> tuple[Line, float]:
        attempt = self._attempt = Attempt.load(file)
        page = self._page = self._page or RunPage(
            self._server, attempt.robot, "the grasp that was tried"
        )
        if (page.arm and page.arm.robot.name) != (attempt.robot and attempt.robot.name):
            raise InputError(f"{file} is an attempt of another robot")
        page.visible, page.rank.value = True, 1
        self._server.scene.remove_by_name("/run/hand")
        picture = Picture(attempt.points.astype(np.float32), None, attempt.plan.viewpoint)
        page.show(picture, attempt.plan, attempt.hand)
        page.show_path(attempt.path)
        page.drawing.stand(attempt.to_world)
        seen = attempt.plan.points if len(attempt.plan.points) else attempt.points
        points, sensor = page.drawing.in_world(seen), page.drawing.in_world(picture.sensor)
        if page.arm and len(attempt.motion):
            page.frame_arm(attempt.motion, points)
        elif len(points):
            corners = np.vstack([points, attempt.path])
            centre, radius = ball_round(corners)
            side = Rotation.from_euler("z", ASIDE).apply(sensor - points.mean(axis=0))
            self._server.frame(centre, radius + 0.05, side)
        if page.arm:
            page.arm.root.visible = bool(len(attempt.motion))
        note = ". The blue hand moves as it did" if len(attempt.motion) and not page.arm else ""
        return Line(attempt.verdict + note, "strong"), attempt.times[-1] if len(
            attempt.times
        ) else 0

    def show(self, time: float) -> None:
        attempt, page = self._attempt, self._page
        assert page is not None
        if not len(attempt.times):
            return
        row = np.array([np.interp(time, attempt.times, each) for each in attempt.motion.T])
        if page.arm:
            page.arm.move(row)
        else:
            fingers = replace(attempt.plan.grasps[0], standoff=0, preshape=row[7])
            hand = page.drawing.add_hand("/run/hand", fingers, attempt.hand, DEMONSTRATED)
            place(hand, as_matrix(Pose(row[:3], row[3:7])))
