"""An arm's motors in pybullet, with the controllers that ros2_control would give them."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.trajectory import Trajectory
from mrf_policy_ros.robots.kinematics import coupling
from mrf_policy_ros.robots.meshes import solid_shapes
from mrf_policy_ros.robots.robot import Robot
from mrf_policy_ros.robots.writer import urdf_text
from mrf_policy_ros.sim.tabletop.arm_settings import ArmSimSettings
from mrf_policy_ros.sim.tabletop.finger_motors import DRIVE_INERTIA, FingerMotors
from mrf_policy_ros.sim.tabletop.table import FRICTION
from mrf_policy_ros.sim.world import silenced

_GAIN = 0.3  # the share of a position error that is mended in one step
_STRONGEST = 1000.0  # N m, for a joint whose URDF gives no limit
_RIGID = 200.0  # N m, the strength of a finger's gears
_SMOOTHING, _FRICTION_LOAD = (
    0.25,
    0.05,
)  # in each tick; the share of its limit that moves a loose joint


class ArmDrives:
    """The arm at home on a fixed base. It is a `Driver`, once `step` is called again and again."""

    def __init__(self, client: Any, arm: Arm, settings: ArmSimSettings) -> None:
        self._client, self._arm, self.time = client, arm, 0.0
        with tempfile.TemporaryDirectory() as folder, silenced():
            (path := Path(folder) / "arm.urdf").write_text(_urdf(arm.robot, settings.gui), "utf-8")
            self.body = client.loadURDF(str(path), useFixedBase=True)
        rows = [client.getJointInfo(self.body, i) for i in range(client.getNumJoints(self.body))]
        self._index = {row[1].decode(): row[0] for row in rows}
        self.link_names = {-1: arm.robot.root} | {row[0]: row[12].decode() for row in rows}
        self._joints = [self._index[name] for name in arm.joints]
        self._efforts = [min(joint.effort_limit, _STRONGEST) for joint in arm.chain.movable]
        grips = _grip_efforts(arm, settings.grip_force * arm.scale**2)
        fingers = [self._index[name] for name in arm.gripper.joints]
        ends = arm.gripper.opened, arm.gripper.shut
        self._fingers = FingerMotors(client, self.body, fingers, ends, grips)
        self._assemble()
        self._settings = settings
        self._load, self._play = np.zeros((2, len(arm.joints)))
        self._spline: Any = None
        self._ends_at, self._goal = 0.0, arm.home
        self.grip(arm.gripper.opened)

    @property
    def positions(self) -> Floats:
        return self._read(0)

    @property
    def velocities(self) -> Floats:
        return self._read(1)

    @property
    def fingers(self) -> Floats:
        return self._fingers.positions

    @property
    def is_moving(self) -> bool:
        return self.time < self._ends_at

    def follow(self, trajectory: Trajectory) -> None:
        """Replaces the running trajectory, going from the present state to its first point."""
        later = trajectory.times > 0
        times = self.time + np.append(0, trajectory.times[later])
        positions = np.vstack([self.positions, trajectory.positions[later]])
        velocities = np.vstack([self.velocities, trajectory.velocities[later]])
        self._spline = CubicHermiteSpline(times, positions, velocities) if later.any() else None
        self._ends_at, self._goal = times[-1], trajectory.positions[-1]

    def grip(self, fingers: Floats) -> None:
        self._fingers.aim(fingers)

    def step(self, seconds: float, substeps: int) -> None:
        self._fingers.drive()
        times = self.time + seconds * np.arange(substeps) / substeps
        setpoints, speeds = map(np.array, self._setpoints(times))
        setpoints += self._give(speeds.mean(axis=0) * seconds)
        for positions, velocities in zip(setpoints.tolist(), speeds.tolist(), strict=True):
            self._client.setJointMotorControlArray(
                *(self.body, self._joints, self._client.POSITION_CONTROL, positions, velocities),
                forces=self._efforts,
                positionGains=[_GAIN] * len(positions),
            )
            self._client.stepSimulation()
        self.time += seconds

    def _give(self, travel: Floats) -> Floats:
        """How far each joint is from its command: it yields to its load, and trails in its play."""
        self._load += _SMOOTHING * (self._read(3) / self._efforts - self._load)
        half = self._settings.backlash / 2
        slip = half * _SMOOTHING * np.clip(self._load / _FRICTION_LOAD, -1, 1) ** 3
        self._play = np.clip(self._play - travel - slip, -half, half)
        return self._play - self._settings.sag * self._load

    def _setpoints(self, times: Floats) -> tuple[Any, Any]:
        if not self.is_moving:
            return [self._goal] * len(times), [0 * self._goal] * len(times)
        times = np.minimum(times, self._ends_at)
        return self._spline(times), self._spline(times, 1)

    def _assemble(self) -> None:
        """Puts every joint at home, and gears each one that mimics to its motor."""
        client, robot = self._client, self._arm.robot
        start = self._arm.all_positions(self._arm.home)
        for joint in (joint for joint in robot.joints if joint.kind != "fixed"):
            index, (motor, ratio, offset) = self._index[joint.name], coupling(robot, joint)
            position = ratio * start[motor] + offset
            client.resetJointState(self.body, index, position)
            force = 0 if joint.mimic else _RIGID
            client.setJointMotorControl2(
                self.body, index, client.POSITION_CONTROL, position, force=force
            )
            if joint not in self._arm.chain.joints:
                inertia = [DRIVE_INERTIA] * 3
                client.changeDynamics(self.body, index, localInertiaDiagonal=inertia)
            if joint.mimic:
                ends = self.body, index, self.body, self._index[robot.movable[motor].name]
                gear = client.createConstraint(*ends, client.JOINT_GEAR, (1, 0, 0), *[(0,) * 3] * 2)
                client.changeConstraint(
                    gear, gearRatio=-ratio, erp=0.5, maxForce=_RIGID, relativePositionTarget=offset
                )
        is_wedge = bool(self._arm.hand.fixed_finger)  # out of which an object would creep
        for link in self.link_names:
            client.changeDynamics(
                self.body, link, lateralFriction=FRICTION, frictionAnchor=is_wedge
            )

    def _read(self, column: int) -> Floats:
        rows = self._client.getJointStates(self.body, self._joints)
        return np.array([row[column] for row in rows])


def _urdf(robot: Robot, is_shown: bool) -> str:
    """Every link collides, and only a window needs the visual meshes, which are slow to load."""
    links = (
        replace(link, visuals=link.visuals * is_shown, collisions=solid_shapes(link))
        for link in robot.links
    )
    return urdf_text(replace(robot, links=tuple(links)))


def _grip_efforts(arm: Arm, force: float) -> list[float]:
    """Those that give a jaw's fingers `force`. Other hands' hinges have their URDF's."""
    gripper, hand = arm.gripper, arm.hand
    joints = [arm.robot.joint(name) for name in gripper.joints]
    # By virtual work. Two fingers' share is on one joint, where the other mimics it.
    levers = (
        2
        * hand.joint_limit
        * hand.knuckle_slide
        / np.maximum(np.abs(gripper.shut - gripper.opened), 1e-9)
    )
    return [
        force * lever / len(joints) if hand.is_jaw else min(joint.effort_limit, _STRONGEST)
        for joint, lever in zip(joints, levers, strict=True)
    ]
