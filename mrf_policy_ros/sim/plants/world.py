"""Any task's mechanism in pybullet, built a little unlike its URDF, as a real one is."""

import tempfile
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.control.task import Task, states_at
from mrf_policy_ros.robots.inertia import with_plausible_inertias
from mrf_policy_ros.robots.kinematics import coupling, gravity_efforts, link_poses, springs
from mrf_policy_ros.robots.robot import Inertial, Joint, Link, Robot
from mrf_policy_ros.robots.writer import urdf_text
from mrf_policy_ros.sim.plants.motors import motor_for
from mrf_policy_ros.sim.plants.settings import Imperfections
from mrf_policy_ros.sim.world import connect, silenced

TIME_STEP = 0.001  # s
_SLIDER_TURN = 0.2  # m of belt for one turn of a slider's encoder
_VISCOUS = 0.02  # s/rad or s/m: viscous friction, for a unit of the dry
_OVERTRAVEL = 0.005  # of the travel, from a limit to its end stop


@dataclass(frozen=True)
class Disturbances:
    command_noise: float = (
        0.0  # the deviation of each command but zero: a drive that is off is quiet
    )
    start_noise: float = 0.0  # of each position and velocity
    sensor_noise: Sequence[float] = ()  # of each position and velocity; without it, none is read
    friction_at: Callable[[float], float] | None = None  # the first joint's, by its position


