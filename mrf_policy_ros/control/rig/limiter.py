"""Clips a command so that each driven joint can still stop before its limit.

With `room` to the limit and a deceleration `braking`, it keeps speed² <= 2 * braking * room.
"""

import math

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.integration import follow, working_space
from mrf_policy_ros.control.model.rigid_body import STEP, RigidBodyModel, sample_poses
from mrf_policy_ros.control.task import Task

_SLACK = 1.5  # on what is waived for a plan, which leaves room for feedback


class Limiter:
    """A control barrier function on each driven joint's speed.

    `reaction` is the time, in s, that it allows itself to correct a speed. `trust` is the share of
    a motor's strength, by the model, that it counts on to brake. The last of the room to a limit
    takes at least `approach` times `reaction` to cross.
    """

    def __init__(
        self,
        task: Task,
        model: RigidBodyModel,
        reaction: float,
        trust: float,
        approach: float = 2.0,
    ) -> None:
        self._task, self._model, self._reaction = task, model, reaction
        self._approach = approach * reaction
        poses, driven = sample_poses(task), task.driven
        self._weights = model.weights[driven]
        self._trusted_mobility = trust * model.mobility(poses)[:, driven, driven].min(axis=0)
        self.set_limits(task.effort_limits)
        # The margin never shuts out the start or the goal.
        rests = np.array([task.start, task.goal_pose])
        lowest = np.minimum(task.limits[:, 0] + 0.03 * task.travel, rests.min(axis=0))
        highest = np.maximum(task.limits[:, 1] - 0.03 * task.travel, rests.max(axis=0))
        self._bounds = np.array([lowest, highest, 0.9 * task.speed_limits]).T[driven].tolist()
        self._limited = [a for a, bounds in enumerate(self._bounds) if np.isfinite(bounds).any()]
        self._driven = np.ix_(driven, driven)
        self._always, self._work = np.zeros(1), working_space()

    def set_limits(self, limits: Floats) -> None:
        """(actuators,) the largest efforts."""
        spare = np.maximum(limits - self._weights, 0.2 * limits)
        self._limits, self._braking = limits, (spare * self._trusted_mobility).tolist()

    def __call__(
        self, state: Floats, wanted: Floats, planned: tuple[Floats, Floats] | None = None
    ) -> Floats:
        """The efforts nearest to `wanted` that are safe from `state`.

        `planned` is a state and efforts of a motion that is known to stop in time, as by trading
        speed with a pendulum. What it would be refused, it is allowed.
        """
        efforts = self._clipped(np.where(np.isfinite(wanted), wanted, 0.0))
        if not self._limited:
            return efforts
        braking = self._braking_efforts(state, efforts)
        if planned and braking.any():
            waived = _SLACK * self._braking_efforts(*planned)
            braking -= np.clip(waived, np.minimum(braking, 0), np.maximum(braking, 0))
        return self._clipped(efforts + braking)

    def _clipped(self, efforts: Floats) -> Floats:
        return np.minimum(np.maximum(efforts, -self._limits), self._limits)

    def _braking_efforts(self, state: Floats, efforts: Floats) -> Floats:
        """(actuators,) to add to `efforts`."""
        bodies, after, changes = self._model.bodies, state.copy(), np.zeros(len(efforts))
        follow(bodies, after, 0.0, STEP, self._always, efforts[None], STEP, self._work)
        for actuator in self._limited:
            joint = self._task.driven[actuator]
            position, speed = state[2 * joint : 2 * joint + 2].tolist()
            acceleration = (after[2 * joint + 1] - speed) / STEP
            slowest, fastest = self._safe_speeds(actuator, position + speed * self._reaction)
            coming = speed + acceleration * self._reaction
            change = (min(max(coming, slowest), fastest) - coming) / self._reaction
            if math.isfinite(change):
                changes[actuator] = change
        if not changes.any():
            return changes
        return np.linalg.solve(bodies["mobility"][self._driven], changes)

    def _safe_speeds(self, actuator: int, position: float) -> tuple[float, float]:
        lowest, highest, top_speed = self._bounds[actuator]

        def toward(room: float) -> float:
            stoppable = math.sqrt(2 * self._braking[actuator] * abs(room))
            return math.copysign(min(stoppable, abs(room) / self._approach, top_speed), room)

        return toward(lowest - position), toward(highest - position)
