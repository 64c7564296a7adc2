"""A plant's joints, limits and goal: all that the user says, and all that a controller assumes.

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
from mrf_policy_ros.control.wiring import Wiring
from mrf_policy_ros.robots.robot import Robot

_ARRAYS = ("start", "goal", "limits", "speed_limits")
_GOAL_ANGLE, _GOAL_SHARE = 0.2, 0.05  # rad for a hinge; of a slider's travel


def wrapped(angle: Any) -> Any:
    """The same angle, in [-pi, pi)."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


def states_at(positions: Floats, velocities: Floats | float = 0.0) -> Floats:
    """(..., 2 * joints) from (..., joints)."""
    states = np.empty((*np.shape(positions)[:-1], 2 * np.shape(positions)[-1]))
    states[..., ::2], states[..., 1::2] = positions, velocities
    return states


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    robot: Robot
    joints: tuple[str, ...]  # the movable ones, parents first
    actuators: Mapping[str, float]  # each driven joint's largest effort, in the command's order
    sliders: Bools  # (joints,) false for a hinge
    start: Floats  # (joints,) where the plant rests
    goal: Floats  # (joints,) NaN where a joint may end anywhere
    limits: Floats  # (joints, 2) infinite where there is none
    speed_limits: Floats  # (joints,) infinite where there is none
    control_period: float  # s
    episode_duration: float  # s
    hold_from: float  # s into an episode from which the goal must be held
    wiring: Wiring
    weights: Mapping[str, float] = field(default_factory=dict)  # of the cost's terms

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

    @cached_property
    def wraps(self) -> Bools:
        """(joints,) the hinges with no limits, for which a whole turn changes nothing."""
        return ~self.sliders & np.isinf(self.limits).all(axis=1)

    @cached_property
    def travel(self) -> Floats:
        """(joints,) from limit to limit; without limits, a turn or 2 m."""
        span = self.limits[:, 1] - self.limits[:, 0]
        return np.where(np.isfinite(span), span, np.where(self.sliders, 2.0, 2 * np.pi))

    @cached_property
    def tolerance(self) -> Floats:
        """(joints,) how far from the goal still counts as at it."""
        return np.where(self.sliders, _GOAL_SHARE * self.travel, _GOAL_ANGLE)

    def difference(self, positions: Floats, reference: Floats) -> Floats:
        """`positions - reference`, (..., joints), the short way round where a joint wraps."""
        difference = positions - reference
        with np.errstate(invalid="ignore"):  # Humble's numpy warns of a goal's NaN
            return np.where(self.wraps, wrapped(difference), difference)

    def near_goal(self, positions: Floats, angle: float, share: float) -> Bools:
        """(...,) whether hinges are within `angle` of it, and sliders within `share` of travel."""
        tolerance = np.where(self.sliders, share * self.travel, angle)
        within = np.abs(self.difference(positions, self.goal)) < tolerance
        return np.asarray((within | np.isnan(self.goal)).all(axis=-1))[()]

    def at_goal(self, positions: Floats) -> Bools:
        return self.near_goal(positions, _GOAL_ANGLE, _GOAL_SHARE)

    def as_dict(self) -> dict[str, Any]:
        """For a saved file's `meta`."""
        arrays = {name: getattr(self, name).tolist() for name in (*_ARRAYS, "sliders")}
        return {
            "joints": list(self.joints),
            "actuators": dict(self.actuators),
            **arrays,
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
        converted = {
            "joints": tuple(saved["joints"]),
            "sliders": np.array(saved["sliders"], bool),
            "wiring": Wiring.from_dict(saved["wiring"]),
            "robot": Robot.from_dict(saved["robot"]),
        }
        return cls(**{**saved, **arrays, **converted})
