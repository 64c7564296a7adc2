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
from mrf_policy_ros.sim.world import silenced

_GAIN = 0.3  # the share of a position error that is mended in one step
_STRONGEST = 1000.0  # N m, for a joint whose URDF gives no limit
_CLOSING_TIME = 1.6  # s from open to shut, as on the Barrett hand
_MOST_LEAD, _BACKLASH = 0.16, 0.016  # of the travel; see barrett.py
_DRIVE_INERTIA, _RIGID = 0.002, 200.0  # kg m^2 felt through a finger's gears, and their strength
_FRICTION = 1.0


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
        self._fingers = [self._index[name] for name in arm.gripper.joints]
        self._efforts = [min(joint.effort_limit, _STRONGEST) for joint in arm.chain.movable]
        self._grips = [
            grip_force if joint.kind == "slider" else min(joint.effort_limit, _STRONGEST)
            for joint in map(arm.robot.joint, arm.gripper.joints)
        ]
        self._assemble()
        self._spline: Any = None
        self._ends_at, self._goal = 0.0, arm.home
        self.grip(arm.gripper.opened)

    @property
    def positions(self) -> Floats:
        return self._read(self._joints, 0)

    @property
    def velocities(self) -> Floats:
        return self._read(self._joints, 1)

    @property
    def fingers(self) -> Floats:
        return self._read(self._fingers, 0)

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
        self._wanted, self._ratchet = fingers, np.zeros(len(fingers))

    def step(self, seconds: float, substeps: int) -> None:
        self._drive_fingers(seconds)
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

    def _drive_fingers(self, seconds: float) -> None:
        """A closing finger waits for the others, and its worm gear is not forced back."""
        client, gripper = self._client, self._arm.gripper
        travel = gripper.shut - gripper.opened
        closes, fingers = travel != 0, self.fingers
        shares = (fingers - gripper.opened) / np.where(closes, travel, 1)
        wanted = (self._wanted - gripper.opened) / np.where(closes, travel, 1)
        rates = np.clip((wanted - shares) / seconds / 2, -1 / _CLOSING_TIME, 1 / _CLOSING_TIME)
        lead = (shares - shares[closes].min()) / _MOST_LEAD
        rates *= np.where(rates > 0, np.clip(2 * (1 - lead), 0, 1), 1)
        client.setJointMotorControlArray(
            *(self.body, self._fingers, client.VELOCITY_CONTROL),
            targetVelocities=(rates * travel).tolist(),
            forces=self._grips,
        )
        self._ratchet = np.maximum(self._ratchet, np.minimum(shares, wanted) - _BACKLASH)
        stops = np.sort([gripper.opened + self._ratchet * travel, gripper.shut], axis=0)
        for joint, low, high in zip(self._fingers, *stops, strict=True):
            client.changeDynamics(self.body, joint, jointLowerLimit=low, jointUpperLimit=high)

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
                inertia = [_DRIVE_INERTIA] * 3
                client.changeDynamics(self.body, index, localInertiaDiagonal=inertia)
            if joint.mimic:
                ends = self.body, index, self.body, self._index[robot.movable[motor].name]
                gear = client.createConstraint(*ends, client.JOINT_GEAR, (1, 0, 0), *[(0,) * 3] * 2)
                client.changeConstraint(
                    gear, gearRatio=-ratio, erp=0.5, maxForce=_RIGID, relativePositionTarget=offset
                )
        for link in self.link_names:
            client.changeDynamics(self.body, link, lateralFriction=_FRICTION)

    def _read(self, joints: list[int], column: int) -> Floats:
        return np.array([row[column] for row in self._client.getJointStates(self.body, joints)])