class PlantWorld:
    """It is wired as the task says."""

    def __init__(
        self,
        task: Task,
        flaws: Imperfections,
        rng: np.random.Generator,
        gui: bool = False,
        disturbances: Disturbances = Disturbances(),
    ) -> None:
        self.task, self.robot = task, _as_built(task, flaws.model_error, rng)
        self.ticks, self._delay, self._noise = 0, round(flaws.delay / TIME_STEP), disturbances
        self._pending: deque[tuple[int, Floats]] = deque()
        self._client = connect(gui)
        self._client.setTimeStep(TIME_STEP)
        turn = np.where(task.sliders, _SLIDER_TURN, 2 * np.pi)
        self._step = turn / flaws.encoder_steps if flaws.encoder_steps else None
        client, self._body = self._client, self._load(urdf_text(self.robot))
        names = [
            client.getJointInfo(self._body, index)[1].decode()
            for index in range(client.getNumJoints(self._body))
        ]
        self._joints = [names.index(name) for name in task.joints]
        self._couple_followers(names)
        loads = RigidBodyModel.from_urdf(replace(task, robot=self.robot)).driven_joints(task)
        self.motors = [
            motor_for(actuator, load, self.robot.movable[joint].effort_limit, flaws)
            for joint, (actuator, _, load) in zip(task.driven, loads, strict=True)
        ]
        self._add_friction(flaws, rng)
        reach = np.array([pose[:3, 3] for pose in link_poses(self.robot, task.start).values()])
        client.resetDebugVisualizerCamera(2 * np.ptp(reach, axis=0).max() + 0.4, 30, -15, reach[-1])
        self.reset(rng)

    @property
    def time(self) -> float:
        return self.ticks * TIME_STEP

    def reset(self, rng: np.random.Generator) -> None:
        """Puts the plant at its start, and forgets every command. Noise now comes from `rng`."""
        self._rng = rng
        for motor, position in zip(
            self.motors, self.task.start[self.task.driven].tolist(), strict=True
        ):
            motor.reset(position)
        self._pending.clear()
        self.place(self._disturbed(states_at(self.task.start), self._noise.start_noise))

    def place(self, state: Floats) -> None:
        for joint, (position, velocity) in zip(self._joints, state.reshape(-1, 2), strict=True):
            self._client.resetJointState(self._body, joint, position, velocity)
        for joint, leader, ratio, offset in self._followers:
            position, velocity = ratio * state[2 * leader : 2 * leader + 2]
            self._client.resetJointState(self._body, joint, position + offset, velocity)

    def command(self, commands: Floats) -> None:
        """Holds them from the plant's delay on."""
        commands = self.task.task_commands(commands)
        disturbed = self._disturbed(commands, self._noise.command_noise) * (commands != 0)
        self._pending.append((self.ticks + self._delay, disturbed))

    def advance(self, seconds: float) -> None:
        client, body, joints = self._client, self._body, self._joints
        friction_at, efforts = self._noise.friction_at, [0.0] * len(joints)
        # The client wraps a function anew at each look-up, which would cost more than the physics.
        drive, brake = client.setJointMotorControlArray, client.setJointMotorControl2
        read, step = client.getJointState, client.stepSimulation
        by_torque, by_velocity = client.TORQUE_CONTROL, client.VELOCITY_CONTROL
        driven = list(zip(self.task.driven.tolist(), self.motors, strict=True))
        sprung = [(k, *terms) for k, terms in enumerate(springs(self.robot).tolist()) if terms[0]]
        for _ in range(round(seconds / TIME_STEP)):
            while self._pending and self._pending[0][0] <= self.ticks:
                for motor, command in zip(
                    self.motors, self._pending.popleft()[1].tolist(), strict=True
                ):
                    motor.command = command
            for joint, motor in driven:
                position, speed = read(body, joints[joint])[:2] if motor.reads_joint else (0, 0)
                efforts[joint] = motor.give(position, speed, TIME_STEP)
            if friction_at:
                brake(body, joints[0], by_velocity, force=friction_at(read(body, joints[0])[0]))
            forces = efforts.copy()
            for joint, stiffness, preload in sprung:
                forces[joint] -= stiffness * read(body, joints[joint])[0] + preload
            drive(body, joints, by_torque, forces=forces)
            step()
            self.ticks += 1

    def state(self) -> Floats:
        """The true one, in the task's coordinates."""
        return np.ravel(
            [each[:2] for each in self._client.getJointStates(self._body, self._joints)]
        )

    def read_sensors(self) -> tuple[Floats, Floats]:
        """The joints' positions, and their velocities if the plant measures any."""
        wiring, noise = self.task.wiring, self._noise.sensor_noise
        state = self._disturbed(self.state(), noise) if noise else self.state()
        positions, rates = state[::2], wiring.sign * state[1::2] / wiring.scale
        if self._step is not None:
            positions = np.round(positions / self._step) * self._step
        order = np.argsort(wiring.sources)
        return wiring.readings(positions)[order], rates[order] if noise else np.empty(0)

    def is_open(self) -> bool:
        """False once the user has closed the window."""
        return bool(self._client.isConnected())

    def close(self) -> None:
        if self.is_open():
            self._client.disconnect()

    def _disturbed(self, values: Floats, deviation: Sequence[float] | float) -> Floats:
        return self._rng.normal(values, deviation) if np.any(deviation) else values

    def _load(self, urdf: str) -> int:
        client = self._client
        with tempfile.NamedTemporaryFile("w", suffix=".urdf", encoding="utf-8") as file, silenced():
            file.write(urdf)
            file.flush()
            flags = client.URDF_USE_INERTIA_FROM_FILE
            body = client.loadURDF(file.name, useFixedBase=True, flags=flags)
        # pybullet's defaults damp every link.
        client.changeDynamics(body, -1, linearDamping=0, angularDamping=0)
        return int(body)

    def _couple_followers(self, names: list[str]) -> None:
        """pybullet ignores <mimic>, but has gears. A follower's friction is its own motor's."""
        client, body, robot = self._client, self._body, self.robot
        self._followers = [
            (names.index(each.name), *coupling(robot, each)) for each in robot.followers
        ]
        for (index, leader, ratio, offset), joint in zip(
            self._followers, robot.followers, strict=True
        ):
            client.setJointMotorControl2(body, index, client.VELOCITY_CONTROL, force=joint.friction)
            ends, frames = (body, index, body, self._joints[leader]), ([1, 0, 0], [0] * 3, [0] * 3)
            gear = client.createConstraint(*ends, client.JOINT_GEAR, *frames)
            client.changeConstraint(
                gear, gearRatio=-ratio, relativePositionTarget=offset, erp=0.2, maxForce=1e6
            )

    def _add_friction(self, flaws: Imperfections, rng: np.random.Generator) -> None:
        task, client = self.task, self._client
        poses = rng.uniform(-np.pi, np.pi, (50, len(task.joints)))
        dry = flaws.bearing_friction * np.abs(gravity_efforts(self.robot, poses)).max(axis=0)
        dry[task.driven] = [flaws.motor_friction * motor.rating for motor in self.motors]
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
        lower, upper = stops.get(joint.name, (-np.inf, np.inf))  # a follower has its leader's
        return replace(joint, lower=lower, upper=upper)

    links, joints = tuple(map(built, robot.links)), tuple(map(stopped, robot.joints))
    return replace(robot, links=links, joints=joints)
