"""The last word on every command: no driven joint goes faster than it can stop before a limit."""

import math

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.dynamics.integration import follow, working_space
from mrf_policy_ros.control.dynamics.rigid_body import STEP, RigidBodyModel, sample_poses
from mrf_policy_ros.control.task import Task


class Limiter:
    """A control barrier function on each driven joint's speed.

    `reaction` is the time, in s, that it allows itself to correct a speed. `trust` is the share of
    a motor's strength, by the model, that it counts on to brake.
    """

    def __init__(self, task: Task, model: RigidBodyModel, reaction: float, trust: float) -> None:
        self._task, self._model, self._reaction = task, model, reaction
        poses, driven = sample_poses(task), task.driven
        weights = np.abs(model.gravity(poses)).max(axis=0)[driven]
        spare = np.maximum(task.effort_limits - weights, 0.2 * task.effort_limits)
        mobility = model.mobility(poses)[:, driven, driven]
        self._braking = (trust * spare * mobility.min(axis=0)).tolist()
        # The margin never shuts out the start or the goal.
        rests = np.array([task.start, np.where(np.isnan(task.goal), task.start, task.goal)])
        lowest = np.minimum(task.limits[:, 0] + 0.03 * task.travel, rests.min(axis=0))
        highest = np.maximum(task.limits[:, 1] - 0.03 * task.travel, rests.max(axis=0))
        self._bounds = np.array([lowest, highest, 0.9 * task.speed_limits]).T[driven].tolist()
        self._limited = [a for a, bounds in enumerate(self._bounds) if np.isfinite(bounds).any()]
        self._always, self._work = np.zeros(1), working_space()

    def __call__(self, state: Floats, wanted: Floats) -> Floats:
        """The efforts nearest to `wanted` that are safe from `state`."""
        limits, bodies = self._task.effort_limits, self._model.bodies
        efforts = np.minimum(np.maximum(np.nan_to_num(wanted), -limits), limits)
        if not self._limited:
            return efforts
        after = state.copy()
        follow(bodies, after, 0.0, STEP, self._always, efforts[None], STEP, self._work)
        for actuator in self._limited:
            joint = self._task.driven[actuator]
            position, speed = state[2 * joint : 2 * joint + 2].tolist()
            acceleration = (after[2 * joint + 1] - speed) / STEP
            slowest, fastest = self._safe_speeds(actuator, position + speed * self._reaction)
            coming = speed + acceleration * self._reaction
            change = (min(max(coming, slowest), fastest) - coming) / self._reaction
            if change and math.isfinite(change):
                efforts[actuator] += change / bodies["mobility"][joint, joint]
        return np.minimum(np.maximum(efforts, -limits), limits)

    def _safe_speeds(self, actuator: int, position: float) -> tuple[float, float]:
        lowest, highest, top_speed = self._bounds[actuator]

        def toward(room: float) -> float:
            stoppable = math.sqrt(2 * self._braking[actuator] * abs(room))
            return math.copysign(min(stoppable, abs(room) / self._reaction / 2, top_speed), room)

        return toward(lowest - position), toward(highest - position)
