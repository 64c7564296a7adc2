"""An arm's motors in pybullet, with the controllers that ros2_control would give them."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.trajectory import Trajectory
from mrf_policy_ros.robots.kinematics import coupling
from mrf_policy_ros.robots.writer import urdf_text
from mrf_policy_ros.sim.tabletop.finger_motors import DRIVE_INERTIA, FingerMotors
from mrf_policy_ros.sim.tabletop.table import FRICTION
from mrf_policy_ros.sim.world import silenced

_GAIN = 0.3  # the share of a position error that is mended in one step
_STRONGEST = 1000.0  # N m, for a joint whose URDF gives no limit
_RIGID = 200.0  # N m, the strength of a finger's gears


class ArmDrives:
    """The arm at home on a fixed base. It is a `Driver`, once `step` is called again and again."""

    def __init__(self, client: Any, arm: Arm, grip_force: float) -> None:
        self._client, self._arm, self.time = client, arm, 0.0
        with tempfile.TemporaryDirectory() as folder, silenced():
            (path := Path(folder) / "arm.urdf").write_text(urdf_text(arm.robot), "utf-8")
            self.body = client.loadURDF(str(path), useFixedBase=True)
        rows = [client.getJointInfo(self.body, i) for i in range(client.getNumJoints(self.body))]
        self._index = {row[1].decode(): row[0] for row in rows}
        self.link_names = {-1: arm.robot.root} | {row[0]: row[12].decode() for row in rows}
        self._joints = [self._index[name] for name in arm.joints]
        self._efforts = [min(joint.effort_limit, _STRONGEST) for joint in arm.chain.movable]
        grips = [
            grip_force if joint.kind == "slider" else min(joint.effort_limit, _STRONGEST)
            for joint in map(arm.robot.joint, arm.gripper.joints)
        ]
        fingers = [self._index[name] for name in arm.gripper.joints]
        ends = arm.gripper.opened, arm.gripper.shut
        self._fingers = FingerMotors(client, self.body, fingers, ends, grips)
        self._assemble()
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
        for positions, velocities in zip(*self._setpoints(times), strict=True):
            self._client.setJointMotorControlArray(
                *(self.body, self._joints, self._client.POSITION_CONTROL, positions, velocities),
                forces=self._efforts,
                positionGains=[_GAIN] * len(positions),
            )
            self._client.stepSimulation()
        self.time += seconds

    def _setpoints(self, times: Floats) -> tuple[Any, Any]:
        if not self.is_moving:
            return [self._goal.tolist()] * len(times), [[0.0] * len(self._goal)] * len(times)
        times = np.minimum(times, self._ends_at)
        return self._spline(times).tolist(), self._spline(times, 1).tolist()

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
        for link in self.link_names:
            client.changeDynamics(self.body, link, lateralFriction=FRICTION)

    def _read(self, column: int) -> Floats:
        rows = self._client.getJointStates(self.body, self._joints)
        return np.array([row[column] for row in rows])
