"""A robot, its actuators and an objective: all that the user says, and a controller assumes.

A state lists each joint's position and then its velocity, so `state[::2]` is the positions.
An action lists each actuator's command. Units are m and N for a slider, rad and N m for a hinge.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.control.actuators import actuator_from
from mrf_policy_ros.control.actuators.actuator import Actuator
from mrf_policy_ros.control.actuators.gate import CommandGate
from mrf_policy_ros.control.joint_space import JointSpace
from mrf_policy_ros.control.objectives.objective import Objective
from mrf_policy_ros.control.objectives.saved import objective_entries, saved_objective
from mrf_policy_ros.control.wiring import Wiring
from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.robots.robot import Robot

_ARRAYS = ("start", "limits", "speed_limits")
_CRASH_MARGIN = 0.005  # of the travel; a joint against its stop never reads more than the limit


def states_at(positions: Floats, velocities: Floats | float = 0.0) -> Floats:
    """(..., 2 * joints) from (..., joints)."""
    states = np.empty((*np.shape(positions)[:-1], 2 * np.shape(positions)[-1]))
    states[..., ::2], states[..., 1::2] = positions, velocities
    return states


@dataclass(frozen=True, eq=False, kw_only=True)
class Task(JointSpace):
    actuators: Mapping[str, Actuator]  # of each driven joint, in the commands' order
    start: Floats  # (joints,) where the plant rests
    objective: Objective
    speed_limits: Floats  # (joints,) infinite where there is none
    control_period: float  # s
    episode_duration: float  # s
    hold_from: float  # s into an episode from which the objective must be met
    wiring: Wiring
    weights: Mapping[str, float] = field(default_factory=dict)  # of the cost's terms
    ignored_collisions: tuple[tuple[str, str], ...] = ()  # pairs of links; not saved

    # The logs of its demonstrations that have commands, by name. They are not saved.
    demonstrated: Mapping[str, Any] = field(default_factory=dict)

    @property
    def steps(self) -> int:
        return round(self.episode_duration / self.control_period)

    def describe_objective(self) -> list[str]:
        """A line on what it took its demonstrations to show, if it had any."""
        names = ", ".join(each.name for each in self.objective.shown)
        return [f"shown by {names}: {self.objective.describe(self)}"] if names else []

    def moved_to(self, positions: Mapping[str, float]) -> "Task":
        """With a resting goal that is changed in the named joints."""
        if self.objective.motion:
            raise InputError(
                f"the task is a {self.objective.kind}; only a resting goal can be moved"
            )
        if not positions:
            raise InputError("the goal gives no joint a position")
        goal = self.goal.copy()
        for name, position in positions.items():
            if name not in self.joints:
                raise unknown_name("joint", name, self.joints)
            joint = self.joints.index(name)
            goal[joint], (low, high) = position, self.limits[joint]
            if not (np.isfinite(goal[joint]) and low <= goal[joint] <= high):
                raise InputError(f"{name} is {position:g}, outside its limits [{low:g}, {high:g}]")
        return replace(self, objective=replace(self.objective, goal=goal))

    def lasting(self, seconds: float) -> "Task":
        """With episodes of another length, of which the same share is judged."""
        hold_from = self.hold_from / self.episode_duration * seconds
        return replace(self, episode_duration=seconds, hold_from=hold_from)

    @cached_property
    def driven(self) -> Ints:
        """(actuators,) the index of each one's joint."""
        return np.array([self.joints.index(name) for name in self.actuators])

    @cached_property
    def passive(self) -> Bools:
        """(joints,) those with no actuator."""
        return np.array([name not in self.actuators for name in self.joints])

    @cached_property
    def following(self) -> Bools:
        """(joints,) those whose own drive sets their motion."""
        kinds = (self.actuators.get(name) for name in self.joints)
        return np.array([kind is not None and kind.sets_motion for kind in kinds])

    @cached_property
    def exact(self) -> Bools:
        """(actuators,) see `Actuator.is_exact`."""
        return np.array([actuator.is_exact for actuator in self.actuators.values()])

    @cached_property
    def servos(self) -> Bools:
        """(actuators,) those whose command is a position."""
        return np.array([actuator.is_servo for actuator in self.actuators.values()])

    @cached_property
    def command_bounds(self) -> Floats:
        """(actuators, 2) the lowest and highest."""
        limits = np.outer([actuator.limit for actuator in self.actuators.values()], [-1, 1])
        return np.where(self.servos[:, None], self.limits[self.driven], limits)

    @cached_property
    def effort_limits(self) -> Floats:
        """Of a task whose actuators are all calibrated efforts, as a planner's are."""
        assert not any(actuator.unknowns for actuator in self.actuators.values())
        return self.command_bounds[:, 1].copy()

    @property
    def command_topic(self) -> str:
        """The usual one for its actuators, or that of efforts if they differ in that."""
        topics = {actuator.topic for actuator in self.actuators.values()}
        return topics.pop() if len(topics) == 1 else Actuator.topic

    def command_gate(self) -> CommandGate:
        return CommandGate([*self.actuators.values()], self.command_bounds, self.control_period)

    def rig_commands(self, commands: Floats) -> Floats:
        """(..., actuators) as the rig takes them. A servo's are in the unit of its readings."""
        gain, offset = self._command_wiring
        return offset + self.wiring.actuator_sign * commands / gain

    def task_commands(self, commands: Floats) -> Floats:
        """The way back."""
        gain, offset = self._command_wiring
        return self.wiring.actuator_sign * gain * (commands - offset)

    @cached_property
    def _command_wiring(self) -> tuple[Floats, Floats]:
        wiring, driven = self.wiring, self.driven
        gain = np.where(self.servos, (wiring.sign * wiring.scale)[driven], 1.0)
        return gain, np.where(self.servos, wiring.offset[driven], 0.0)

    def at_limit(self, positions: Floats) -> Bools:
        """(joints,) those that have reached a limit, other than one that they rest on."""
        margin = _CRASH_MARGIN * self.travel
        low = np.minimum(self.limits[:, 0] + margin, self.start - 2 * margin)
        high = np.maximum(self.limits[:, 1] - margin, self.start + 2 * margin)
        return (positions <= low) | (positions >= high)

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
            "actuators": {name: actuator.entry for name, actuator in self.actuators.items()},
            **arrays,
            **objective_entries(self.objective),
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
            "actuators": {
                name: actuator_from(name, each) for name, each in saved["actuators"].items()
            },
            "objective": saved_objective(saved),
            "sliders": np.array(saved["sliders"], bool),
            "wiring": Wiring.from_dict(saved["wiring"]),
            "robot": Robot.from_dict(saved["robot"]),
        }
        plain = {name: saved[name] for name in cls.__dataclass_fields__.keys() & saved.keys()}
        return cls(**{**plain, **arrays, **converted})
