"""A plant in the scene, with its policy's plan as a ghost."""

from typing import Any

import numpy as np
from scipy.interpolate import interp1d

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.policy import MechanismPolicy
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.robots.robot import Robot
from mrf_policy_ros.viewer.server import PageServer
from mrf_policy_ros.viewer.solids import RobotDrawing, add_path

_SHOWN = (224, 138, 30)
_LONGEST_PLAN = 200  # control periods that are simulated for a ghost


class PlantDrawing:
    def __init__(self, server: PageServer, task: Task) -> None:
        self._server, self._task = server, task
        self._plan: Any = None
        self._draw(task.robot)
        self._frame()
        for number, shown in enumerate(task.objective.shown):
            add_path(
                server.scene, f"/shown/{number}", self._solid.tip_path(shown.positions), _SHOWN
            )

    def move(self, positions: Floats, time: float | None) -> None:
        """`time` is in s from an episode's start. Between episodes it is None, with no ghost."""
        self._solid.root.visible = True
        self._solid.move(positions)
        self._ghost.root.visible = time is not None and self._plan is not None
        if self._ghost.root.visible:
            self._ghost.move(self._plan(np.clip(time or 0, 0, self._plan.x[-1])))

    def hide(self) -> None:
        """Until the next `move`."""
        self._solid.root.visible = self._ghost.root.visible = False

    def show_plan(self, policy: MechanismPolicy) -> None:
        if policy.robot is not policy.task.robot:  # its fit has resized it
            self._draw(policy.robot)
        self._plan = _planned_motion(policy) if policy.is_learned else None
        self._server.scene.remove_by_name("/plan")
        if self._plan is not None:
            positions = self._plan(np.linspace(0, self._plan.x[-1], 400))
            add_path(self._server.scene, "/plan", self._ghost.tip_path(positions))

    def _draw(self, robot: Robot) -> None:
        self._solid = RobotDrawing(self._server.scene, "/plant", robot)
        self._ghost = RobotDrawing(self._server.scene, "/ghost", robot, ghost=True)
        self.move(self._task.start, None)

    def _frame(self) -> None:
        """Looks at all that the plant can reach, from the side on which that is widest."""
        task = self._task
        lows = np.where(np.isfinite(task.limits[:, 0]), task.limits[:, 0], -task.travel / 2)
        poses = lows + task.travel * np.random.default_rng(0).random((200, len(lows)))
        low, high = self._solid.bounds(poses)
        sides = high - low
        direction = (0.25, -1, 0.25) if sides[0] > sides[1] else (1, 0.25, 0.25)
        self._server.frame(
            (low + high) / 2, max(0.45 * np.linalg.norm(sides).item(), 0.02), np.array(direction)
        )


def _planned_motion(policy: Any) -> Any:
    """Positions as a function of time: its trajectory, or else what it does in its own model."""
    task = policy.task
    if trajectory := getattr(policy, "trajectory", None):
        states, dt = (
            trajectory.unrolled(task.episode_duration * trajectory.repeats)[0],
            trajectory.dt,
        )
    else:
        states, dt = np.zeros((1, 2 * len(task.joints))), task.control_period
        states[0, ::2] = task.start
        for _ in range(min(task.steps, _LONGEST_PLAN)):
            after = policy.dynamics.step(states[-1:], policy.act(states[-1])[None], dt).states
            if not np.isfinite(after).all():
                return None
            states = np.vstack([states, after])
    positions = np.where(task.wraps, np.unwrap(states[:, ::2], axis=0), states[:, ::2])
    return interp1d(dt * np.arange(len(states)), positions, min(len(states) - 1, 3), axis=0)
