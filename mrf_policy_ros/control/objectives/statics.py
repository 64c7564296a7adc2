"""What the URDF's weights say of the poses in a demonstration."""

import numpy as np
from scipy.optimize import least_squares

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.robots.inertia import with_guessed_inertias
from mrf_policy_ros.robots.kinematics import holding_efforts

_LEANING = 0.5  # of gravity's greatest pull: 30 degrees
_FURTHEST = 2.5  # tolerances, by which a pose is moved to a balance


class Statics:
    def __init__(self, task: Task) -> None:
        self._task, self._robot = task, with_guessed_inertias(task.robot)
        poses = task.start + task.travel * np.random.default_rng(0).uniform(
            -0.5, 0.5, (64, len(task.joints))
        )
        self._weights = np.abs(holding_efforts(self._robot, poses)).max(axis=0) + 1e-12

    @property
    def wheels(self) -> Bools:
        """(joints,) those that only spin a balanced rotor, so that their position means nothing."""
        task = self._task
        carriers = {j.name for last in self._robot.movable for j in self._robot.chain(last.parent)}
        leaves = np.array([name not in carriers for name in task.joints])
        return leaves & task.wraps & ~task.passive & (self._weights < 0.02 * self._weights.max())

    def is_balanced(self, poses: Floats) -> Bools:
        """(rows,) whether a joint with no motor, or a lone one, stands near its top."""
        task = self._task
        joints = np.flatnonzero(task.passive | (len(task.joints) == 1))
        loads = holding_efforts(self._robot, poses)[:, joints] / self._weights[joints]
        falling = np.zeros(len(poses), bool)
        for column, joint in enumerate(joints):
            nudged = holding_efforts(self._robot, poses + 1e-3 * np.eye(len(task.joints))[joint])
            falling |= nudged[:, joint] / self._weights[joint] < loads[:, column] - 1e-5
        return falling & (np.abs(loads) < _LEANING).all(axis=1)

    def nearest_equilibrium(self, pose: Floats) -> Floats:
        """Where the joints with no motor bear no weight. `pose` itself, if that is far away."""
        task = self._task

        def residuals(moved: Floats) -> Floats:
            loads = (holding_efforts(self._robot, moved) / self._weights)[task.passive]
            # An error of the hand's is likelier in a joint that nothing holds.
            return np.append(1000 * loads, (moved - pose) / task.tolerance * (2 - task.passive))

        found = least_squares(residuals, pose).x
        return found if (np.abs(found - pose) < _FURTHEST * task.tolerance).all() else pose
