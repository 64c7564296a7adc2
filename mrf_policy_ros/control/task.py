"""A robot, its actuators and an objective: all that the user says, and a controller assumes.

A state lists each joint's position and then its velocity, so `state[::2]` is the positions.
An action lists each actuator's effort. Units are m and N for a slider, rad and N m for a hinge.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.control.joint_space import JointSpace
from mrf_policy_ros.control.objectives.objective import Objective, Rest
from mrf_policy_ros.control.wiring import Wiring
from mrf_policy_ros.robots.robot import Robot

_ARRAYS = ("start", "limits", "speed_limits")


def states_at(positions: Floats, velocities: Floats | float = 0.0) -> Floats:
    """(..., 2 * joints) from (..., joints)."""
    states = np.empty((*np.shape(positions)[:-1], 2 * np.shape(positions)[-1]))
    states[..., ::2], states[..., 1::2] = positions, velocities
    return states


@dataclass(frozen=True, eq=False, kw_only=True)
class Task(JointSpace):
    actuators: Mapping[str, float]  # each driven joint's largest effort, in the command's order
    start: Floats  # (joints,) where the plant rests
    objective: Objective
    speed_limits: Floats  # (joints,) infinite where there is none
    control_period: float  # s
    episode_duration: float  # s
    hold_from: float  # s into an episode from which the objective must be met
    wiring: Wiring
    weights: Mapping[str, float] = field(default_factory=dict)  # of the cost's terms
    ignored_collisions: tuple[tuple[str, str], ...] = ()  # pairs of links; not saved

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Task":
        """Reads and checks a task file and its URDF."""
        from mrf_policy_ros.control.task_file import read_task

        return read_task(Path(path).expanduser())

    @property
    def steps(self) -> int:
        return round(self.episode_duration / self.control_period)

    @cached_property
    def driven(self) -> Ints:
        """(actuators,) the index of each one's joint."""
        return np.array([self.joints.index(name) for name in self.actuators])

    @cached_property
    def passive(self) -> Bools:
        """(joints,) those with no actuator."""
        return np.array([name not in self.actuators for name in self.joints])

    @cached_property
    def effort_limits(self) -> Floats:
        return np.array(list(self.actuators.values()), float)

    @property
    def goal(self) -> Floats:
        return self.objective.goal

    @cached_property
    def goal_pose(self) -> Floats:
        """(joints,) the goal, with the start for each joint that it leaves free."""
        return np.where(np.isnan(self.goal), self.start, self.goal)

    def at_goal(self, positions: Floats) -> Bools:
        return self.near(positions, self.goal)

    def as_dict(self) -> dict[str, Any]:
        """For a saved file's `meta`."""
        arrays = {name: getattr(self, name).tolist() for name in (*_ARRAYS, "sliders")}
        return {
            "joints": list(self.joints),
            "actuators": dict(self.actuators),
            **arrays,
            **self.objective.as_dict(),
            "control_period": self.control_period,
            "episode_duration": self.episode_duration,
            "hold_from": self.hold_from,
            "wiring": self.wiring.as_dict(),
            "weights": dict(self.weights),
            "robot": self.robot.as_dict(),
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Task":
        arrays = {name: np.array(saved[name], float) for name in _ARRAYS}
        converted: dict[str, Any] = {
            "joints": tuple(saved["joints"]),
            "objective": Rest.from_dict(saved),
            "sliders": np.array(saved["sliders"], bool),
            "wiring": Wiring.from_dict(saved["wiring"]),
            "robot": Robot.from_dict(saved["robot"]),
        }
        plain = {name: saved[name] for name in cls.__dataclass_fields__.keys() & saved.keys()}
        return cls(**{**plain, **arrays, **converted})
