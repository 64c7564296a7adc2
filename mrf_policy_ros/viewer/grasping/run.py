"""The page of a grasping run: the cloud, the ranked grasps, and the arm with its path."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.grasping.grasp import GraspPlan
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.robots.robot import Robot
from mrf_policy_ros.viewer.grasping.drawing import CloudDrawing, legend, verdict
from mrf_policy_ros.viewer.grasping.picture import Picture
from mrf_policy_ros.viewer.server import PageServer
from mrf_policy_ros.viewer.solids import RobotDrawing, add_path, ball_round
from mrf_policy_ros.viewer.widgets import Line, Text

_ARM_GREY = 150, 158, 170  # colour is kept for values and grasps
_NO_ANSWER = Line("No answer for this cloud yet", "faint")
_SAME_PLACE = 0.02  # m
_ARM_SIDE = np.array([0.9, -1, 0.7])


class RunPage:
    """With an arm, the world is its root's frame. Otherwise it is the cloud's, stood upright.

    `first` is what the legend calls a plan's first grasp.
    """

    def __init__(
        self, server: PageServer, robot: Robot | None = None, first: str = "the best grasp"
    ) -> None:
        self._first = first
        self._server, self._root = server, server.scene.add_frame("/run", show_axes=False)
        self.drawing = CloudDrawing(server, "/run/cloud")
        self.arm = RobotDrawing(server.scene, "/run/arm", robot, color=_ARM_GREY) if robot else None
        self._text = Text(server.gui, Line("No cloud has arrived yet", "faint"))
        self.rank: Any = server.gui.add_slider("Grasp", 1, 2, 1, 1, visible=False, order=-1)
        self.rank.on_update(self._on_rank)
        self.plan: GraspPlan | None = None
        self._hand = Hand()
        self._ball: tuple[Floats, float] | None = None
        self._positions = np.zeros(len(robot.movable) if robot else 0)

    @property
    def visible(self) -> bool:
        return self._root.visible

    @visible.setter
    def visible(self, visible: bool) -> None:
        self._root.visible = visible
        self._show_grasps()

    def show(self, picture: Picture, plan: GraspPlan | None, hand: Hand) -> None:
        self.drawing.show_cloud(picture, plan, plan.points if plan else np.empty((0, 3)))
        if plan is not self.plan or plan is None:
            is_same = _best_is_same(self.plan, plan)  # a camera's answers follow one another
            self.plan, self._hand = plan, hand
            self.rank.max = max(len(plan.grasps) if plan else 0, 2)
            self.rank.value = min(self.rank.value, self.rank.max) if is_same else 1
            self._show_grasps()

    def frame_arm(self, positions: Floats, points: Floats) -> None:
        """Looks at the arm in all of `positions`, (n, joints), and at `points` of the world."""
        assert self.arm is not None
        self._ball = ball_round(np.vstack([self.arm.bounds(positions), points]))
        self.look_again()

    def look_again(self) -> None:
        if self._ball:
            self._server.frame(*self._ball, _ARM_SIDE)

    def move_arm(self, positions: Mapping[str, float]) -> None:
        """Joints that are not named stay where they are."""
        assert self.arm is not None
        for index, joint in enumerate(self.arm.robot.movable):
            self._positions[index] = positions.get(joint.name, self._positions[index])
        self.arm.move(self._positions)

    def show_path(self, points: Floats) -> None:
        """(n, 3) in the world."""
        self._server.scene.remove_by_name("/run/path")
        if len(points) > 1:
            add_path(self._server.scene, "/run/path", points)

    async def _on_rank(self, event: object) -> None:
        if getattr(event, "client", None):
            self._show_grasps()

    def _show_grasps(self) -> None:
        plan = self.plan
        grasps = plan.grasps if plan else ()
        rank = max(min(self.rank.value, len(grasps)), 1)
        self.drawing.show_grasps(grasps, self._hand, rank - 1)
        self.rank.visible = len(grasps) > 1 and self.visible
        lines = [verdict(plan), legend(plan, rank - 1, self._first)] if plan else [_NO_ANSWER]
        if rank > 1:
            lines.append(Line(f"Grasp {rank} scores {grasps[rank - 1].score:.2f}"))
        self._text.show(*lines if self.visible else ())


def _best_is_same(one: GraspPlan | None, other: GraspPlan | None) -> bool:
    if not (one and other and one.grasps and other.grasps):
        return False
    return bool(np.linalg.norm(one.grasps[0].position - other.grasps[0].position) < _SAME_PLACE)
