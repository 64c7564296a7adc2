"""A process with action servers that behave as ros2_controllers' source does, round any plant.

A plant has `time`, `states()` by joint name, `command(names, positions)` and `step(seconds)`.
"""

import numpy as np
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from scipy.interpolate import CubicHermiteSpline


class Controller:
    """One goal at a time. A new one takes over, and a cancelled one holds the measured position."""

    def __init__(self, node, kind, name, plant, joints):
        self.node, self.kind, self.plant, self.joints = node, kind, plant, list(joints)
        self.is_active, self.events, self.handle, self._ends = True, [], None, {}
        self.server = ActionServer(
            *(node, kind, name, self._execute),
            goal_callback=self._on_goal,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )

    @property
    def measured(self):
        return np.array([self.plant.states()[name] for name in self.joints])

    def update(self, seconds):
        if self.handle and self.handle.is_cancel_requested:
            self.plant.command(self.joints, self.measured)
            self.end("canceled")
        elif self.handle:
            self.run(seconds)

    def end(self, how, **result):
        handle, self.handle = self.handle, None
        self.events.append(how)
        getattr(handle, how)()
        self._ends.pop(id(handle)).set_result(self.kind.Result(**result))

    def _on_goal(self, goal):
        is_accepted = self.is_active and self.is_valid(goal)
        self.events.append("accepted" if is_accepted else "rejected")
        return GoalResponse.ACCEPT if is_accepted else GoalResponse.REJECT

    async def _execute(self, handle):
        if self.handle:
            self.end("abort")
        self.handle, self._ends[id(handle)] = handle, (end := Future(executor=self.node.executor))
        self.start(handle.request)
        return await end


class TrajectoryController(Controller):
    """`scaling` is a UR's speed slider, which scales the controller's time; 0 is its pause."""

    scaling, path_tolerance = 1.0, np.inf

    def is_valid(self, goal):
        names, points = goal.trajectory.joint_names, goal.trajectory.points
        return (
            bool(points) and sorted(names) == sorted(self.joints) and not any(points[-1].velocities)
        )

    def start(self, goal):
        points, names = goal.trajectory.points, list(goal.trajectory.joint_names)
        order = [names.index(name) for name in self.joints]
        rows = [
            (
                point.time_from_start.sec + 1e-9 * point.time_from_start.nanosec,
                np.array(point.positions)[order],
                np.array(point.velocities)[order],
            )
            for point in points
        ]
        rows = rows if rows[0][0] == 0 else [(0, self.measured, 0 * self.measured), *rows]
        self._spline, self._time = CubicHermiteSpline(*map(np.array, zip(*rows, strict=True))), 0

    def run(self, seconds):
        self._time = min(self._time + self.scaling * seconds, self._spline.x[-1])
        desired, feedback = self._spline(self._time), self.kind.Feedback(joint_names=self.joints)
        feedback.desired.positions = desired.tolist()
        feedback.actual.positions = self.measured.tolist()
        self.handle.publish_feedback(feedback)
        self.plant.command(self.joints, desired)
        if np.abs(desired - self.measured).max() > self.path_tolerance:
            self.plant.command(self.joints, self.measured)
            self.end("abort", error_code=-4, error_string="Aborted due to path tolerance violation")
        elif self._time == self._spline.x[-1]:
            self.end("succeed")


class GripperController(Controller):
    """Either gripper action. As by default there, a stall aborts the goal but keeps its command."""

    def is_valid(self, goal):
        return np.size(goal.command.position) == 1

    def start(self, goal):
        command = goal.command
        self._wanted = np.ravel(command.position)
        self.effort = np.sum(command.effort if hasattr(command, "effort") else command.max_effort)
        self._last, self._still = self.measured, 0.0
        self.plant.command(self.joints, self._wanted)

    def run(self, seconds):
        is_moving = abs(self.measured - self._last)[0] > 0.01 * seconds
        self._last, self._still = self.measured, 0.0 if is_moving else self._still + seconds
        if abs(self.measured - self._wanted)[0] < 0.001:
            self.end("succeed", reached_goal=True)
        elif self._still > 1.0:
            self.end("abort", stalled=True)
