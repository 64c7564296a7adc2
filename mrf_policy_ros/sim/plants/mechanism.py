"""Any task's mechanism in pybullet, built a little unlike its URDF, as a real one is."""

from dataclasses import replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.task import Task, states_at
from mrf_policy_ros.robots.inertia import with_plausible_inertias
from mrf_policy_ros.robots.kinematics import gravity_efforts, link_poses
from mrf_policy_ros.robots.robot import Inertial, Joint, Link, Robot
from mrf_policy_ros.robots.writer import urdf_text
from mrf_policy_ros.sim.plants.mechanism_settings import Imperfections
from mrf_policy_ros.sim.plants.world import TIME_STEP, PlantWorld

_SLIDER_TURN = 0.2  # m of belt for one turn of a slider's encoder
_VISCOUS = 0.02  # s/rad or s/m: viscous friction, for a unit of the dry
_OVERTRAVEL = 0.005  # of the travel, from a limit to its end stop


class MechanismWorld(PlantWorld):
    """It is wired as the task says, and has encoders but no tachometers."""

    def __init__(
        self, task: Task, flaws: Imperfections, rng: np.random.Generator, gui: bool = False
    ) -> None:
        super().__init__(flaws.delay, gui)
        self.task, self.robot = task, _as_built(task, flaws.model_error, rng)
        turn = np.where(task.sliders, _SLIDER_TURN, 2 * np.pi)
        self._step = turn / flaws.encoder_steps if flaws.encoder_steps else None
        client, self._body = self._client, self._load(urdf_text(self.robot))
        names = [
            client.getJointInfo(self._body, index)[1].decode()
            for index in range(client.getNumJoints(self._body))
        ]
        self._joints = [names.index(name) for name in task.joints]
        self._add_friction(flaws, rng)
        reach = np.array([pose[:3, 3] for pose in link_poses(self.robot, task.start).values()])
        client.resetDebugVisualizerCamera(2 * np.ptp(reach, axis=0).max() + 0.4, 30, -15, reach[-1])
        self.reset(rng)

    def reset(self, rng: np.random.Generator) -> None:
        self._efforts = np.zeros(len(self._joints))
        self._pending.clear()
        self.place(states_at(self.task.start))

    def place(self, state: Floats) -> None:
        for joint, (position, velocity) in zip(self._joints, state.reshape(-1, 2), strict=True):
            self._client.resetJointState(self._body, joint, position, velocity)

    def command(self, efforts: Floats) -> None:
        applied = np.zeros(len(self._joints))
        applied[self.task.driven] = self.task.wiring.commands(efforts)
        self._send(applied)

    def advance(self, seconds: float) -> None:
        client, body, joints = self._client, self._body, self._joints
        drive, step = client.setJointMotorControlArray, client.stepSimulation
        by_torque = client.TORQUE_CONTROL
        for _ in range(round(seconds / TIME_STEP)):
            self._efforts = self._in_force(self._efforts)
            drive(body, joints, by_torque, forces=self._efforts)
            step()
            self.ticks += 1

    def state(self) -> Floats:
        """The true one, in the task's coordinates."""
        return np.ravel(
            [each[:2] for each in self._client.getJointStates(self._body, self._joints)]
        )

    def read_sensors(self) -> tuple[Floats, Floats]:
        positions = self.state()[::2]
        if self._step is not None:
            positions = np.round(positions / self._step) * self._step
        return self.task.wiring.readings(positions), np.empty(0)

    def _add_friction(self, flaws: Imperfections, rng: np.random.Generator) -> None:
        task, client = self.task, self._client
        poses = rng.uniform(-np.pi, np.pi, (50, len(task.joints)))
        dry = flaws.bearing_friction * np.abs(gravity_efforts(self.robot, poses)).max(axis=0)
        dry[task.driven] = flaws.motor_friction * task.effort_limits
        client.changeDynamics(self._body, -1, maxJointVelocity=1e4)
        for index, joint, friction in zip(self._joints, self.robot.movable, dry, strict=True):
            damping = joint.damping + _VISCOUS * friction
            client.changeDynamics(self._body, index, jointDamping=damping)
            # A motor that holds the joint with a limited effort is friction, stiction and all.
            client.setJointMotorControl2(
                self._body, index, client.VELOCITY_CONTROL, force=friction + joint.friction
            )


def _as_built(task: Task, error: float, rng: np.random.Generator) -> Robot:
    """With wrong inertias, end stops at the task's limits, and nothing to collide."""
    assert task.robot is not None
    robot = with_plausible_inertias(task.robot)
    margins = _OVERTRAVEL * task.travel[:, None] * [-1, 1]
    stops = dict(
        zip(task.joints, task.limits + margins * (task.start != task.limits.T).T, strict=True)
    )

    def built(link: Link) -> Link:
        if (drawn := link.inertial) is None:
            return replace(link, collisions=())
        mass, centre, inertia = np.array([1.5, 1.2, 2.0]) ** (error * rng.uniform(-1, 1, 3))
        inertial = Inertial(mass * drawn.mass, centre * drawn.centre, inertia * drawn.inertia)
        return replace(link, inertial=inertial, collisions=())

    def stopped(joint: Joint) -> Joint:
        lower, upper = stops.get(joint.name, (joint.lower, joint.upper))
        return replace(joint, lower=lower, upper=upper)

    links, joints = tuple(map(built, robot.links)), tuple(map(stopped, robot.joints))
    return replace(robot, links=links, joints=joints)
