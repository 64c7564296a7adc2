"""Planners and feedback choose efforts. This gives them a model for that, and makes their commands.

A joint whose drive sets its motion is planned as so heavy that nothing but its own effort moves it,
which makes that effort an acceleration. Its commands then follow the integral of it.
"""

from dataclasses import replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.actuators.actuator import Drive
from mrf_policy_ros.control.actuators.effort import EquivalentEffort
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.model.integration import inverse_dynamics
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.control.task import Task

_HEAVY = 1e5  # times the joint's own inertia
_LEASH, _LEASH_TIME = (
    0.1,
    0.3,
)  # of its travel, and s of its speed, by which a servo's path may lead
_IDEAL = Drive(gain=np.inf)  # a servo that needs no error


def effort_model(model: RigidBodyModel) -> RigidBodyModel:
    """The same mechanism, with calibrated efforts in place of its actuators."""
    task, free = model.task, ~model.task.following
    lags = [kind.lag(drive, load) for kind, drive, load in model.driven_joints(task)]
    return replace(
        model,
        task=effort_task(model, task),
        drives=(Drive(),) * len(task.driven),
        rotor=np.where(free, model.rotor, _HEAVY * model.least_inertia),
        damping=free * model.damping,
        friction=free * model.friction,
        load_map=free[:, None] * model.load_map,
        friction_map=free[:, None] * model.friction_map,
        delay=model.delay + float(np.mean(lags)),
    )


def effort_task(model: RigidBodyModel, task: Task) -> Task:
    """`task`, whose limits may differ from the model's own, as `effort_model` sees it."""
    limits, speeds = (
        model.effort_limits(task) * heaviness(task)[task.driven],
        task.speed_limits.copy(),
    )
    speeds[task.driven] = [
        kind.top_speed(drive, load) for kind, drive, load in model.driven_joints(task)
    ]
    efforts = dict(
        zip(
            task.actuators,
            map(EquivalentEffort, limits.tolist(), task.actuators.values()),
            strict=True,
        )
    )
    return replace(task, actuators=efforts, speed_limits=speeds)


def heaviness(task: Task) -> Floats:
    """(joints,) how many times larger each one's efforts are in `effort_model`."""
    return np.where(task.following, _HEAVY, 1.0)


class CommandConverter:
    """For one motion. Unless `model` is `fitted`, a servo is sent its path with no feedforward."""

    def __init__(self, model: RigidBodyModel, task: Task, fitted: bool) -> None:
        self.task, self.effort_task, self.gate = task, effort_task(model, task), task.command_gate()
        self._model, self._actuators = model, list(task.actuators.values())
        self._drives = [
            _IDEAL if actuator.is_servo and not fitted else drive
            for actuator, drive in zip(self._actuators, model.drives, strict=True)
        ]
        self._follows = task.following[task.driven]
        self._feeds_forward = fitted and task.servos.any()
        self._inertias = _HEAVY * model.least_inertia[task.driven]
        self._time = np.nan
        self._path: Floats = np.zeros(len(self._actuators))
        self._speeds: Floats = np.zeros(len(self._actuators))
        self._accelerations: Floats = np.zeros(len(self._actuators))

    def commands(self, estimator: StateEstimator, efforts: Floats, period: float) -> Floats:
        """(actuators,) to be held for `period` s."""
        positions, speeds = self._path, self._speeds
        if self._follows.any():
            self._advance(estimator, period)
            self._accelerate(efforts, period)
            # In the middle of the period, since a command is held through it.
            speeds = self._speeds + self._accelerations * period / 2
            positions = self._path + speeds * period / 2
        if self._feeds_forward:
            efforts = np.where(
                self._follows, self._needed(estimator, efforts, positions, speeds), efforts
            )
        wishes = zip(self._actuators, self._drives, efforts, positions, speeds, strict=True)
        return self.gate.passed(
            np.array([kind.command(drive, *wish) for kind, drive, *wish in wishes])
        )

    def _advance(self, estimator: StateEstimator, period: float) -> None:
        task, measured = self.task, estimator.positions[self.task.driven]
        if np.isnan(self._time):
            self._path, self._time = measured, estimator.time
            self._speeds = np.nan_to_num(estimator.velocities[task.driven]) * self._follows
            self.gate.last = np.where(task.servos, measured, self._speeds)
        elapsed, self._time = estimator.time - self._time, estimator.time
        gained = self._accelerations * min(elapsed, period)
        self._path, self._speeds = (
            self._path + elapsed * (self._speeds + gained / 2),
            self._speeds + gained,
        )
        # A servo that is held back must not be left a path that has run far ahead.
        leash = _LEASH * task.travel[task.driven] + _LEASH_TIME * np.abs(self._speeds)
        taut = task.servos & (np.abs(self._path - measured) > leash)
        self._path = np.where(
            taut, np.clip(self._path, measured - leash, measured + leash), self._path
        )
        self._speeds = np.where(taut, 0.9 * self._speeds, self._speeds)

    def _accelerate(self, efforts: Floats, period: float) -> None:
        """No effort at all, as in a pause, brings a joint to rest."""
        top = self.effort_task.speed_limits[self.task.driven]
        most = self.effort_task.effort_limits
        efforts = np.where(
            efforts, efforts, np.clip(-self._inertias * self._speeds / period, -most, most)
        )
        reached = np.clip(self._speeds + period * efforts / self._inertias, -top, top)
        self._accelerations = self._follows * (reached - self._speeds) / period

    def _needed(
        self, estimator: StateEstimator, others: Floats, positions: Floats, speeds: Floats
    ) -> Floats:
        """(actuators,) the real efforts of that motion, with the `others` acting on the rest."""
        model, task, joints = self._model, self.task, self.task.driven[self._follows]
        state = estimator.state()
        state[2 * joints], state[2 * joints + 1] = positions[self._follows], speeds[self._follows]
        biases = np.zeros((1, len(task.joints)))
        inverse_dynamics(model.bodies, state[None], 0 * biases, biases)
        biases = biases[0] + model.resistance(state[1::2])
        biases[task.driven] -= others * ~self._follows
        mobility, efforts = model.mobility(state[None, ::2])[0], np.zeros(len(task.driven))
        wanted = self._accelerations[self._follows] + mobility[joints] @ biases
        efforts[self._follows] = np.linalg.solve(mobility[np.ix_(joints, joints)], wanted)
        return efforts
